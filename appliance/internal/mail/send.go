package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/article"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// ErrNoInbox never says whether the inbox has expired or never was (UN-RFC 0029 section 6).
var ErrNoInbox = errors.New("the receiver has no inbox that the box can reach, so nothing was sent; check the address, or try again later")

// Outgoing is a private post to be sent.
type Outgoing struct {
	// Inbox is a Group ID.
	Inbox, Subject, ContentType, Text string
	// Headers go inside the seal.
	Headers []article.Header
}

// Send posts a letter in the identity's name, and keeps no copy. It is for hooks and Work.
func Send(ctx context.Context, d *desk.Desk, id vault.Identity, o Outgoing) (*article.Article, error) {
	s, err := New(d).seal(ctx, id, o, false)
	if err != nil {
		return nil, err
	}
	return s.post(ctx, d)
}

type sealed struct {
	from    vault.Identity
	draft   article.Message
	oneTime keys.Private
	to      keys.Public
	// findable is set if the sender's key opens it too.
	findable bool
}

// served gives a group's manifest, verified, or nil.
func served(node *onntp.Client, group string) (*manifest.Manifest, error) {
	found, err := node.Manifests([]string{group})
	m, _ := keybound.Verified(found[group], group)
	return m, err
}

func (m *Mailbox) seal(ctx context.Context, id vault.Identity, o Outgoing, findable bool) (s sealed, err error) {
	if err := m.desk.Clock(ctx); err != nil {
		return s, err
	} else if Owner(o.Inbox) == "" {
		return s, ErrNoInbox
	}
	from, _ := m.desk.Vault().Sender(id)
	inner := article.Message{Headers: []article.Header{{Name: kindHeader, Value: "post"}}, Body: o.Text}.
		With("From", strings.Join(keys.Fields(from), " ")).With("Subject", o.Subject).
		With("Content-Type", cmp.Or(o.ContentType, PlainType)).With("Reply-Inbox", InboxOf(id.Key.Public()))
	for _, h := range o.Headers {
		inner = inner.With(h.Name, h.Value)
	}
	letter := inbox.Letter{Inbox: o.Inbox, Form: inbox.OneEnvelope, Sender: &id.Key, KeepCopy: findable}
	m.desk.Step("Looking up the inbox")
	err = m.ask(ctx, func(node *onntp.Client) error {
		theirs, err := served(node, o.Inbox)
		if err != nil {
			return err
		} else if theirs == nil || theirs.Type != manifest.Inbox || theirs.Expired(m.desk.Now()) {
			return ErrNoInbox
		}
		letter.To = theirs.Owner
		// Only where both ends can (UN-RFC 0044 section 6.1).
		if _, can := node.Capability("UNSEENET-SEALEDBOX2"); can && theirs.Fields.Get(string(inbox.TwoEnvelopes)).IsTrue() {
			letter.Form = inbox.TwoEnvelopes
		}
		// A receiver may hide the posts of unripe strangers (UN-RFC 0025 section 3.5).
		chain, err := chainOf(node, id.Key.Public())
		if len(chain) > 0 {
			inner = inner.With(ripen.Header, chain.End().String())
		}
		return err
	})
	if err != nil {
		return s, err
	}
	letter.Inner, s.from, s.to, s.findable = inner, id, letter.To, findable && letter.Form == inbox.TwoEnvelopes
	s.draft, s.oneTime, err = letter.Seal(m.desk.Random(), m.desk.Now())
	return s, err
}

// chainOf gives a key's published ripening, which the box's node has verified.
func chainOf(node *onntp.Client, key keys.Public) (ripen.Chain, error) {
	ripe, err := served(node, manifest.GroupID(manifest.RipeName, key))
	if ripe == nil {
		return nil, err
	}
	return keybound.ChainIn(ripe.Fields), nil
}

func (s sealed) post(ctx context.Context, d *desk.Desk) (*article.Article, error) {
	d.NoteSender(s.from)
	a, err := d.Post(ctx, dock.Post{Draft: s.draft, Key: s.oneTime, OneTime: true})
	switch reason := article.ReasonOf(err); {
	case errors.Is(err, onntp.ErrNoGroup) || reason == article.Group:
		return nil, ErrNoInbox
	case reason == article.Size:
		return nil, fmt.Errorf("the box's node takes no post this long (%w); send it in parts", err)
	case reason != "":
		return nil, fmt.Errorf("the box's node refused it (%w); try again later", err)
	}
	return a, err
}

// The types of what a person writes (UN-RFC 0031 section 2).
const (
	PlainType    = "text/plain; charset=utf-8"
	MarkdownType = "text/markdown; charset=utf-8; variant=unseenet"
)

// maxCopies bounds the texts of one identity's copies, since they are in the vault.
const maxCopies = 4_000_000

// SendDraft posts one of the vault's drafts, which then becomes its copy. The draft is on the stick with
// its Message-ID before any node sees it, so that one which arrived just before a cut is not sent again.
func (m *Mailbox) SendDraft(ctx context.Context, id vault.Identity, token string) error {
	if err := m.desk.Save(); err != nil {
		return err
	}
	if err := m.ask(ctx, func(node *onntp.Client) error { return m.settle(node, id) }); err != nil {
		return err
	}
	v := m.desk.Vault()
	drafts := v.PrivateDrafts(id)
	isIt := func(p vault.Private) bool { return p.Token == token }
	i := slices.IndexFunc(drafts, isIt)
	if slices.ContainsFunc(v.Sent(id), isIt) {
		return nil
	} else if i < 0 {
		return errors.New("the draft was changed or deleted meanwhile, so nothing was sent")
	}
	p := drafts[i]
	if copiesSize(v.Sent(id)) > maxCopies {
		return errors.New("the copies of what you have sent fill their room in the vault; delete some under Private posts")
	}
	o, references := Outgoing{p.Inbox, p.Subject, p.ContentType, p.Text, kindOf(p)}, strings.Join(p.References, " ")
	if p.Unmarked && references != "" {
		o.Headers = append(o.Headers, article.Header{Name: "References", Value: references})
	}
	// The state is the default identity's, and must not tell of another's posts.
	s, err := m.seal(ctx, id, o, id.Default)
	if err != nil {
		return err
	}
	if !p.Unmarked && references != "" {
		s.draft = s.draft.With("References", references)
	}
	unpaid, err := article.Sign(ctx, s.draft, s.oneTime, 0)
	if err != nil {
		return err
	}
	p.ID, p.To, p.Findable, p.Date = unpaid.ID, s.to.String(), s.findable, m.tick()
	if err := m.desk.Note(func(v *vault.Vault) error { v.KeepPrivateDraft(p); return nil }); err != nil {
		return err
	}
	if err := m.desk.Save(); err != nil {
		return err
	}
	if _, err := s.post(ctx, m.desk); err != nil {
		return err
	}
	m.desk.Used(id)
	return m.noteSent(id, p)
}

func copiesSize(sent []vault.Private) (size int) {
	const entry = 400
	for _, p := range sent {
		size += entry + len(p.Subject) + len(p.Text)
	}
	return size
}

// noteSent causes a write of the state only if that is to name the post.
func (m *Mailbox) noteSent(id vault.Identity, p vault.Private) error {
	change := m.desk.Note
	if p.Findable {
		change = m.desk.Change
	}
	return change(func(v *vault.Vault) error {
		v.DropPrivateDraft(p.Token)
		v.MarkInUse(id)
		if p.Chat {
			_ = v.Drop(state.ClosedChats, p.To, p.Date) // a later line opens it anyway
		}
		v.MarkRead(InboxOf(id.Key.Public()), map[article.ID]time.Time{p.ID: p.Date}, time.Time{}) // as the first client wants of its copies
		return v.KeepSent(p)
	})
}

// settle finds the drafts that did reach the node.
func (m *Mailbox) settle(node *onntp.Client, id vault.Identity) error {
	for _, p := range m.desk.Vault().PrivateDrafts(id) {
		if p.ID == (article.ID{}) {
			continue
		}
		a, err := m.fetchSent(node, p)
		if a != nil {
			err = m.noteSent(id, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
