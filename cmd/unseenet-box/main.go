// Command unseenet-box is a home node of Unseenet, and a dock for its people's sticks.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"unseenet-box/appliance"
)

func main() {
	becomeInit()
	os.Exit(execute())
}

// errReported is a failure that needs an exit status, but no more words.
var errReported = errors.New("already reported")

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// A later signal ends the process at once. Not one hard on the first: timeout(1) sends two.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

	root := rootCommand()
	// Cobra calls this once it has found no fault with the command line.
	understood := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch exit, told := errors.AsType[exitStatus](err); {
	case err == nil:
		return 0
	case told:
		return int(exit)
	case !understood:
		fmt.Fprintf(os.Stderr, "unseenet-box: %v\nSee: %s --help\n", err, cmd.CommandPath())
		return 2
	case errors.Is(err, errReported):
	case ctx.Err() != nil: // Go's words for it mean nothing to people, and may stand anywhere in the message
		fmt.Fprintln(os.Stderr, "unseenet-box:", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "the command was interrupted"))
	default:
		fmt.Fprintln(os.Stderr, "unseenet-box:", err)
	}
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "unseenet-box",
		Short: "A home node of Unseenet, and a dock for its people's sticks",
		Example: `  unseenet-box run                                 start a node, and its page at http://127.0.0.1:8119/
  unseenet-box status                              say whether all is well
  unseenet-box dock /media/stick                   sync and renew the identities on a stick
  unseenet-box import --from node-data --data box  take over from unseenet-node
  unseenet-box ripen                               show how far the box's keys have ripened
  source <(unseenet-box completion bash)           complete commands and flags in this shell`,
		Version:       appliance.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("unseenet-box {{.Version}}\n")
	// Cobra would give it -v, which to an operator of unseenet-node is --verbose.
	root.Flags().Bool("version", false, "version for unseenet-box")
	root.AddCommand(runCommand(), dockCommand(), importCommand(), clockCommand(), ripenCommand())
	root.AddCommand(childCommands()...)
	root.AddCommand(backupCommand(), restoreCommand(), claimCommand())
	root.AddCommand(statusCommand(), doctorCommand(), benchCommand(), releaseCommand())
	root.AddCommand(noticeCommand())
	root.AddCommand(lanCommand(), gatewayCommand())
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics is for Cobra's help and completion, which answer a word that
// they do not know with their usage and success.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		case "completion": // only a command that can run has its arguments checked
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}
