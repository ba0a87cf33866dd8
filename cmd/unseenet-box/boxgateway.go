package main

import (
	"errors"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

// boxGatewayCommand is the child that run starts for a Community box's gateway.
func boxGatewayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    appliance.GatewayCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, ok := terminal(cmd); ok {
				return errors.New("the box starts this by itself; to run a gateway by hand, use: unseenet-box gateway")
			}
			collectSeldom()
			if realBox(cmd).RunGateway(cmd.Context(), cmd.InOrStdin()) != nil {
				return errReported
			}
			return nil
		},
	}
}
