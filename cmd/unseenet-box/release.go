package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"unseenet-box/internal/vault"
	"unseenet-box/updates"
	"unseenet-box/updates/publish"
)

const releaseVariable = "UNSEENET_RELEASE_PASSPHRASE"

func releaseCommand() *cobra.Command {
	const bundle = "box-1.1.0" + updates.Extension
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Make release keys, and pack and sign updates",
		Long: `Make release keys and their lists, and pack and sign updates for the box's image. This is for
publishers; owners install updates on the page. Signers need not meet: a file goes from one to the next.

A key's passphrase comes from ` + releaseVariable + ` or a prompt.`,
		Example: `  unseenet-box release key /media/stick/a.key
  unseenet-box release list release-keys /media/stick/a.key ed25519:... ed25519:...
  unseenet-box release pack --keys release-keys dist/unseenet-box.slot ` + bundle + `
  unseenet-box release sign --key /media/stick/a.key ` + bundle + `
  unseenet-box release verify --keys release-keys ` + bundle,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		releaseStep("key FILE", "Make a private key under a passphrase, and print its public half", cobra.ExactArgs(1), newReleaseKey),
		listStep("list", "Write a first key list; a KEY is a public key or a key's file", publish.FirstList),
		listStep("next", "Add the next key list, for the keys of the last to vote in", publish.NextList),
		signingStep("vote --key FILE LISTS", "Vote for the last key list", publish.Vote),
		packStep(),
		signingStep("sign --key FILE BUNDLE", "Add a signature to a bundle", publish.Sign),
		verifyStep(),
	)
	return cmd
}

// releaseStep prints the report of run, even beside an error.
func releaseStep(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string) (string, error)) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		report, err := run(cmd, args)
		fmt.Fprint(cmd.OutOrStdout(), report)
		return err
	}}
}

func releasePassphrase(cmd *cobra.Command, isNew bool) publish.Passphrase {
	return func() (string, error) { return namedPassphrase(cmd, "The key's passphrase: ", releaseVariable, isNew) }
}

func newReleaseKey(cmd *cobra.Command, args []string) (string, error) {
	cost := vault.DefaultCost()
	if fastKDF() {
		cost = vault.FastCost()
		cmd.PrintErrln("warning: UNSEENET_INSECURE_FAST_KDF is set, so this key is easy to break into; use it only for tests")
	}
	key, err := publish.NewKey(args[0], releasePassphrase(cmd, true), cost)
	if err != nil {
		return "", err
	}
	return key + "\n", nil
}

func listStep(name, short string, write func(string, []string, int) (string, error)) *cobra.Command {
	var threshold int
	cmd := releaseStep(name+" LISTS KEY...", short, cobra.MinimumNArgs(2), func(_ *cobra.Command, args []string) (string, error) {
		return write(args[0], args[1:], threshold)
	})
	cmd.Flags().IntVar(&threshold, "threshold", 0, "how many of the keys must sign (default a majority)")
	return cmd
}

func signingStep(use, short string, sign func(string, string, func(string), publish.Passphrase) (string, error)) *cobra.Command {
	var key string
	cmd := releaseStep(use, short, cobra.ExactArgs(1), func(cmd *cobra.Command, args []string) (string, error) {
		return sign(args[0], key, func(what string) { cmd.PrintErr("To be signed:\n", what) }, releasePassphrase(cmd, false))
	})
	cmd.Flags().StringVar(&key, "key", "", "the private key's `FILE`")
	_ = cmd.MarkFlagRequired("key") // it is there
	return cmd
}

func packStep() *cobra.Command {
	var lists string
	cmd := releaseStep("pack --keys LISTS SLOT BUNDLE", "Pack a slot into a bundle, ready to be signed", cobra.ExactArgs(2),
		func(_ *cobra.Command, args []string) (string, error) { return publish.Pack(args[1], args[0], lists) })
	cmd.Flags().StringVar(&lists, "keys", "", "the file of all the publisher's key `LISTS`")
	_ = cmd.MarkFlagRequired("keys") // it is there
	return cmd
}

func verifyStep() *cobra.Command {
	var lists string
	cmd := releaseStep("verify FILE", "Describe and check a bundle, key lists or a key's file", cobra.ExactArgs(1),
		func(_ *cobra.Command, args []string) (string, error) { return publish.Verify(args[0], lists) })
	cmd.Flags().StringVar(&lists, "keys", "", "the key `LISTS` that you trust; without them a bundle is checked only against its own")
	return cmd
}
