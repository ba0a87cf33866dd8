package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/internal/vault"
)

const nodeCommandName = "node"

// childCommands are the processes that a running box starts.
func childCommands() []*cobra.Command {
	return []*cobra.Command{
		childCommand(nodeCommandName, "to run a node, use: unseenet-box run", (*appliance.Box).RunChild),
		childCommand(appliance.ProverCommand, "to ripen a key, use: unseenet-box ripen", (*appliance.Box).RunProver),
		childCommand(appliance.DeskCommand, "to dock a stick by hand, use: unseenet-box dock", func(box *appliance.Box, ctx context.Context, orders io.Reader) error {
			if fastKDF() { // run has warned of it
				box.Cost = vault.FastCost()
			}
			return box.RunDesk(ctx, orders)
		}),
		childCommand(appliance.GatewayCommand, "to run a gateway by hand, use: unseenet-box gateway", func(box *appliance.Box, ctx context.Context, orders io.Reader) error {
			collectSeldom()
			return box.RunGateway(ctx, orders)
		}),
	}
}

// childCommand takes its orders from its parent, and tells that of a failure. instead is for a person who typed it.
func childCommand(name, instead string, run func(*appliance.Box, context.Context, io.Reader) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, ok := terminal(cmd); ok {
				return errors.New("the box starts this by itself; " + instead)
			}
			if run(realBox(cmd), cmd.Context(), cmd.InOrStdin()) != nil {
				return errReported
			}
			return nil
		},
	}
}
