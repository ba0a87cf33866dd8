package main

import (
	"errors"

	"github.com/spf13/cobra"
)

const nodeCommandName = "node"

// nodeCommand is the child that run starts.
func nodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    nodeCommandName,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, ok := terminal(cmd); ok {
				return errors.New("the box starts this by itself; to run a node, use: unseenet-box run")
			}
			if realBox(cmd).RunChild(cmd.Context(), cmd.InOrStdin()) != nil {
				return errReported
			}
			return nil
		},
	}
}
