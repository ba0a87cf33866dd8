package main

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unseenet-box/gateway"
	"unseenet-box/internal/tty"
)

func (c *gatewayCall) showCommands() []*cobra.Command {
	var id string
	exports := c.command("exports [MESSAGE-OR-KEY]", "List which key wrote each export", func() error {
		answer, err := c.ask(gateway.Request{Action: gateway.ShowExports, ID: id})
		if err != nil {
			return err
		} else if c.json {
			return c.sayReport(answer.ExportsReport())
		}
		if len(answer.Exports) == 0 {
			c.say("No export%s is on record.", only(id != "", " of that message or key"))
		}
		for _, x := range answer.Exports {
			c.show(when(x.At), x.Group, x.Article, string(x.Author), x.ID, only(x.Retracted, "retracted"))
		}
		return nil
	})
	exports.Args = cobra.MatchAll(cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
		id = strings.Join(args, "")
		return nil
	})
	all := []*cobra.Command{
		c.statusView("status", "Show each group's gateways, this one's rank, the backlog and the last error", c.showStatus, gateway.Answer.StatusReport),
		c.statusView("requests", "List the requests to join, the invitations, and other private posts to the gateway", c.showDesk, gateway.Answer.DeskReport),
		c.statusView("set-aside", "List the messages that did not cross, and why", c.showAside, gateway.Answer.AsideReport),
		exports,
	}
	for _, cmd := range all {
		cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	}
	return all
}

func (c *gatewayCall) statusView(name, short string, show func(gateway.Status), report func(gateway.Answer) (json.RawMessage, error)) *cobra.Command {
	return c.command(name, short, func() error {
		answer, err := c.ask(gateway.Request{Action: gateway.ShowStatus})
		if err != nil {
			return err
		} else if c.json {
			return c.sayReport(report(answer))
		}
		show(answer.Status)
		return nil
	})
}

func (c *gatewayCall) sayReport(report json.RawMessage, err error) error {
	if err != nil {
		return err
	}
	return sayJSON(c, report)
}

// sayJSON escapes what could steer a terminal.
func sayJSON[R any](c *gatewayCall, report R) error {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	if err := out.Encode(report); err != nil {
		return err
	}
	_, err := c.cmd.OutOrStdout().Write(tty.JSON(text.Bytes()))
	return err
}

// show prints the words that are not empty. Strangers wrote many of them, so none may steer the terminal.
func (c *gatewayCall) show(words ...string) {
	c.say("%s", tty.Line(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")))
}

// showIf prints a label and its text, if there is one.
func (c *gatewayCall) showIf(label, text string) {
	if text != "" {
		c.show(label, text)
	}
}

func only(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

func when(t time.Time) string { return t.UTC().Format("2006-01-02 15:04Z") }

func (c *gatewayCall) showStatus(s gateway.Status) {
	c.show("Gateway key:", string(s.Key))
	for _, n := range s.Networks {
		c.show("On "+gateway.NetworkNamed(n.Network).Title+":", n.Account)
		c.showIf("  held up:", n.Trouble)
	}
	c.showIf("Node:", s.Node.Unreachable)
	c.showIf("Ripening:", s.Node.Ripening)
	c.showIf("Inbox:", s.Node.Upkeep)
	c.showIf("Desk:", s.Desk)
	c.showIf("Directory:", s.Directory)
	for _, key := range s.Stopped {
		c.show("Stopped here:", string(key))
	}
	for _, g := range s.Groups {
		c.say("")
		c.show(g.Group+only(g.Portal != "", " (portal)")+":", g.Place, only(g.NeedsKey, "(run create-groups)"))
		c.showIf("  reason:", g.Refusal+g.Closed)
		c.showIf("  its owner lists it in the manifest's portals as:", g.Portal)
		c.show("  source:", g.Source+",", "direction", g.Direction)
		for rank, key := range g.Gateways {
			c.say("  rank %d: %s%s", rank, key, only(rank == g.Rank, " (this gateway)"))
		}
		if g.Offer != nil {
			c.show("  offered to:", string(g.Offer.To), "until", when(g.Offer.Expires))
		}
		for _, key := range g.Banned {
			c.show("  banned:", string(key))
		}
		for _, author := range g.OptedOut {
			c.show("  opted out:", author)
		}
		c.say("  done: %d imported, %d exported, %d cancelled, %d refused, %d set aside", g.Imported, g.Exported, g.Cancelled, g.Refused, len(g.SetAside))
		c.say("  waiting: %d imports, %d exports, %d cancels", g.Imports, g.Exports, g.Cancels)
		c.showIf("  last error, "+when(g.LastErrorAt)+only(!g.Failing, " (over)")+":", g.LastError)
	}
}

func (c *gatewayCall) showDesk(s gateway.Status) {
	c.showIf("The desk is not up to date:", s.Desk)
	if len(s.Petitions)+len(s.Invitations)+len(s.Mail) == 0 {
		c.say("The desk is empty.")
	}
	for _, p := range s.Petitions {
		c.show(p.ID, p.State, p.Group, when(p.At), only(p.NeedsKey, "(approved by letter; approve it here, with the group key)"))
		c.show("  gateway:", string(p.Key), p.Name)
		c.show("  operator:", p.Operator, p.Contact)
		c.show("  account:", p.Account, p.Member)
		c.showIf("  reason:", p.Reason)
	}
	for _, i := range s.Invitations {
		c.show(i.ID, i.State, "invitation to", i.Source, when(i.Date))
		c.showIf("  room:", i.Title)
		c.showIf("  invited by:", i.By)
		c.showIf("  group:", i.Group)
		c.showIf("  reason:", i.Reason)
	}
	for _, m := range s.Mail {
		c.show(m.ID, "post", when(m.Date), m.From+":", m.Subject)
		c.showIf("  signed by:", string(m.Sender))
		c.showIf("  answer to:", m.ReplyInbox)
		c.showIf("  note:", m.Note)
		for line := range strings.Lines(m.Text) {
			c.show("  >", strings.TrimSpace(line))
		}
	}
}

func (c *gatewayCall) showAside(s gateway.Status) {
	if !slices.ContainsFunc(s.Groups, func(g gateway.GroupStatus) bool { return len(g.SetAside) > 0 }) {
		c.say("Nothing is set aside.")
	}
	for _, g := range s.Groups {
		for _, a := range g.SetAside {
			c.show(when(a.At), g.Group, a.ID, a.Author+":", a.Why, only(a.Releasable, "(can be released)"))
		}
	}
}
