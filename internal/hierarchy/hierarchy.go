// Package hierarchy reads the root list and the maintainers' lists as far as a
// node needs them: who governs which names, which groups they endorse, and whom
// they block (UN-RFC 0018).
package hierarchy

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// MaxDepth is how far delegations are followed below the root list (section 5.3).
const MaxDepth = 4

// Limits of sections 4.1 and 5.4.
const (
	maxOctets  = 32768
	maxEntries = 200
	maxTitle   = 64
	maxText    = 200
)

// Delegation hands a name and all under it to the owner of a list's group.
type Delegation struct {
	Name string
	// List is "" where nobody governs the name.
	List string
	// Reserved names have no maintainer and are not free either (section 2).
	Reserved bool
}

// List is a maintainer's list, or the root list if Name is "".
type List struct {
	Name string
	// Endorsed are the Group IDs of the valid entries, in the maintainer's order.
	Endorsed []string
	below    []Delegation
	blocked  map[keys.Public]block
}

type block struct {
	reason string
	// until is zero for a block that lasts.
	until time.Time
}

// Parse reads either kind of list. A malformed entry is passed over.
func Parse(body string) (*List, error) {
	if len(body)-strings.Count(body, "\r\n") > maxOctets {
		return nil, errors.New("a list is at most 32768 octets")
	}
	v, err := canon.Parse([]byte(body))
	if err != nil {
		return nil, err
	}
	switch name, _ := v.Get("hierarchy").Str(); {
	case !manifest.EqualsInt(v.Get("v"), 1):
		return nil, errors.New("not a list of version 1")
	case name != "" && v.Get("groups").Kind() == canon.List:
		return parseMaintainers(name, v), nil
	}
	return parseRoot(v.Get("hierarchies"))
}

func parseRoot(entries canon.Value) (*List, error) {
	if entries.Kind() != canon.List || entries.Len() > maxEntries {
		return nil, errors.New("a root list has up to 200 hierarchies")
	}
	root, named := &List{}, map[string]bool{}
	for _, entry := range entries.Items() {
		d, ok := parseDelegation(entry)
		if d.Name != "" && named[d.Name] {
			return nil, errors.New("a root list names a hierarchy twice")
		}
		if !ok {
			d = Delegation{Name: d.Name, Reserved: true}
		}
		if named[d.Name] = true; d.Name != "" && !strings.Contains(d.Name, ".") {
			root.below = append(root.below, d)
		}
	}
	return root, nil
}

func parseMaintainers(name string, v canon.Value) *List {
	list := &List{Name: name, blocked: map[keys.Public]block{}}
	for _, entry := range v.Get("sub").Items() {
		if d, ok := parseDelegation(entry); ok && d.Name != name && Within(d.Name, name) {
			list.below = append(list.below, d)
		}
	}
	list.endorse(v.Get("groups").Items())
	listed := map[keys.Public]bool{}
	for _, entry := range v.Get("blocked").Items() {
		key, b, ok := parseBlock(entry)
		switch {
		case ok && listed[key]: // a key listed twice is not blocked
			delete(list.blocked, key)
		case ok:
			list.blocked[key], listed[key] = b, true
		}
	}
	return list
}

// endorse applies section 5.1: a name that is endorsed twice is not endorsed.
func (l *List) endorse(entries []canon.Value) {
	times := map[string]int{}
	for _, entry := range entries {
		group, _ := entry.Get("group").Str()
		name, _, ok := manifest.SplitID(group)
		if sub, _ := l.Below(name); ok && Within(name, l.Name) && sub.Name == "" {
			l.Endorsed = append(l.Endorsed, group)
			times[name]++
		}
	}
	l.Endorsed = slices.DeleteFunc(l.Endorsed, func(group string) bool {
		name, _, _ := strings.Cut(group, "@")
		return times[name] > 1
	})
}

func parseDelegation(entry canon.Value) (d Delegation, ok bool) {
	d.Name, _ = entry.Get("name").Str()
	if !manifest.ShortText(entry.Get("title"), maxTitle) || !manifest.ShortText(entry.Get("description"), maxText) {
		return d, false
	}
	if !entry.Get("policy").Is("governed") {
		return d, entry.Get("policy").Is("free")
	}
	d.List, _ = entry.Get("list").Str()
	text, _ := entry.Get("maintainer").Str()
	maintainer, err := keys.ParsePublic(text)
	_, fingerprint, isGroup := manifest.SplitID(d.List)
	if err != nil && d.Name == Network { // its maintainer is to be a council, which has no key (UN-RFC 0020 section 6.2)
		return d, isGroup
	}
	return d, err == nil && maintainer.Fingerprint() == fingerprint
}

func parseBlock(entry canon.Value) (keys.Public, block, bool) {
	text, _ := entry.Get("key").Str()
	key, err := keys.ParsePublic(text)
	reason, _ := entry.Get("reason").Str()
	// The reason ends up in a line of an answer.
	b := block{reason: strings.Join(strings.FieldsFunc(reason, func(r rune) bool { return keys.IsSpace(r) || unicode.IsControl(r) }), " ")}
	if until := entry.Get("until"); err == nil && until.Exists() && !until.Is("") {
		text, _ := until.Str()
		b.until, err = time.Parse(time.RFC3339, text)
	}
	return key, b, err == nil && b.reason != "" && utf8.RuneCountInString(keys.TrimSpace(reason)) <= maxText
}

// Within tells whether a name is a hierarchy's own or lies under it.
func Within(name, hierarchy string) bool {
	return name == hierarchy || strings.HasPrefix(name, hierarchy+".")
}

// Below finds who governs a group's name under this list: the longest entry that covers it.
func (l *List) Below(name string) (d Delegation, governed bool) {
	for _, entry := range l.below {
		if Within(name, entry.Name) && len(entry.Name) >= len(d.Name) {
			d = entry
		}
	}
	if top, _, _ := strings.Cut(name, "."); l.Name == "" && d.Name == "" {
		d = Delegation{Name: top, Reserved: reservedUnlisted(top)}
	}
	return d, d.List != ""
}

// Blocks gives the reason for which a key is blocked, as one line.
func (l *List) Blocks(key keys.Public, now time.Time) (reason string, blocked bool) {
	b, ok := l.blocked[key]
	return b.reason, ok && (b.until.IsZero() || now.Before(b.until))
}
