package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/hw"
	"unseenet-box/internal/vault"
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
			box := realBox(cmd)
			if os.Getenv("UNSEENET_INSECURE_FAST_KDF") == "1" { // run has warned of it
				box.Cost = vault.FastCost()
			}
			if box.RunDesk(cmd.Context(), cmd.InOrStdin()) != nil {
				return errReported
			}
			return nil
		},
	}
}

// watchSticks is for run's --sticks.
func watchSticks(box *appliance.Box, folder, page string) error {
	switch {
	case folder == "":
		return nil
	case page == appliance.Off:
		return errors.New("sticks are docked on the page, so --sticks does not go with --http off; leave one out, or use: unseenet-box dock")
	}
	mounts, err := hw.MountsIn(folder)
	box.Board.Sticks = mounts
	return err
}
