package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/hw"
)

type runFlags struct {
	boxFlags
	appliance.RunOptions
	monitor, sticks string
	firmware        bool

	showKey                            bool
	sign, drop, undrop, refuse, reason string
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the node and its page",
		Long: `Run the node and its page, until Ctrl-C or SIGTERM. The flags, the environment and
node.toml are those of unseenet-node. The box starts Tor, publishes its onion address, and
reaches other nodes through Tor alone. While Tor is down it serves this machine.

A new data folder becomes a new box. With UNSEENET_NODE_PASSPHRASE set it is locked, and
needs that passphrase at every start. Without, it is unattended: its keys are on its disk.

--show-key, --sign, --drop-group, --undrop-group and --refuse-blob do one thing and exit,
whether or not the box is running.`,
		Example: `  unseenet-box run
  unseenet-box run --no-tor --http off --data /var/lib/unseenet --config node.toml
  unseenet-box run --show-key
  unseenet-box run --drop-group alt.spam@pbzc7gtisw3l22tz`,
		Version:           appliance.Version,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error { return f.do(cmd, box) })
		},
	}
	f.add(cmd, "node-data")
	flags := cmd.Flags()
	flags.StringVar(&f.Listen, "listen", appliance.DefaultListen, "the `HOST:PORT` for clients and peers")
	flags.StringVar(&f.HTTP, "http", appliance.DefaultHTTP, "the page's `HOST:PORT`, or off for a bare node in one process")
	flags.BoolVar(&f.NoTor, "no-tor", false, "use no Tor, and dial host:port peers and sources directly")
	flags.StringVar(&f.Tor, "tor", "", torUsage)
	flags.StringVar(&f.sticks, "sticks", "", "dock the sticks that this machine mounts in `FOLDER`, like /media/$USER")
	flags.StringVar(&f.monitor, "monitor", appliance.Off, "only `off`: the figures are on the page")
	flags.BoolVar(&f.showKey, "show-key", false, "print the node key, for your peers' node.toml")
	flags.StringVar(&f.sign, "sign", "", "sign a `CHALLENGE` with the node key, to prove that you run the node")
	flags.StringVar(&f.drop, "drop-group", "", "stop carrying the group with this `ID`, and delete its posts")
	flags.StringVar(&f.undrop, "undrop-group", "", "let the dropped group with this `ID` come back")
	flags.StringVar(&f.refuse, "refuse-blob", "", "delete the attached file with this `ID`, and never take it again")
	flags.StringVar(&f.reason, "reason", "", "a `NOTE` to keep with --refuse-blob, on this node alone")
	flags.BoolVar(&f.firmware, "firmware", false, "for the image's init alone")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("sticks"), flags.MarkHidden("firmware")))
	cmd.MarkFlagsMutuallyExclusive("show-key", "sign", "drop-group", "undrop-group", "refuse-blob")
	for name, words := range map[string][]string{
		"listen": {appliance.DefaultListen}, "http": {appliance.DefaultHTTP, appliance.Off}, "monitor": {appliance.Off},
		"sign": nil, "drop-group": nil, "undrop-group": nil, "refuse-blob": nil, "reason": nil,
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

func (f *runFlags) do(cmd *cobra.Command, box *appliance.Box) error {
	ctx, given := cmd.Context(), cmd.Flags().Changed
	switch {
	case given("refuse-blob"):
		return box.RefuseBlob(ctx, f.refuse, f.reason)
	case given("reason"):
		return errors.New("--reason is kept only with --refuse-blob; leave it out")
	case f.showKey:
		return box.ShowKey()
	case given("sign"):
		return box.Sign(f.sign)
	case given("drop-group"):
		return box.DropGroup(ctx, f.drop)
	case given("undrop-group"):
		return box.UndropGroup(ctx, f.undrop)
	}
	if err := f.refuseMonitor(); err != nil {
		return err
	}
	if err := watchSticks(box, f.sticks, f.HTTP); err != nil {
		return err
	}
	if f.firmware {
		if err := box.OnFirmware(ctx); err != nil {
			return err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("the box cannot find its own program (%w); mount /proc", err)
	}
	f.Tor = torProgram(f.Tor)
	f.Child, f.Env = []string{self, nodeCommandName}, os.Environ()
	if err := box.Run(ctx, f.RunOptions); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil // stopped while it was starting
}

func (f *runFlags) refuseMonitor() error {
	if f.monitor == appliance.Off {
		return nil
	}
	page := f.HTTP
	if page == appliance.Off {
		page = appliance.DefaultHTTP
	}
	return fmt.Errorf("the box has no socket for unseenet-monitor; leave --monitor out, "+
		"and find the figures on the box's page at http://%s/ (unless --http is off)", page)
}

const torUsage = "the `PATH` of the Tor to start, before UNSEENET_TOR, the settings and the search path"

func torProgram(flag string) string { return cmp.Or(flag, os.Getenv("UNSEENET_TOR")) }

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
