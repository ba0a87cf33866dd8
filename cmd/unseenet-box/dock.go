package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func dockCommand() *cobra.Command {
	var options appliance.DockOptions
	var data, config string
	cmd := &cobra.Command{
		Use:   "dock PATH",
		Short: "Sync and renew the identities on a stick",
		Long: `Sync and renew the identities on a stick, and say when each expires.

PATH is a vault, or the top folder of a stick that holds one. The passphrase is
asked for, or taken from UNSEENET_PASSPHRASE. The vault is written only if
something changed. The exit status is 1 if anything failed.

An onion address is reached through Tor, on a circuit for each identity: through
the Tor of UNSEENET_TOR_SOCKS, or that of a box which this user runs, or else one
that is started for the purpose. HOST:PORT is dialled directly.`,
		Example: `  unseenet-box dock /media/stick                          use the box on this machine
  unseenet-box dock my.vault --node 192.168.1.20:1119     use another node
  unseenet-box dock /media/stick --data ~/box             keep an encrypted safety copy
  UNSEENET_PASSPHRASE=... unseenet-box dock my.vault --json`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return errors.New("name one vault or stick, as in: unseenet-box dock /media/stick")
			}
			options.Node, err = appliance.DockNode(options.Node)
			return err
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Path, options.Tor, options.Socks = args[0], torProgram(options.Tor), os.Getenv(appliance.SocksVariable)
			box := realBox(cmd)
			box.Data, box.Config, box.Log = data, config, slog.New(slog.DiscardHandler)
			return runDock(cmd, box, options)
		},
	}
	cmd.Flags().StringVar(&options.Node, "node", "127.0.0.1:1119", "the node to use, as `HOST:PORT` or an onion address")
	cmd.Flags().StringVar(&data, "data", "", "keep an encrypted copy of the vault, as it was before, under `DIR`")
	cmd.Flags().StringVar(&config, "config", "", "a node.toml `FILE`, for the bridges or the running Tor in its [tor]")
	cmd.Flags().StringVar(&options.Tor, "tor", "", torUsage)
	cmd.Flags().BoolVar(&options.JSON, "json", false, "report as JSON, failures too")
	_ = cmd.MarkFlagDirname("data") // fails only for a flag that is not there
	return cmd
}

func runDock(cmd *cobra.Command, box *appliance.Box, options appliance.DockOptions) error {
	// Tor must not inherit a passphrase.
	given := os.Getenv("UNSEENET_PASSPHRASE")
	if err := errors.Join(os.Unsetenv("UNSEENET_PASSPHRASE"), os.Unsetenv(appliance.PassphraseVariable)); err != nil {
		return err
	}
	options.Passphrase = func() (string, error) {
		if given != "" {
			return given, nil
		}
		passphrase, err := askPassphrase(cmd, "The vault's passphrase: ")
		if err != nil {
			return "", fmt.Errorf("%w; type it at a terminal, or set UNSEENET_PASSPHRASE", err)
		}
		return passphrase, nil
	}
	options.Progress = func(string) {}
	if !options.JSON {
		options.Progress = func(step string) { cmd.PrintErrln(step + "...") }
		if !cmd.Flags().Changed("node") {
			cmd.PrintErrf("Using the box on this machine, at %s. Name another node with --node.\n", options.Node)
		}
	}
	return box.Dock(cmd.Context(), options)
}
