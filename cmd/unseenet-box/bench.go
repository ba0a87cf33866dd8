package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func benchCommand() *cobra.Command {
	var f boxFlags
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure this machine, and say what it can carry",
		Long: `Measure signatures, postage, ripening, passphrases and the disk of the data folder,
within a minute, and say how many posts and people this machine can carry.

The box may be running, though its work then shows in the figures. The trial takes at most
a quarter of the free memory, and writes at most 33 MiB to a file that it leaves no trace of.
It sends nothing, and what it prints is safe to share.`,
		Example: `  unseenet-box bench
  unseenet-box bench --data /var/lib/unseenet`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := f.with(cmd, func(box *appliance.Box) error { return box.Bench(cmd.Context()) })
			if errors.Is(err, context.Canceled) {
				return errors.New("stopped before the end; nothing is left behind")
			}
			return err
		},
	}
	cmd.Flags().StringVar(&f.data, "data", "node-data", "the box's data `FOLDER`, or any other on the disk to be measured")
	cobra.CheckErr(cmd.MarkFlagDirname("data"))
	return cmd
}
