package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func restoreCommand() *cobra.Command {
	var f boxFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a box from a backup, with the same address",
		Long: `Make the box of a backup again, in a data folder that holds none. It has the same onion address,
node key, password, devices, settings and local groups. Never run the old box again afterwards.

The backup's passphrase comes from ` + appliance.BackupVariable + ` or a prompt. A box that was locked
is locked under that passphrase, or under ` + appliance.PassphraseVariable + ` if it is set.
Nothing changes until the whole file has been checked.`,
		Example: `  unseenet-box restore --data box-data box-backup-2027-03-02.tar.age
  unseenet-box run --data box-data`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.config != "" {
				return errors.New("a backup brings its own settings; give --config to run, if others are to apply")
			}
			file, err := os.Open(args[0])
			if err != nil {
				return fmt.Errorf("cannot read %s: %w; check the path", args[0], errors.Unwrap(err))
			}
			defer file.Close()
			return f.with(cmd, func(box *appliance.Box) error {
				return box.Restore(cmd.Context(), file, func() (string, error) { return backupPassphrase(cmd, false) })
			})
		},
	}
	f.add(cmd, "node-data")
	cobra.CheckErr(cmd.Flags().MarkHidden("config"))
	return cmd
}
