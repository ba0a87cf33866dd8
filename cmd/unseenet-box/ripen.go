package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

func ripenCommand() *cobra.Command {
	var (
		f     boxFlags
		none  = appliance.RipenOptions{Level: int(ripen.Unripe)}
		o     = none
		level string
	)
	cmd := &cobra.Command{
		Use:   "ripen [PUBLIC-KEY]",
		Short: "Show how far keys have ripened, or ripen one",
		Long: `A key ripens by work that takes real time, and then pays less postage. Level 0 lets it
post on most nodes; each level up to 4 cuts its postage to a quarter.

Alone, this shows the level of the box's keys and the time to the next, whether or not
the box is running. With --level it ripens the node key. With a public key it ripens
that, to level 0 unless --level says more, and prints its chain; no secret is needed.

The work takes one core at the lowest priority, and is kept in the data folder. Stop it
at any time: the same command goes on from there.`,
		Example: `  unseenet-box ripen
  unseenet-box ripen --level 1
  unseenet-box ripen ed25519:krenhtmntktxddkxlip5oa56psmv27w6k4zwk5hmpjkmbp4674eq --level 2 --save chain.json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				key, err := keys.ParsePublic(strings.TrimSpace(args[0]))
				if err != nil {
					return fmt.Errorf(`that is no public key (%w); give "ed25519:" and its 52 characters`, err)
				}
				o.Key, o.Level, o.Save = (*[32]byte)(&key), 0, cmp.Or(o.Save, "-")
			}
			if cmd.Flags().Changed("level") {
				goal, err := ripen.ParseLevel(level)
				if err != nil || goal == ripen.Unripe {
					return fmt.Errorf("--level takes a number from 0 to %d", ripen.Top)
				}
				o.Level = int(goal)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(box *appliance.Box) error {
				if o == none {
					return box.ShowRipening(cmd.Context())
				}
				return box.Ripen(cmd.Context(), o)
			})
		},
	}
	f.add(cmd, "node-data")
	flags := cmd.Flags()
	flags.StringVar(&level, "level", "", "ripen up to this `LEVEL`, from 0 to 4")
	flags.StringVar(&o.From, "from", "", "go on from the chain in this `FILE`")
	flags.StringVar(&o.Save, "save", "", "write the chain to this `FILE`, or print it for -")
	cobra.CheckErr(errors.Join(flags.MarkHidden("config"), flags.MarkHidden("verbose"),
		cmd.RegisterFlagCompletionFunc("level", cobra.FixedCompletions(strings.Fields("0 1 2 3 4"), cobra.ShellCompDirectiveNoFileComp))))
	return cmd
}
