package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
	"unseenet-box/gateway"
	"unseenet-box/internal/ripen"
)

// gatewayCall is one use of a gateway command.
type gatewayCall struct {
	file, network, groupKeyFile string
	verbose, json               bool

	cmd    *cobra.Command
	config gateway.Config
	log    *slog.Logger
	// passphrases are by their variable, so that each is asked for once.
	passphrases map[string]string
}

func gatewayCommand() *cobra.Command {
	c := &gatewayCall{passphrases: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Carry groups between Unseenet and Nostr, Matrix or Usenet",
		Long: `A gateway is a client of any node, and shares its groups with other gateways. It takes the
settings, key files and state of unseenet-gateway. Never run one on a host with a hidden node.

Passphrases come from ` + gatewayVariable + ` (the gateway and Nostr keys) and
` + groupVariable + ` (the group key), or are asked for. The Matrix token and the news server's
password come from their files, or from ` + tokenVariable + ` and
` + newsVariable + `.`,
		Example: `  unseenet-box gateway -c gateway.toml keys
  unseenet-box gateway -c gateway.toml nostr-key
  unseenet-box gateway -c gateway.toml matrix-login
  unseenet-box gateway -c gateway.toml create-groups
  unseenet-box gateway -c gateway.toml run`,
		Version: appliance.Version,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	flags := cmd.PersistentFlags()
	flags.StringVarP(&c.file, "config", "c", "gateway.toml", "the gateway's settings `FILE`")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "log more")
	flags.StringVarP(&c.network, "network", "n", "", "serve only this `NETWORK`")
	cmd.SetVersionTemplate("unseenet-box {{.Version}}\n")
	cmd.Flags().Bool("version", false, "version for unseenet-box")
	cobra.CheckErr(cmd.MarkPersistentFlagFilename("config", "toml"))
	cmd.AddCommand(
		c.command("keys", "Make the group key and the gateway key", c.makeKeys),
		c.command("nostr-key", "Make the gateway's Nostr key, which exports need", c.makeNostrKey),
		c.command("matrix-login", "Sign the gateway's Matrix account in, and save its token", c.matrixLogin),
		c.command("usenet-login", "Try the news server's password, and save it", c.usenetLogin),
		c.groupKeyFlag(c.command("create-groups", "Publish the manifests of the gateway's groups", c.createGroups)),
		c.command("import-once", "Do all that is due, in both directions, and fail if something is left", c.once),
		c.command("run", "Serve the groups until stopped", c.run),
		c.command("stats", "Count what was imported and skipped, as JSON", c.stats),
		c.ripenCommand(),
	)
	cmd.AddCommand(c.deskCommands()...)
	return cmd
}

// command runs use once the settings are read.
func (c *gatewayCall) command(name, short string, use func() error) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) (err error) {
		if c.network != "" && gateway.NetworkNamed(c.network).Name == "" {
			return errors.New("--network takes nostr, matrix or usenet")
		}
		if c.config, err = gateway.ReadConfig(c.file); err != nil {
			return err
		}
		var flush func()
		c.cmd = cmd
		c.log, flush = appliance.NewLog(cmd.ErrOrStderr(), c.verbose)
		defer flush()
		return use()
	}}
}

func (c *gatewayCall) say(format string, values ...any) {
	_, _ = fmt.Fprintf(c.cmd.OutOrStdout(), format+"\n", values...)
}

func (c *gatewayCall) sayNotes() {
	for _, note := range c.config.Notes {
		c.cmd.PrintErrf("note: %s: %s\n", c.file, note)
	}
}

// check comes before any passphrase is asked for.
func (c *gatewayCall) check() error {
	if err := c.config.Check(); err != nil {
		return fmt.Errorf("%s: %w", c.file, err)
	}
	return nil
}

// options opens the keys that stay with a gateway.
func (c *gatewayCall) options() (o gateway.Options, err error) {
	if err := c.check(); err != nil {
		return o, err
	}
	o = gateway.Options{Config: c.config, Only: c.network, KeepTally: true, Now: time.Now, Random: rand.Reader, Log: c.log}
	if o.Keys.Gateway, err = c.open(gateway.GatewayKey); err != nil {
		return o, err
	}
	o.Keys.MatrixToken = c.secret("matrix", tokenVariable, c.config.MatrixToken)
	o.Keys.UsenetPassword = c.secret("usenet", newsVariable, c.config.UsenetPassword)
	if c.config.Uses("nostr") && c.hasKey(gateway.NostrKey) || o.NeedsNostrKey() {
		o.Keys.Nostr, err = c.open(gateway.NostrKey)
	}
	return o, err
}

func (c *gatewayCall) serving() (gateway.Options, error) {
	// The journal's lock decides. This spares the passphrases.
	if _, err := gateway.Ask(c.cmd.Context(), c.config.Socket(), gateway.Request{Action: gateway.ShowStatus}); err == nil {
		return gateway.Options{}, gateway.ErrInUse
	}
	c.sayNotes()
	o, err := c.options()
	if err == nil && c.config.AutoCreate {
		o.GroupKey, err = c.open(gateway.GroupKey)
	}
	clear(c.passphrases)
	collectSeldom()
	return o, err
}

// collectSeldom trades some 8 MiB for a tenth of an import's time. A gateway's heap is so small that Go would collect every few dozen messages.
func collectSeldom() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

func (c *gatewayCall) run() error {
	o, err := c.serving()
	if err != nil {
		return err
	}
	return gateway.Run(c.cmd.Context(), o)
}

func (c *gatewayCall) once() error {
	o, err := c.serving()
	if err != nil {
		return err
	}
	return gateway.Once(c.cmd.Context(), o)
}

func (c *gatewayCall) createGroups() error {
	c.sayNotes()
	return c.order(gateway.Request{Action: gateway.CreateGroups, ID: c.network, Settings: &c.config})
}

func (c *gatewayCall) stats() error {
	tally, err := gateway.ReadTally(c.cmd.Context(), c.config)
	if err != nil {
		return err
	}
	return sayJSON(c, tally)
}

func (c *gatewayCall) ripenCommand() *cobra.Command {
	var to int
	var groupKey bool
	cmd := c.command("ripen", "Ripen the gateway key, and publish its chain", func() (err error) {
		o := gateway.Options{Config: c.config, Log: c.log}
		if o.Keys.Gateway, err = c.open(gateway.GatewayKey); err == nil && groupKey {
			o.GroupKey, err = c.open(gateway.GroupKey)
		}
		if err != nil {
			return err
		}
		return gateway.Ripen(c.cmd.Context(), o, to, func(line string) { c.say("%s", line) })
	})
	cmd.Args = cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
		if to < 0 || to > int(ripen.Top) {
			return fmt.Errorf("--to takes a level from 0 to %d", ripen.Top)
		}
		return nil
	})
	cmd.Flags().IntVar(&to, "to", 0, "the `LEVEL` to reach: 0 is enough to post, and 3 pays no surcharge")
	cmd.Flags().BoolVar(&groupKey, "group-key", false, "ripen the group key too")
	return cmd
}
