package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"unseenet-box/appliance"
)

func backupCommand() *cobra.Command {
	var f boxFlags
	o := appliance.BackupOptions{To: "."}
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Save all that cannot be fetched again in one encrypted file",
		Long: `Save the box's keys, settings, local groups and all else that cannot be fetched again in one
file, encrypted with age. The box may be running or stopped. FILE may be a folder, or - for
standard output; without it the backup goes into this folder, with today's date in its name.

The backup's passphrase comes from ` + appliance.BackupVariable + ` or a prompt. A locked box
needs its own first. Give --config if the box runs with one and is stopped.`,
		Example: `  unseenet-box backup /media/stick
  unseenet-box backup --data box-data --force box.tar.age`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				o.To = args[0]
			}
			if out, ok := cmd.OutOrStdout().(*os.File); o.To == "" || o.To == "-" && ok && term.IsTerminal(int(out.Fd())) {
				return errors.New("the backup has nowhere to go; name a file, or send - through a pipe")
			}
			o.Passphrase = func() (string, error) { return backupPassphrase(cmd, true) }
			return f.with(cmd, func(box *appliance.Box) error { return box.Backup(cmd.Context(), o) })
		},
	}
	f.add(cmd, "node-data")
	cmd.Flags().BoolVar(&o.Replace, "force", false, "replace FILE if it exists")
	cmd.Flags().BoolVar(&o.WithoutPosts, "without-posts", false, "leave out the store with its local groups, if it cannot be read")
	return cmd
}

func backupPassphrase(cmd *cobra.Command, isNew bool) (string, error) {
	return namedPassphrase(cmd, "Backup passphrase: ", appliance.BackupVariable, isNew)
}
