package vault

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/state"
)

// privateDraftsKey is ours. Drafts stay on the device (UN-RFC 0044 section 4.4).
const privateDraftsKey = "box_private_drafts"

// Private is a private post of the person's own: a draft, or the copy of one that was sent.
type Private struct {
	// Token tells a draft from every other, and stays with its copy.
	Token string
	// From is the fingerprint of its identity. The first client's copies name none.
	From string
	// To is the text of the key that owns Inbox, or else its fingerprint.
	Inbox, To string
	// ID is zero in a draft that was never handed to a node.
	ID   article.ID
	Date time.Time

	Subject, Text, ContentType string
	Chat                       bool
	References                 []string
	// Unmarked keeps References inside the seal. Findable is set if other devices are to find it in Inbox.
	Unmarked, Findable bool
}

func parsePrivate(entry canon.Value) Private {
	text := func(name string) string { s, _ := entry.Get(name).Str(); return s }
	p := Private{
		Token: text("box_token"), From: text("box_from"), Inbox: text("group"), To: text("to"), Subject: text("subject"), Text: text("body"),
		ContentType: text("box_type"), Chat: text("kind") == "chat", Unmarked: entry.Get("box_unmarked").IsTrue(), Findable: entry.Get("box_findable").IsTrue(),
	}
	p.ID, _ = article.ParseID(text("msgid"))
	p.Date, _ = time.Parse(time.RFC3339, text("date")) // without one it comes first
	p.References, _ = texts(entry.Get("references"))
	return p
}

// value is in the form of the first client's copies, so that it shows ours.
func (p Private) value() canon.Value {
	kind := "post"
	if p.Chat {
		kind = "chat"
	}
	return canon.Object().With("to", canon.String(p.To)).With("group", canon.String(p.Inbox)).With("msgid", canon.String(p.ID.String())).
		With("subject", canon.String(p.Subject)).With("body", canon.String(strings.ReplaceAll(p.Text, "\r\n", "\n"))).With("kind", canon.String(kind)).
		With("references", textList(p.References)).With("date", canon.String(p.Date.UTC().Format("2006-01-02T15:04:05.000000-07:00"))).
		With("box_token", canon.String(p.Token)).With("box_from", canon.String(p.From)).With("box_type", canon.String(p.ContentType))
}

func (v *Vault) privates(key string, id Identity) (own []Private) {
	for _, entry := range v.get(key).Items() {
		if p := parsePrivate(entry); p.From == id.Key.Public().Fingerprint() || p.From == "" && id.Default {
			own = append(own, p)
		}
	}
	return own
}

// Sent gives the copies of what an identity has sent. The first client's count as the default identity's.
func (v *Vault) Sent(id Identity) []Private { return v.privates("sent", id) }

// KeepSent adds a copy. One that is Findable also goes into the state (UN-RFC 0044 section 6.2).
func (v *Vault) KeepSent(p Private) error {
	sent, pointers := v.get("sent"), v.get("sent_copies")
	if !optional(sent, canon.List) {
		return damaged("sent")
	}
	same := func(entry canon.Value) bool { return entry.Get("msgid").Is(p.ID.String()) }
	if !slices.ContainsFunc(sent.Items(), same) {
		v.set(canon.Array(append(slices.Clip(sent.Items()), p.value())...), "sent")
	}
	if p.Findable && optional(pointers, canon.List) && !slices.ContainsFunc(pointers.Items(), same) {
		pointer := canon.Object().With("msgid", canon.String(p.ID.String())).With("inbox", canon.String(p.Inbox)).With("at", canon.String(state.Time(p.Date)))
		v.holdSent(append(slices.Clip(pointers.Items()), pointer))
	}
	return nil
}

// DropSent forgets copies.
func (v *Vault) DropSent(ids map[article.ID]bool) {
	v.dropPrivates("sent", func(p Private) bool { return ids[p.ID] })
}

func (v *Vault) dropPrivates(key string, drop func(Private) bool) {
	left := slices.DeleteFunc(slices.Clone(v.get(key).Items()), func(entry canon.Value) bool { return drop(parsePrivate(entry)) })
	if len(left) < len(v.get(key).Items()) {
		v.set(canon.Array(left...), key)
	}
}

// Findable gives the ID, Inbox and Date of what the state says was sent from any device.
func (v *Vault) Findable() (all []Private) {
	for _, pointer := range v.get("sent_copies").Items() {
		p := parsePrivate(pointer.With("group", pointer.Get("inbox")).With("date", pointer.Get("at")))
		all = append(all, p)
	}
	return all
}

// PrivateDrafts lists an identity's, oldest first.
func (v *Vault) PrivateDrafts(id Identity) []Private { return v.privates(privateDraftsKey, id) }

// KeepPrivateDraft adds a draft, or replaces the one with its token.
func (v *Vault) KeepPrivateDraft(p Private) {
	v.DropPrivateDraft(p.Token)
	entry := p.value().With("box_unmarked", canon.Bool(p.Unmarked)).With("box_findable", canon.Bool(p.Findable))
	v.set(canon.Array(append(slices.Clip(v.get(privateDraftsKey).Items()), entry)...), privateDraftsKey)
}

// DropPrivateDraft forgets one.
func (v *Vault) DropPrivateDraft(token string) {
	v.dropPrivates(privateDraftsKey, func(p Private) bool { return p.Token == token })
}
