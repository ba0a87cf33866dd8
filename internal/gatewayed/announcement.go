package gatewayed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Directory is the project's (UN-RFC 0038 section 6.1).
const Directory = "unseenet.gateways@ph5fc5hop5232qsz"

// The limits of an announcement (UN-RFC 0038 sections 6.2 and 6.3).
const (
	MaxName    = 64
	MaxPolicy  = 1024
	RenewAfter = 7 * manifest.Day
	Lifetime   = 30 * manifest.Day
)

// Announcement is what a gateway says of itself. Only Key is proved.
type Announcement struct {
	// Key, Date and ID are the article's, and are not written.
	Key  keys.Public
	Date time.Time
	ID   article.ID

	Name            string
	Operator        keys.Public
	Contact, Policy string
	Networks        []Network
	Groups          []string
}

// Network is what a gateway does on one other network.
type Network struct {
	Network, Account                  string
	Import, Export, Portals, Requests bool
}

// ParseAnnouncement reads an article of the directory.
func ParseAnnouncement(a *article.Article) (Announcement, error) {
	v, err := canon.Parse([]byte(a.Body))
	if err != nil || a.MediaType() != "application/json" || len(a.Control()) > 0 || !manifest.EqualsInt(v.Get("v"), 1) {
		return Announcement{}, errors.New("not a gateway's announcement of version 1")
	}
	n := Announcement{Key: a.Author, Date: a.Date, ID: a.ID, Name: text(v, "name"), Contact: text(v, "contact"), Policy: text(v, "policy")}
	if n.Operator, err = keys.ParsePublic(text(v, "operator")); err != nil {
		return Announcement{}, fmt.Errorf("the announcement's operator: %w", err)
	}
	for _, item := range v.Get("networks").Items() {
		if text(item, "network") != "" {
			n.Networks = append(n.Networks, Network{
				text(item, "network"), text(item, "account"),
				item.Get("import").IsTrue(), item.Get("export").IsTrue(), item.Get("portals").IsTrue(), item.Get("requests").IsTrue(),
			})
		}
	}
	for _, item := range v.Get("groups").Items() {
		if group, _ := item.Str(); IsGroup(group) {
			n.Groups = append(n.Groups, group)
		}
	}
	return n, n.Check()
}

// Cut fits a text into a field of limit characters, and marks where it was cut.
func Cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// IsGroup tells whether a field holds a Group ID.
func IsGroup(id string) bool {
	_, _, ok := manifest.SplitID(id)
	return ok
}

// Check says why others would not show an announcement.
func (n Announcement) Check() error {
	switch {
	case n.Name == "" || utf8.RuneCountInString(n.Name) > MaxName:
		return fmt.Errorf("a gateway's name takes 1 to %d characters", MaxName)
	case utf8.RuneCountInString(n.Policy) > MaxPolicy:
		return fmt.Errorf("an announced policy takes %d characters at most", MaxPolicy)
	case !IsGroup(n.Contact):
		return errors.New("a gateway's contact is the Group ID of an inbox")
	}
	return nil
}

// Body is the same text for as long as nothing has changed.
func (n Announcement) Body() string {
	var networks, groups []canon.Value
	for _, w := range n.Networks {
		networks = append(networks, canon.Object().With("network", canon.String(w.Network)).With("account", canon.String(w.Account)).
			With("import", canon.Bool(w.Import)).With("export", canon.Bool(w.Export)).
			With("portals", canon.Bool(w.Portals)).With("requests", canon.Bool(w.Requests)))
	}
	for _, group := range slices.Sorted(slices.Values(n.Groups)) {
		groups = append(groups, canon.String(group))
	}
	v := canon.Object().With("v", canon.Int(1)).With("name", canon.String(n.Name)).
		With("operator", canon.String(n.Operator.String())).With("contact", canon.String(n.Contact)).
		With("networks", canon.Array(networks...)).With("groups", canon.Array(groups...))
	if n.Policy != "" {
		v = v.With("policy", canon.String(n.Policy))
	}
	return string(v.Canonical())
}

// Draft makes the unsigned article.
func (n Announcement) Draft(directory string, now time.Time) article.Message {
	return article.Draft(directory, now, n.Body(),
		article.Header{Name: "From", Value: n.Name},
		article.Header{Name: "Subject", Value: "Gateway: " + n.Name},
		article.Header{Name: "Content-Type", Value: "application/json; charset=utf-8"})
}

// Current tells whether an announcement may still be shown (UN-RFC 0038 section 6.3).
func (n Announcement) Current(now time.Time) bool { return now.Sub(n.Date) <= Lifetime }

// Newest keeps each key's newest announcement, sorted by name. They are given in the node's order, which settles a tie.
func Newest(all []Announcement) []Announcement {
	places := map[keys.Public]int{}
	var newest []Announcement
	for _, n := range all {
		if i, known := places[n.Key]; !known {
			places[n.Key], newest = len(newest), append(newest, n)
		} else if !n.Date.Before(newest[i].Date) {
			newest[i] = n
		}
	}
	slices.SortStableFunc(newest, func(a, b Announcement) int { return strings.Compare(a.Name, b.Name) })
	return newest
}

// Active tells whether one of a group's gateways announces it (UN-RFC 0038 section 7), and when one last did, if ever.
func Active(m *manifest.Manifest, all []Announcement, now time.Time) (active bool, lastServed time.Time) {
	serves := func(n Announcement) bool {
		return slices.Contains(m.Moderators, n.Key) && slices.Contains(n.Groups, m.Group)
	}
	for _, n := range all {
		if serves(n) && n.Date.After(lastServed) {
			lastServed = n.Date
		}
	}
	return slices.ContainsFunc(Newest(all), func(n Announcement) bool { return serves(n) && n.Current(now) }), lastServed
}
