package main

import (
	"crypto/rand"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// boxFlags are those of every command that works on a data folder.
type boxFlags struct {
	data, config string
	verbose      bool
}

func (f *boxFlags) add(cmd *cobra.Command, defaultData string) {
	cmd.Flags().StringVar(&f.data, "data", defaultData, "the box's data `FOLDER`")
	cmd.Flags().StringVar(&f.config, "config", "", "a node.toml `FILE` with the node's settings")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log more")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("data"), cmd.MarkFlagFilename("config", "toml")))
	cmd.Flags().SortFlags = false
}

// with hands use the box that the flags and the environment describe.
func (f *boxFlags) with(cmd *cobra.Command, use func(*appliance.Box) error) error {
	if f.data == "" {
		return errors.New("--data is empty; give it a folder")
	}
	box := realBox(cmd)
	box.Data, box.Config, box.Cost = f.data, f.config, vault.DefaultCost()
	box.Ask = func(prompt string) (string, error) { return askPassphrase(cmd, prompt) }
	box.Passphrase = os.Getenv(appliance.PassphraseVariable)
	// Neither the node's process nor the operator's notify command may inherit a passphrase.
	if err := errors.Join(os.Unsetenv(appliance.PassphraseVariable), os.Unsetenv("UNSEENET_PASSPHRASE")); err != nil {
		return err
	}
	if fastKDF() {
		box.Cost = vault.FastCost()
		cmd.PrintErrln("warning: UNSEENET_INSECURE_FAST_KDF is set, so a box that is locked now is easy to break into; use it only for tests")
	}
	log, flush := appliance.NewLog(box.Err, f.verbose)
	defer flush()
	box.Log = log
	return use(box)
}

// fastKDF is for tests, whose locks need protect nothing.
func fastKDF() bool { return os.Getenv("UNSEENET_INSECURE_FAST_KDF") == "1" }

// realBox has this machine's terminal, clock, randomness and network.
func realBox(cmd *cobra.Command) *appliance.Box {
	return &appliance.Box{Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr(), Now: time.Now, Random: rand.Reader, Dial: onntp.Direct}
}
