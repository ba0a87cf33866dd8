package vault

import (
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
)

// draftsKey is ours. Drafts stay on the device (UN-RFC 0044 section 4.4).
const draftsKey = "box_drafts"

// Draft is a post to a group that no node is known to have taken.
type Draft struct {
	// Token tells it from every other. Identity is a name, and Parent the Message-ID that it answers, if any.
	Token, Identity, Group, Parent string
	Subject, Text                  string
	Chat, Signed                   bool
	// Date and SentAs are the date and the Message-ID that it was last sent with.
	Date   time.Time
	SentAs string
}

// Drafts lists them.
func (v *Vault) Drafts() (all []Draft) {
	for token, d := range v.get(draftsKey).Members() {
		text := func(name string) string { s, _ := d.Get(name).Str(); return s }
		date, _ := time.Parse(time.RFC3339, text("date")) // without one it gets a new one
		all = append(all, Draft{
			token, text("identity"), text("group"), text("parent"), text("subject"), text("text"), d.Get("chat").IsTrue(), d.Get("signed").IsTrue(), date, text("sent_as"),
		})
	}
	return all
}

// KeepDraft adds a draft, or replaces the one with its token.
func (v *Vault) KeepDraft(d Draft) {
	v.set(v.get(draftsKey, d.Token).
		With("identity", canon.String(d.Identity)).With("group", canon.String(d.Group)).With("parent", canon.String(d.Parent)).
		With("subject", canon.String(d.Subject)).With("text", canon.String(d.Text)).With("chat", canon.Bool(d.Chat)).
		With("signed", canon.Bool(d.Signed)).With("sent_as", canon.String(d.SentAs)).
		With("date", canon.String(d.Date.UTC().Format(time.RFC3339))), draftsKey, d.Token)
}

// DropDraft forgets one.
func (v *Vault) DropDraft(token string) {
	v.setUnlessEmpty(v.get(draftsKey).Without(token), draftsKey)
}

// RecordPost notes an identity's own post as the first client does, which finds the replies to it by that.
func (v *Vault) RecordPost(id Identity, a *article.Article) {
	const maxMine = 2000
	mine := append(v.get("mine").Items(), canon.String(a.ID.String()))
	v.set(canon.Array(mine[max(0, len(mine)-maxMine):]...), "mine")
	v.MarkRead(a.Group, map[article.ID]time.Time{a.ID: a.Date}, time.Time{})
	v.MarkInUse(id)
}
