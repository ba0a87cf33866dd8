package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unseenet-box/gateway"
)

// deskCommands are the operator's actions. The words after each name say where its arguments go.
func (c *gatewayCall) deskCommands() []*cobra.Command {
	return append(c.showCommands(),
		c.action(gateway.Approve, "REQUEST [NAME]", "Admit the gateway that made a request, or carry the room that sent an invitation"),
		c.action(gateway.Refuse, "REQUEST REASON", "Refuse a request or an invitation, and tell its sender why"),
		c.action(gateway.Dismiss, "POST", "Take a private post off the desk"),
		c.action(gateway.AskAgain, "GROUP", "Ask once more to serve another owner's group"),
		c.action(gateway.Admit, "GROUP KEY", "Add a gateway to a group, whether or not it has asked"),
		c.action(gateway.RemoveGateway, "GROUP KEY", "Take a gateway out of a group"),
		c.handOverCommand(),
		c.action(gateway.Accept, "GROUP", "Take over a group that is offered to the group key"),
		c.action(gateway.Ban, "GROUP KEY [REASON]", "Ban a key from a group, in public and at all its gateways"),
		c.action(gateway.Unban, "GROUP KEY", "Lift a ban"),
		c.action(gateway.Stop, "KEY", "Export nothing by a key, at this gateway alone"),
		c.action(gateway.Allow, "KEY", "Export a stopped key's posts again"),
		c.action(gateway.Retract, "MESSAGE", "Take back an export, or cancel an import"),
		c.action(gateway.OptOut, "AUTHOR", "Cancel what a person on another network wrote, and import no more of it"),
		c.action(gateway.OptIn, "AUTHOR", "End an opt-out"),
		c.action(gateway.Release, "MESSAGE", "Try a message again that was set aside"),
	)
}

func (c *gatewayCall) action(action gateway.Action, arguments, short string) *cobra.Command {
	r, words := gateway.Request{Action: action}, strings.Fields(arguments)
	cmd := c.command(string(action)+" "+arguments, short, func() error { return c.order(r) })
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Args = func(_ *cobra.Command, args []string) error {
		needed := len(words) - strings.Count(arguments, "[")
		if len(args) < needed || len(args) > len(words) && !strings.Contains(arguments, "REASON") ||
			slices.ContainsFunc(args[:needed], func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
			return errors.New(string(action) + " takes " + arguments)
		}
		for i, word := range words[:min(len(words), len(args))] {
			switch word {
			case "GROUP":
				r.Group = args[i]
			case "KEY":
				r.Key = args[i]
			case "[NAME]":
				r.Name = args[i]
			case "REASON", "[REASON]":
				r.Reason = strings.Join(args[i:], " ")
			default:
				r.ID = args[i]
			}
		}
		return nil
	}
	if action.NeedsGroupKey() {
		c.groupKeyFlag(cmd)
	}
	return cmd
}

func (c *gatewayCall) groupKeyFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&c.groupKeyFile, "group-key-file", "", "the group key's `FILE`, if it is not where group_key says")
	return cmd
}

func (c *gatewayCall) handOverCommand() *cobra.Command {
	cmd := c.action(gateway.HandOver, "GROUP KEY", "Offer a group to another owner's key")
	sure, offer := false, cmd.RunE
	cmd.Long = gateway.HandOverWarning
	cmd.Flags().BoolVar(&sure, "yes", false, "make the offer, which cannot be taken back")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !sure {
			return fmt.Errorf("%s To make it, add --yes", gateway.HandOverWarning)
		}
		return offer(cmd, args)
	}
	return cmd
}

func (c *gatewayCall) ask(r gateway.Request) (gateway.Answer, error) {
	return gateway.AskOrDo(c.cmd.Context(), c.config.Socket(), r, c.options)
}

func (c *gatewayCall) order(r gateway.Request) (err error) {
	if err := c.check(); err != nil {
		return err
	}
	// A gateway that only joins others' groups has nothing to sign for them, and a room can be approved before its group is made.
	optional := r.Action == gateway.Approve || r.Action == gateway.CreateGroups && !c.config.Founds()
	var keyless error
	if r.Action.NeedsGroupKey() {
		if r.GroupKey, keyless = c.open(gateway.GroupKey); keyless != nil && (!optional || c.hasKey(gateway.GroupKey)) {
			return keyless
		}
	}
	answer, err := c.ask(r)
	if err != nil {
		err = errors.Join(err, keyless)
	}
	for _, line := range answer.Said {
		c.say("%s", line)
	}
	return err
}
