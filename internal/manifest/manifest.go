// Package manifest reads and drafts the articles that define groups (UN-RFC 0004
// sections 1 to 4), and knows which groups are key-bound (UN-RFC 0029) and who
// owns one: its founder, a later owner (UN-RFC 0015) or a council (UN-RFC 0054).
package manifest

import (
	"cmp"
	"slices"
	"strings"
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
	Serial int64
	// Owner is zero where there is a Council, so ask OwnedBy rather than compare.
	Owner keys.Public
	// FormerOwners handed the group on, the founder first: one for each link of the chain.
	FormerOwners []keys.Public
	// Council is set if the group has no owner key. One member's copy proves
	// nothing: such a manifest holds only once a Quorum has posted it.
	Council *Council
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
	m, err := parse(a, false)
	if err == nil && m.LacksLifetime() {
		return nil, malformed("the manifest of a key-bound group needs expires")
	}
	return m, err
}

// Reparse is Parse for a manifest that a node took earlier, so the signatures in
// its chain of owners are not checked. A key-bound one from before there were
// lifetimes has the longest, as on the network.
func Reparse(a *article.Article) (*Manifest, error) { return parse(a, true) }

func parse(a *article.Article, trusted bool) (*Manifest, error) {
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
	if namesCouncil(fields) {
		err = m.readCouncil()
	} else {
		err = m.readOwnership(a.Author, fingerprint, trusted)
	}
	if err != nil {
		return nil, err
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

// Beats tells whether m rather than other is current (UN-RFC 0015 section 6).
// Any manifest beats nil. It says nothing of a council's, which are counted.
func (m *Manifest) Beats(other *Manifest) bool {
	return other == nil || cmp.Or(
		cmp.Compare(len(m.FormerOwners), len(other.FormerOwners)),
		cmp.Compare(m.Serial, other.Serial),
		strings.Compare(other.ID.String(), m.ID.String())) > 0
}

// OwnedBy tells whether key has the owner's powers. In a council's group no key has.
func (m *Manifest) OwnedBy(key keys.Public) bool { return m.Council == nil && key == m.Owner }

// Moderates tells whether key is the owner or a moderator.
func (m *Manifest) Moderates(key keys.Public) bool {
	return m.OwnedBy(key) || slices.Contains(m.Moderators, key)
}

// Writes tells whether key may post without approval, bans aside (UN-RFC 0004
// section 5, UN-RFC 0054 section 6).
func (m *Manifest) Writes(key keys.Public) bool {
	return m.Type == Open || m.Moderates(key) || m.Type == Channel && (slices.Contains(m.Posters, key) || m.Council.Has(key))
}

// PublishesLists tells whether a list that key posts in the group counts: the owner's
// or a poster's (UN-RFC 0018 section 4.3), or a council's members' alone (UN-RFC 0020 section 4).
func (m *Manifest) PublishesLists(key keys.Public) bool {
	if m.Council != nil {
		return m.Council.Has(key)
	}
	return key == m.Owner || slices.Contains(m.Posters, key)
}

func malformed(detail string) error { return article.Refuse(article.Syntax, detail) }
