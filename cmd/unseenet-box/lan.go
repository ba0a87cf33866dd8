package main

import (
	"errors"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

// lanCommand is the child that the firmware starts for the home's network.
func lanCommand() *cobra.Command {
	return &cobra.Command{
		Use:    appliance.LANCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, ok := terminal(cmd); ok {
				return errors.New("the firmware starts this by itself; on another system, the network is that system's to set up")
			}
			return realBox(cmd).RunLAN(cmd.Context(), cmd.InOrStdin())
		},
	}
}
