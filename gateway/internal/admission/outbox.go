package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

const (
	// lettersPerDay is how many questions to the operator strangers can cause, and how many refusals.
	lettersPerDay = 20
	// A letter is given up after letterLife. After a node's no, it rests for letterRest.
	letterLife, letterRest = 7 * manifest.Day, time.Hour
)

// letter is a private post that waits to be sent.
type letter struct {
	Inbox   string
	Message article.Message
	// About is the request that a reply to it answers.
	About       string
	At, Refused time.Time
	// Signed is journalled before it is sent, so that sending it again makes no second post.
	Signed []byte
}

// The outbox holds one letter of each kind for a group or a request.
func askKey(group string) string        { return "join " + group }
func questionKey(request string) string { return "question " + request }
func refusalKey(request string) string  { return "refusal " + request }

func post(subject, body string) article.Message {
	return article.Message{Body: body}.With("Subject", line(subject, maxSubject)).With("Message-Kind", "post")
}

func (d *Desk) queue(key string, l letter) {
	l.At, l.Message = d.o.Now(), l.Message.With("From", d.o.Name)
	d.outbox.Put(key, l)
}

// amend changes a letter unless it has been withdrawn or replaced, and tells whether it is still to be sent.
func (d *Desk) amend(key string, l letter, change func()) (stands bool, err error) {
	err = d.write(func() {
		now, ok := d.outbox.Get(key)
		if stands = ok && now.Message.Body == l.Message.Body; stands {
			change()
		}
	})
	return stands && err == nil, err
}

func (d *Desk) send(ctx context.Context, retryNow bool) error {
	d.posting.Lock()
	defer d.posting.Unlock()
	var waiting map[string]letter
	if err := d.write(func() { waiting = maps.Collect(d.outbox.All()) }); err != nil {
		return err
	}
	var failure error
	for key, l := range waiting {
		now := d.o.Now()
		if !retryNow && now.Sub(l.Refused).Abs() < letterRest {
			continue
		}
		trouble := d.deliver(ctx, key, &l)
		reason := article.ReasonOf(trouble)
		refused := errors.Is(trouble, home.ErrNoGroup) || reason != "" // one full inbox must not hold up the rest
		_, err := d.amend(key, l, func() {
			if trouble == nil || refused && now.Sub(l.At) > letterLife {
				d.outbox.Delete(key)
			} else if refused && reason != article.Later {
				l.Refused = now
				d.outbox.Put(key, l)
			}
		})
		switch {
		case err != nil:
			return err
		case trouble == nil:
		case !refused:
			return fmt.Errorf("sending a private post: %w", trouble)
		case l.Inbox == d.o.Contact: // the desk has it all the same
			d.o.Log.Warn("the operator's inbox cannot be written to; publish it from an Unseenet client, or correct contact", "error", trouble)
		case requestKind(l.Message) == joinWord: // a stranger's inbox is the stranger's trouble
			failure = cmp.Or(failure, fmt.Errorf("sending a join request to %s: %w", l.Inbox, trouble))
		}
	}
	return failure
}

func (d *Desk) deliver(ctx context.Context, key string, l *letter) error {
	if l.Signed != nil {
		old, err := article.Reread(l.Signed)
		if err != nil {
			return err
		}
		if err = d.o.Node.Post(ctx, old.Raw); article.ReasonOf(err) != article.Date {
			return err
		}
		if held, err := d.o.Node.Holds(ctx, old.ID); held || err != nil {
			return err
		}
	}
	sealed, err := d.o.Node.Seal(ctx, l.Inbox, l.Message)
	if err != nil {
		return err
	}
	l.Signed = sealed.Raw
	if stands, err := d.amend(key, *l, func() {
		d.outbox.Put(key, *l)
		d.noteQuestion(l.About, sealed.ID)
	}); !stands {
		return err
	}
	return d.o.Node.Post(ctx, sealed.Raw)
}
