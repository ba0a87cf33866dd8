package admission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
)

const (
	maxMail = 200
	// A letter to the operator quotes maxForwarded posts, and follows the last after forwardAfter.
	maxForwarded, maxQuoted = 10, 500
	forwardAfter            = 6 * time.Hour
)

// Mail is a private post that only a person can deal with, such as a complaint or a wish to have something removed.
type Mail struct {
	ID   string    `json:"id"`
	Date time.Time `json:"date"`
	// Sender is nil unless it was proved.
	Sender     *keys.Public `json:"sender,omitempty"`
	From       string       `json:"from"`
	Subject    string       `json:"subject"`
	Text       string       `json:"text"`
	ReplyInbox string       `json:"reply_inbox,omitempty"`
	// Note says what it is, if it was meant for the gateway itself.
	Note string `json:"note,omitempty"`
}

// mail stays when it is dismissed, without its text, since the inbox may give a post again.
type mail struct {
	Mail
	Forwarded, Dismissed bool
}

func (d *Desk) readInbox(ctx context.Context) error {
	d.posting.Lock()
	defer d.posting.Unlock()
	var cursor []byte
	if err := d.write(func() { cursor = d.tally().InboxAt }); err != nil {
		return err
	}
	for {
		page, err := d.o.Node.Letters(ctx, cursor)
		if err != nil {
			return fmt.Errorf("reading the gateway's inbox: %w", err)
		}
		cursor = page.Cursor
		if err := d.write(func() {
			for _, l := range page.Letters {
				d.sort(l)
			}
			d.count(func(t *tally) { t.InboxAt = cursor })
		}); err != nil {
			return err
		}
		if len(page.Letters) > 0 { // they may concern another network than this pass's
			d.wake()
		}
		if !page.More {
			return nil
		}
	}
}

func (d *Desk) sort(l home.Letter) {
	by := func(key keys.Public) bool { return l.Sender != nil && *l.Sender == key }
	switch kind := requestKind(l.Inner); {
	case l.Submission != nil: // the group's engine reads it
		if _, ours := d.group(l.Submission.Group); !ours {
			l.Inner = l.Submission.Message
			d.keep(l, "a submission to "+line(l.Submission.Group, maxField)+", which this gateway does not serve")
		}
	case by(d.o.Node.Key()):
	case kind == joinWord && l.Sender == nil:
		d.keep(l, "a join request whose sender is not proved")
	case kind == joinWord:
		d.receive(l)
	case kind == declinedWord && d.hearRefusal(l):
	case by(d.o.Operator) && d.answer(l):
	default:
		d.keep(l, "")
	}
}

// keep puts a post on the desk. When that is full, the oldest of those that matter least makes room.
func (d *Desk) keep(l home.Letter, note string) {
	id := shortID(l.Outer.ID.String())
	if d.mail.Has(id) {
		return
	}
	worth := func(m mail) int {
		switch {
		case m.Dismissed:
			return 0
		case m.Note != "":
			return 1
		}
		return 2
	}
	if all := d.allMail(); len(all) >= maxMail {
		least := slices.MinFunc(all, func(a, b mail) int { return worth(a) - worth(b) })
		if d.mail.Delete(least.ID); !least.Dismissed {
			d.noteDropped()
		}
	}
	d.mail.Put(id, mail{Forwarded: l.Sender != nil && *l.Sender == d.o.Operator, Mail: Mail{
		ID: id, Date: l.Outer.Date, Sender: l.Sender, From: line(l.Inner.Get("From"), maxName), Subject: line(l.Inner.Get("Subject"), maxSubject),
		Text: lines(l.Inner.Body, maxText), ReplyInbox: l.ReplyInbox, Note: note,
	}})
}

// allMail has the oldest first.
func (d *Desk) allMail() (all []mail) {
	for _, m := range d.mail.All() {
		all = append(all, m)
	}
	slices.SortFunc(all, func(a, b mail) int { return cmp.Or(a.Date.Compare(b.Date), strings.Compare(a.ID, b.ID)) })
	return all
}

// forward tells the operator of new mail, since nobody looks at a desk that has been empty for a year.
func (d *Desk) forward() {
	now := d.o.Now()
	if now.Sub(d.tally().Forwarded).Abs() < forwardAfter {
		return
	}
	fresh := slices.DeleteFunc(d.allMail(), func(m mail) bool { return m.Forwarded || m.Dismissed })
	if len(fresh) == 0 {
		return
	}
	var body strings.Builder
	fmt.Fprintf(&body, "Private posts to your gateway: %d new. The desk has them in full. A reply to this post reaches none of their writers.\n", len(fresh))
	for i, m := range fresh {
		if i < maxForwarded {
			text := "From: " + m.From + "\nSubject: " + m.Subject + "\n\n" + gatewayed.Cut(m.Text, maxQuoted)
			fmt.Fprintf(&body, "\n%s, %s; answers go to %s\n> %s\n", m.ID, cmp.Or(m.Note, "a post"), cmp.Or(m.ReplyInbox, "nobody"), strings.ReplaceAll(text, "\n", "\n> "))
		}
		m.Forwarded = true
		d.mail.Put(m.ID, m)
	}
	d.queue("mail "+fresh[0].ID, letter{Inbox: d.o.Contact, Message: post("Private posts to your gateway", body.String())})
	d.count(func(t *tally) { t.Forwarded = now })
}

// Dismiss takes a post off the desk.
func (d *Desk) Dismiss(id string) error {
	return d.order(func() error {
		m, ok := d.mail.Get(typedID(id))
		if !ok {
			return fmt.Errorf("the desk has no post %s; give the id that it shows", article.Quote(id))
		}
		d.mail.Put(m.ID, mail{Mail: Mail{ID: m.ID, Date: m.Date}, Dismissed: true})
		return nil
	})
}
