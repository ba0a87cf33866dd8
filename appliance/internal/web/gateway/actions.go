package gatewayscreens

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/gateway"
)

// forgetKey is the box's own, and never reaches the gateway.
const forgetKey gateway.Action = "forget-key"

// wording is an action's screen. Key, ID and Reason label the fields that it has.
type wording struct {
	Title, Text, Button, Doing string
	Key, ID, Reason            string
	// Grave ones cannot be undone, and ask for the box's password if they need no passphrase.
	Grave bool
}

func wordingOf(action gateway.Action) (wording, bool) {
	const author, message, person = "The author's key", "The message's id", "The author's npub, Matrix user id or e-mail address"
	w, ok := map[gateway.Action]wording{
		gateway.CreateGroups: {
			Title: "Publish your groups", Button: "Publish", Doing: "Publishing your groups",
			Text: "This makes your groups in Unseenet, or brings them up to date, with your public key, contacts and policy. The first time, the box may have to ripen the key, which can take hours.",
		},
		gateway.Approve: {
			Title: "Admit a gateway", Button: "Admit it", Doing: "Admitting a gateway", ID: "Request",
			Text: "It can then post, approve and cancel in the group, as yours can, and so could forge messages from the other network. " +
				"Admit only one whose operator you know. You can remove it again.",
		},
		gateway.Refuse: {
			Title: "Refuse a request", Button: "Refuse it", ID: "Request", Reason: "Reason",
			Text: "Whoever asked is told your reason.",
		},
		gateway.RemoveGateway: {
			Title: "Remove a gateway", Button: "Remove it", Doing: "Removing a gateway", Key: "The gateway's key",
			Text: "It can write no more in the group. What it has written stays. A group without a gateway falls silent.",
		},
		gateway.HandOver: {
			Title: "Hand the group over", Button: "Offer the group", Doing: "Offering a group", Key: "The new owner's group key", Grave: true,
			Text: gateway.HandOverWarning,
		},
		gateway.Accept: {
			Title: "Take the group over", Button: "Accept the group", Doing: "Taking a group over",
			Text: "Your group key then owns the group, and other gateways' requests come to you.",
		},
		gateway.Ban: {
			Title: "Ban a key", Button: "Ban it", Doing: "Banning a key", Key: author, Reason: "Reason",
			Text: "No gateway of the group takes its posts any more. The ban and its reason are public. You can lift it again.",
		},
		gateway.Unban: {Title: "Lift a ban", Button: "Lift it", Doing: "Lifting a ban", Key: author, Text: "The key can post in the group again."},
		gateway.Stop: {
			Title: "Stop a key here", Button: "Stop it", Key: author,
			Text: "Your gateway sends none of its posts any more, in any group. A group's other gateways still may.",
		},
		gateway.Allow: {Title: "Allow a key again", Button: "Allow it", Key: author, Text: "Your gateway sends its posts again."},
		gateway.Retract: {
			Title: "Take a message back", Button: "Take it back", ID: message,
			Text: "Give its id on either network. One that was brought in is cancelled in Unseenet. For one that was sent out, the server there is asked to delete it. This cannot be undone, and copies may remain.",
		},
		gateway.OptOut: {
			Title: "Leave an author out", Button: "Leave them out", ID: person,
			Text: "For somebody who does not want to be carried into Unseenet. What was carried is cancelled for good, and nothing more is brought in.",
		},
		gateway.OptIn:    {Title: "Carry an author again", Button: "Carry them again", ID: person, Text: "Do this only if they have asked. What was cancelled stays so."},
		gateway.Release:  {Title: "Try a message again", Button: "Try again", ID: message, Text: "The gateway takes it up again at its next turn."},
		gateway.AskAgain: {Title: "Ask to join again", Button: "Ask again", Text: "The group's owner gets a new request. Settle with them first what stood in the way."},
		gateway.Dismiss:  {Title: "Put a private post away", Button: "Put it away", ID: "Private post", Text: "Its text is deleted from the gateway."},
		forgetKey: {
			Title: "Take the group key off the box", Button: "Take it off the box",
			Text: "Show your copy first, so that the box knows that it opens. Backups that were made earlier still hold the key.",
		},
	}[action]
	return w, ok
}

type actionForm struct {
	wording
	Group string
	// Given came with the link, and Fields are asked for.
	Given, Fields []web.Field
	// KeyFile is set if the key must be shown.
	KeyFile string
	Proof   web.Field
}

func (s screens) showAction(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	showAction(w, r, v, nil)
}

func needsFile(action gateway.Action, v gatewaying.View) bool {
	return action == forgetKey || action.NeedsGroupKey() && !v.KeyOnBox
}

func showAction(w http.ResponseWriter, r *http.Request, v gatewaying.View, err error) {
	action, link := gateway.Action(r.PathValue("action")), r.URL.Query()
	words, ok := wordingOf(action)
	if !ok {
		web.Fail(w, r, http.StatusNotFound, "There is no such page", "Open the gateway's page again.")
		return
	} else if needsFile(action, v) && v.Owner == "" {
		http.Redirect(w, r, address+"/key", http.StatusSeeOther)
		return
	}
	f := actionForm{wording: words, Group: link.Get("group")}
	for _, field := range []web.Field{{Name: "key", Label: words.Key}, {Name: "id", Label: words.ID}, {Name: "reason", Label: words.Reason}} {
		field.Value, field.Required = r.FormValue(field.Name), field.Name != "reason" || action == gateway.Refuse
		if mark(err, &field); field.Label != "" && link.Has(field.Name) {
			f.Given = append(f.Given, field)
		} else if field.Label != "" {
			f.Fields = append(f.Fields, field)
		}
	}
	if needsFile(action, v) {
		f.KeyFile, f.Proof = v.KeyFile(), web.Field{Name: "passphrase", Label: "The group key's passphrase", Type: "password", Required: true}
	} else if words.Grave {
		f.Proof = web.PasswordField()
	}
	mark(err, &f.Proof)
	show(w, r, "action.html", frame(words.Title, err), f)
}

func (s screens) doAction(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	if said, err := s.act(r, v); err != nil {
		showAction(w, r, v, err)
	} else {
		web.Done(w, r, address, said)
	}
}

func (s screens) act(r *http.Request, v gatewaying.View) (said string, err error) {
	q := gateway.Request{
		Action: gateway.Action(r.PathValue("action")), Group: r.FormValue("group"), Key: r.FormValue("key"), ID: r.FormValue("id"), Reason: r.FormValue("reason"),
	}
	words, ok := wordingOf(q.Action)
	switch {
	case !ok:
		err = errors.ErrUnsupported
	case q.Action == gateway.Refuse && strings.TrimSpace(q.Reason) == "":
		err = gatewaying.Faults{"reason": "say why, in a sentence"}
	case words.Grave && q.Group == "":
		err = errors.New("no group is named; begin at the group's own page")
	case needsFile(q.Action, v):
		q.GroupKey, err = s.openKey(r)
	case words.Grave:
		err = s.checkPassword(r)
	}
	switch {
	case err != nil:
		return "", err
	case q.Action == forgetKey:
		return "The group key is no longer on the box.", s.Manager.ForgetKey(q.GroupKey)
	case q.Action.NeedsGroupKey():
		return "", s.sign(r.Context(), q)
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	_, err = s.Manager.Ask(ctx, q)
	// The gateway's own words name people, and this message passes through a cookie.
	return "Noted. The gateway sees to it now.", err
}

// sign waits a moment, so that a slip shows on the form. What takes longer shows on the gateway's page.
func (s screens) sign(ctx context.Context, q gateway.Request) error {
	done, err := s.Manager.Sign(q)
	if err != nil {
		return err
	}
	select {
	case <-done:
		if failure := s.Manager.View().Job.Failure; failure != "" {
			return errors.New(failure)
		}
	case <-ctx.Done():
	case <-time.After(3 * time.Second):
	}
	return nil
}
