package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net/mail"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/share"
)

const (
	// maxSubmissions wait in the journal. The rest wait in the inbox.
	maxSubmissions = 2000
	// hoursWaiting of one key's exports may wait, and no more than a quarter of all.
	hoursWaiting = 24
)

// backlog counts the submissions that wait.
type backlog struct {
	total int
	byKey map[keys.Public]int
}

func (e *Engine) countWaiting() *backlog {
	b := &backlog{byKey: map[keys.Public]int{}}
	for _, s := range e.submissions.All() {
		b.byKey[s.Author]++
		b.total++
	}
	return b
}

func (e *Engine) await(s submission, a *article.Article, b *backlog) {
	b.byKey[a.Author]++
	b.total++
	e.submissions.Put(a.ID.String(), s)
	e.parcels.Put(a.ID.String(), parcel{Raw: a.Raw})
}

// collect takes the group's submissions from the inbox, which each group reads for itself.
func (e *Engine) collect(ctx context.Context) error {
	var waiting *backlog
	for more := true; more && (waiting == nil || waiting.total < maxSubmissions); {
		post, err := e.o.Node.Letters(ctx, e.state.InboxAt)
		if err != nil {
			return fmt.Errorf("reading the gateway's inbox: %w", err)
		}
		if waiting == nil && len(post.Letters) > 0 {
			if waiting = e.countWaiting(); waiting.total >= maxSubmissions {
				return nil
			}
		}
		for _, l := range post.Letters {
			a := l.Submission
			if a == nil || a.Group != e.o.Group || e.submissions.Has(a.ID.String()) {
				continue
			}
			if e.handled(a.ID, a.Author) {
				e.settle(a)
				continue
			}
			s, err := e.submitted(l)
			if err != nil {
				return err
			}
			if e.leftBehind(l) {
				e.refuse(s, a, "it was refused or lost before the gateway changed its software. Write it again, unless you have")
				continue
			}
			if limit := min(hoursWaiting*e.o.Policy.PerKey, maxSubmissions/4); waiting.byKey[a.Author] >= limit {
				e.refuse(s, a, fmt.Sprintf("%d of your messages are waiting already, and %d an hour are passed on. Write it again when they have gone", limit, e.o.Policy.PerKey))
				continue
			}
			e.await(s, a, waiting)
		}
		if e.state.InboxAt, more = post.Cursor, post.More; more {
			if err := e.commit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// leftBehind is a letter that the program before this one had done with. That kept no record of a refusal, and the
// author may have written the same again. The Date is for a node that was replaced, whose numbers begin anew.
func (e *Engine) leftBehind(l home.Letter) bool {
	return l.Number > 0 && l.Number <= e.state.InboxRead && !l.Outer.Date.After(e.state.Born) && e.note(l.Submission.ID).Due.IsZero()
}

func (e *Engine) handled(id article.ID, author keys.Public) bool {
	n := e.note(id)
	return n.Settled || n.Cancelled || n.Import || slices.Contains(n.Withdrawn, author)
}

func (e *Engine) draw() (float64, error) {
	var random [4]byte
	if _, err := io.ReadFull(e.o.Random, random[:]); err != nil {
		return 0, fmt.Errorf("drawing a delay: %w", err)
	}
	return float64(binary.BigEndian.Uint32(random[:])) / math.MaxUint32, nil
}

func (e *Engine) submitted(l home.Letter) (submission, error) {
	a := l.Submission
	s, err := e.submissionOf(a)
	s.Outer, s.Paid, s.Quiet = l.Outer.ID, max(a.Paid(), l.Outer.Paid()), e.state.Born.Sub(l.Outer.Date) > manifest.Day
	s.ReplyInbox = cmp.Or(l.ReplyInbox, manifest.GroupID(manifest.InboxName, a.Author))
	return s, err
}

func (e *Engine) submissionOf(a *article.Article) (submission, error) {
	draw, err := e.draw()
	if err != nil {
		return submission{}, err
	}
	references := a.References()
	s := submission{
		ID: a.ID, Author: a.Author, Serial: e.serial(), Date: a.Date, Seen: e.o.Now(), Draw: draw,
		Parents: references[max(0, len(references)-maxReferences):],
	}
	if due := e.note(a.ID).Due; due.Sub(s.Seen) > maxAhead { // as Seen, it would pass for a wrong clock's
		s.Draw = min(1, float64(due.Sub(s.Seen))/float64(e.o.Policy.MaxDelay))
	} else if !due.IsZero() {
		s.Seen, s.Draw = due, 0
	}
	return s, nil
}

// objection makes a moderator's checks (UN-RFC 0009 section 3) and a gateway's (UN-RFC 0023 sections 5.4 and 6.2).
// It also asks whatever the node will, since a message cannot be unsent. Its words go to the author.
func (e *Engine) objection(s submission, a *article.Article) string {
	if e.o.Portal {
		return e.portalObjection(a)
	}
	m, p, now := e.manifest, e.o.Policy, e.o.Now()
	_, claimsOrigin := gatewayed.PairOf(a.Message)
	switch {
	case e.object.Direction != gatewayed.Both:
		return "this group only brings messages in from " + e.profile.Network + ", and takes none out"
	case slices.Contains(m.Banned, a.Author):
		return "your key is banned from this group"
	case len(a.Control()) > 0:
		return "control articles are not passed on. Post a cancel straight to the group"
	case a.Encrypted():
		return "encrypted articles are not passed on"
	case a.Has("Supersedes"):
		return "edits are not passed on. Write a reply instead"
	case !ordinary(a) || share.Is(a.Message) || a.Has("Blobs") || !isText(a):
		return "only text is passed on, and no files, shares or reactions"
	case claimsOrigin:
		return "only a gateway may say that an article came from another network. Leave out the Origin headers"
	case keys.TrimSpace(a.Body) == "":
		return "it has no text"
	case isChat(a) && !m.Chats:
		return "this group takes posts with a subject, not chat lines"
	case !isChat(a) && !m.Posts:
		return "this group takes chat lines, not posts with a subject"
	case len(a.Raw) > article.MaxSize-signingRoom:
		return "it is over 62 KiB. Write it in parts"
	case a.Paid() < m.MinPow || s.Paid < p.MinPostage:
		return fmt.Sprintf("it needs %d bits of postage", max(m.MinPow, p.MinPostage))
	case a.Date.Sub(now) > manifest.Day:
		return "it is dated over a day ahead. Set your clock, and write it again"
	case now.Sub(a.Date) > m.Retention-min(manifest.Day, m.Retention/2):
		return "it has grown too old for the group to keep. Write it again"
	case !p.Export:
		return "this gateway only brings messages in"
	case p.Refuses != nil && p.Refuses(a.Author):
		return "this gateway's operator does not pass on messages by your key"
	}
	return ""
}

func isText(a *article.Article) bool { return a.MediaType() == "text/plain" || isMarkdown(a) }

func isMarkdown(a *article.Article) bool { return a.MediaType() == "text/markdown" }

// expiresOf is zero for an article without a time that can be read.
func expiresOf(a *article.Article) time.Time {
	expires, _ := mail.ParseDate(a.Get("Expires"))
	return expires
}

func isChat(a *article.Article) bool { return strings.EqualFold(a.Get("Message-Kind"), "chat") }

// settle notes that an article needs nothing more from this gateway.
func (e *Engine) settle(a *article.Article) {
	n := e.note(a.ID)
	if n.Settled, n.Author = true, &a.Author; !n.Cancelled {
		n.Subject, n.References = line(a.Get("Subject"), network.MaxSubject), e.keptReferences(a)
	}
	e.explain(a.ID, &n)
	e.putNote(a.ID, n)
	e.submissions.Delete(a.ID.String())
	e.parcels.Delete(a.ID.String())
	e.record(a.ID, n)
}

// exportTurn applies UN-RFC 0038 section 5. Higher ranks draw from the late end of the range, so
// that their turn always comes a while after that of the rank before.
func (e *Engine) exportTurn(s submission) time.Time {
	longest := e.o.Policy.MaxDelay
	var shortest time.Duration
	if e.rank > 0 {
		shortest = max(0, longest-e.stagger+min(time.Minute, e.stagger/2))
	}
	return e.turn(e.stamped(s.Seen).Add(shortest + time.Duration(s.Draw*float64(longest-shortest))))
}

// count notes an export by any gateway, so that the limits hold for the group as a whole.
func (e *Engine) count(author keys.Public) {
	now := e.o.Now()
	e.state.Recent = append(slices.DeleteFunc(e.state.Recent, func(r recent) bool {
		return e.turn(e.stamped(r.At).Add(time.Hour)).Before(now)
	}), recent{author.Fingerprint(), now})
}

// allowed is when the limits let a key's next message out (UN-RFC 0023 section 6.2). The turns begin anew then.
func (e *Engine) allowed(author keys.Public) (at time.Time) {
	fingerprint, byKey := author.Fingerprint(), 0
	for i, r := range slices.Backward(e.state.Recent) {
		if r.Author == fingerprint {
			byKey++
		}
		if byKey == e.o.Policy.PerKey || len(e.state.Recent)-i == e.o.Policy.PerGroup {
			return e.turn(e.stamped(r.At).Add(time.Hour))
		}
	}
	return at
}
