package main

import (
	"errors"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

// deskCommand is the child that run starts for a stick.
func deskCommand() *cobra.Command {
	return &cobra.Command{
		Use:    appliance.DeskCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, ok := terminal(cmd); ok {
				return errors.New("the box starts this by itself; to dock a stick by hand, use: unseenet-box dock")
			}
			if realBox(cmd).RunDesk(cmd.Context(), cmd.InOrStdin()) != nil {
				return errReported
			}
			return nil
		},
	}
}
