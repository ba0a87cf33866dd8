// Package manifest reads and drafts the articles that define groups (UN-RFC 0004
// sections 1 to 4), and knows which groups are key-bound (UN-RFC 0029).
package manifest

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// Type decides who may post (UN-RFC 0004 section 2).
type Type string

// The group types.
const (
	Open      Type = "open"
	Moderated Type = "moderated"
	Channel   Type = "channel"
	Closed    Type = "closed"
	Inbox     Type = "inbox"
	State     Type = "state"
)

// PagesView makes a channel a site (UN-RFC 0035 section 3).
const PagesView = "pages"

// Manifest is a valid manifest, with defaults filled in.
type Manifest struct {
	ID   article.ID
	Date time.Time
	// Fields is the whole body, unknown fields included.
	Fields canon.Value

	Group  string
	Name   string
	Type   Type
	Owner  keys.Public
	Serial int64
	// Expires is set for key-bound groups alone.
	Expires time.Time

	// Title is the title, or else the description.
	Title      string
	View       string
	Local      bool
	LowLatency bool
	Retention  time.Duration

	MinPow     int
	MinRipe    ripen.Level
	Moderators []keys.Public
	Posters    []keys.Public
	Banned     []keys.Public

	Takes
}

// Is tells whether an article claims to be a manifest.
func Is(a *article.Article) bool { return a.IsControl("manifest") }

// Parse checks a manifest on its own: steps 1 to 3 of UN-RFC 0004 section 4,
// and every field that a node acts on. Its errors are Refusals.
func Parse(a *article.Article) (*Manifest, error) {
	m, err := Reparse(a)
	if err == nil && IsKeyBound(m.Group) && !m.Fields.Get("expires").Exists() {
		return nil, malformed("the manifest of a key-bound group needs expires")
	}
	return m, err
}

// Reparse is Parse for a manifest that a node took earlier. A key-bound one from
// before there were lifetimes has the longest, as on the network.
func Reparse(a *article.Article) (*Manifest, error) {
	if !Is(a) {
		return nil, malformed("not a manifest")
	}
	fields, err := canon.ParseCanonical(a.Body)
	if err != nil {
		return nil, malformed("the body is " + err.Error())
	}
	name, fingerprint, ok := SplitID(a.Group)
	if !ok {
		return nil, malformed("a Group ID is a name of a-z 0-9 + _ - and dots, @, and the owner's fingerprint")
	}
	m := &Manifest{ID: a.ID, Date: a.Date, Fields: fields, Group: a.Group, Name: name}
	for _, read := range []func() error{m.readIdentity, m.readSettings, m.readRoles, m.readTakes} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	if m.Owner != a.Author || m.Owner.Fingerprint() != fingerprint {
		return nil, article.Refuse(article.Permission, "a manifest must be signed by the group's owner")
	}
	if m.View == PagesView && m.Type != Channel {
		return nil, malformed("only a channel can be shown as pages")
	}
	if err := m.checkKeyBound(); err != nil {
		return nil, err
	}
	return m, nil
}

// Draft makes the unsigned manifest article of a group from its whole body.
func Draft(group string, fields canon.Value, now time.Time) article.Message {
	return article.Draft(group, now, string(fields.Canonical()),
		article.Header{Name: "Control", Value: "manifest"},
		article.Header{Name: "Content-Type", Value: "application/json"})
}

// Beats tells whether m rather than other is current (UN-RFC 0004 section 3.2).
// Any manifest beats nil.
func (m *Manifest) Beats(other *Manifest) bool {
	return other == nil || m.Serial > other.Serial || m.Serial == other.Serial && m.ID.String() < other.ID.String()
}

// Moderates tells whether key is the owner or a moderator.
func (m *Manifest) Moderates(key keys.Public) bool {
	return key == m.Owner || slices.Contains(m.Moderators, key)
}

// Writes tells whether key may post without approval, bans aside (UN-RFC 0004 section 5).
func (m *Manifest) Writes(key keys.Public) bool {
	return m.Type == Open || m.Moderates(key) || m.Type == Channel && slices.Contains(m.Posters, key)
}

func malformed(detail string) error { return article.Refuse(article.Syntax, detail) }
