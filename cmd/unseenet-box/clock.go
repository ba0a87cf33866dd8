package main

import (
	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func clockCommand() *cobra.Command {
	var f boxFlags
	var confirm bool
	cmd := &cobra.Command{
		Use:   "clock",
		Short: "Say whether the box believes the clock, and list its timers",
		Long: `Say whether the box believes this machine's clock, and list the timers of a running box.

A clock that has gone back, or leapt over 30 days ahead, is in doubt until Tor, another
node or you confirm it. Meanwhile the box serves what it has, and the exit status is 1.
Check the date before you confirm it: by a clock that is years ahead, every post expires.`,
		Example: `  unseenet-box clock
  unseenet-box clock --confirm --data /var/lib/unseenet`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error { return box.Clock(cmd.Context(), confirm) })
		},
	}
	f.add(cmd, "node-data")
	cmd.Flags().BoolVar(&confirm, "confirm", false, "vouch that the clock is right")
	return cmd
}
