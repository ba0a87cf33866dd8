package main

import (
	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func doctorCommand() *cobra.Command {
	var f boxFlags
	var o appliance.RunOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Look for what keeps the box from running well",
		Long: `Check the folder, the keys, the settings, the disk, the memory, the clock, Tor's program,
the ports, the network and the running box, and give the remedy for each problem.
Give it the flags that you give run. The exit status is 1 if there is a problem.

It changes nothing and sends nothing. What it prints holds no path, name, address or key,
so it is safe to share.`,
		Example: `  unseenet-box doctor
  unseenet-box doctor --data /var/lib/unseenet --config node.toml --http off`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error {
				o.Tor = torProgram(o.Tor)
				well, err := box.Doctor(cmd.Context(), o)
				if err == nil && !well {
					return errReported
				}
				return err
			})
		},
	}
	f.add(cmd, "node-data")
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", appliance.DefaultListen, "the `HOST:PORT` for clients and peers")
	flags.StringVar(&o.HTTP, "http", appliance.DefaultHTTP, "the page's `HOST:PORT`, or off")
	flags.BoolVar(&o.NoTor, "no-tor", false, "the box is to use no Tor")
	flags.StringVar(&o.Tor, "tor", "", torUsage)
	return cmd
}
