package main

import (
	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func claimCommand() *cobra.Command {
	var f boxFlags
	cmd := &cobra.Command{
		Use:   "claim",
		Short: "Print a link that claims a new box, or resets a forgotten password",
		Long: `Print a link to the page of the running box. It works once, and ends any earlier link.

On a new box it begins the setup. On a box that has an owner it lets you choose a new
password within 15 minutes, and nothing is lost. Run this as the box's user, or as root.`,
		Example: `  unseenet-box claim
  sudo unseenet-box claim --data /var/lib/unseenet`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error { return box.Claim(cmd.Context()) })
		},
	}
	f.add(cmd, "node-data")
	return cmd
}
