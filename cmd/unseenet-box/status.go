package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

// exitStatus is an outcome that has been told, and needs only its number.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }

func statusCommand() *cobra.Command {
	var f boxFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether all is well with the box",
		Long: `Say whether all is well with the box, as its page does, and give its main figures.
It needs no password or token, only the right to read the data folder.

The exit status is 0 if all is well, 1 if the box needs attention or cannot be asked,
3 if it is not running, and 4 while it is starting, connecting or catching up.`,
		Example: `  unseenet-box status
  unseenet-box status --json --data /var/lib/unseenet`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error {
				exit, err := box.Status(cmd.Context(), asJSON)
				if err == nil && exit != 0 {
					return exitStatus(exit)
				}
				return err
			})
		},
	}
	f.add(cmd, "node-data")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print what /api/v1/status answers")
	return cmd
}
