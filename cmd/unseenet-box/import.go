package main

import (
	"errors"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func importCommand() *cobra.Command {
	var f boxFlags
	var from string
	cmd := &cobra.Command{
		Use:   "import --from OLD --data NEW",
		Short: "Take over from unseenet-node",
		Long: `Make a new box from the data folder of a stopped unseenet-node, which is left unchanged.
The box keeps the node key, the onion key, the articles with their numbers, the history,
removed groups, blobs, and how far each peer has got.

It needs the old node's passphrase, from UNSEENET_NODE_PASSPHRASE or a prompt, and is locked
under the same. Give the old node.toml too, so that posts are kept as long as they were.
An import that was interrupted can be run again.`,
		Example: `  unseenet-box import --from node-data --data box-data --config node.toml
  unseenet-box run --data box-data --config node.toml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error { return box.Import(cmd.Context(), from) })
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the data `FOLDER` of unseenet-node")
	f.add(cmd, "")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("from"), cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("data")))
	return cmd
}
