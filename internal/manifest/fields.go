package manifest

import (
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// maxDays stands for any longer period: two centuries, which a Duration holds.
const maxDays = 73000

func (m *Manifest) readIdentity() error {
	typeText, _ := m.Fields.Get("type").Str()
	m.Type = Type(typeText)
	ownerText, _ := m.Fields.Get("owner").Str()
	owner, ownerErr := keys.ParsePublic(ownerText)
	m.Owner = owner
	serial, serialOK := looseInt(m.Fields.Get("serial"), 0)
	m.Serial = serial
	switch {
	case !EqualsInt(m.Fields.Get("v"), 1):
		return malformed("v must be 1")
	case !m.Fields.Get("name").Is(m.Name):
		return malformed("name must be the part of the Group ID before the @")
	case !slices.Contains([]Type{Open, Moderated, Channel, Closed, Inbox, State}, m.Type):
		return malformed("type must be open, moderated, channel, closed, inbox or state")
	case ownerErr != nil && !namesCouncil(m.Fields):
		return malformed("owner: " + ownerErr.Error())
	case !serialOK || serial < 1 || serial == math.MaxInt64 && !m.Fields.Get("serial").Equal(canon.Int(serial)):
		return malformed("serial must be an integer from 1 to 2^63 - 1")
	}
	return nil
}

func (m *Manifest) readSettings() error {
	const defaultRetention, maxPow = 90, 1000
	pow, powOK := looseInt(m.Fields.Get("min_pow"), 0)
	days, daysOK := looseInt(m.Fields.Get("retention_days"), defaultRetention)
	if !powOK || !daysOK {
		return malformed("min_pow and retention_days must be integers")
	}
	m.MinPow, m.Retention = int(min(max(pow, 0), maxPow)), period(days)
	m.MinRipe = minRipe(m.Fields.Get("min_ripe"))
	m.View, _ = m.Fields.Get("view").Str()
	m.Local, m.LowLatency = m.Fields.Get("local").IsTrue(), m.Fields.Get("low_latency").IsTrue()
	if m.Title, _ = m.Fields.Get("title").Str(); m.Title == "" {
		m.Title, _ = m.Fields.Get("description").Str()
	}
	if expires := m.Fields.Get("expires"); expires.Exists() {
		text, _ := expires.Str()
		var ok bool
		if m.Expires, ok = ParseExpires(text); !ok {
			return malformed("expires must be a UTC date like 2028-10-20T00:00:00Z")
		}
	}
	return nil
}

// minRipe gives the default for a value that is no level, since the network
// relays such a manifest (UN-RFC 0025 section 5).
func minRipe(v canon.Value) ripen.Level {
	if v.Is(ripen.Unripe.String()) {
		return ripen.Unripe
	}
	if level, ok := looseInt(v, 0); ok && 0 <= level && level <= int64(ripen.Top) {
		return ripen.Level(level)
	}
	return 0
}

func (m *Manifest) readRoles() (err error) {
	if m.Moderators, err = keyList(m.Fields, "moderators", canon.Value.Str); err != nil {
		return err
	}
	if m.Posters, err = keyList(m.Fields, "posters", canon.Value.Str); err != nil {
		return err
	}
	const maxReason = 200 // UN-RFC 0004 section 5.1
	m.Banned, err = keyList(m.Fields, "banned", func(ban canon.Value) (string, bool) {
		key, ok := ban.Get("key").Str()
		return key, ok && ShortText(ban.Get("reason"), maxReason)
	})
	return err
}

// keyList reads a list in which keyOf finds one key for each entry. The network
// also takes an empty string, and an object for its keys.
func keyList(fields canon.Value, name string, keyOf func(canon.Value) (string, bool)) ([]keys.Public, error) {
	v := fields.Get(name)
	if v.Exists() && v.Kind() != canon.List && v.Kind() != canon.Map && !v.Is("") {
		return nil, malformed(name + " must be a list")
	}
	entries := v.Items()
	for key := range v.Members() {
		entries = append(entries, canon.String(key))
	}
	var list []keys.Public
	for i, entry := range entries {
		text, ok := keyOf(entry)
		key, err := keys.ParsePublic(text)
		if !ok || err != nil {
			return nil, malformed(fmt.Sprintf("entry %d of %s is not valid", i+1, name))
		}
		list = append(list, key)
	}
	return list, nil
}

// looseInt reads a field that has a default.
func looseInt(v canon.Value, absent int64) (int64, bool) {
	if !v.Exists() {
		return absent, true
	}
	return v.LooseInt()
}

// EqualsInt compares as the network compares versions and epochs: 1.0 and true are 1.
func EqualsInt(v canon.Value, n int64) bool {
	if f, ok := v.Float64(); ok {
		return f == float64(n)
	}
	truth, _ := looseInt(v, 0)
	return v.Kind() == canon.Boolean && truth == n
}

// intWithin reads a true integer from low to high.
func intWithin(v canon.Value, absent, low, high int64) (int64, bool) {
	n, _ := looseInt(v, absent)
	return n, (v.Kind() == canon.Integer || !v.Exists()) && low <= n && n <= high
}

// ShortText tells whether v is absent, or a text of at most limit characters.
func ShortText(v canon.Value, limit int) bool {
	text, ok := v.Str()
	return !v.Exists() || ok && characters(text) <= limit
}

// shortList tells whether v is absent, or a list of at most limit items, all good.
func shortList(v canon.Value, limit int, good func(canon.Value) bool) bool {
	return !v.Exists() || v.Kind() == canon.List && v.Len() <= limit &&
		!slices.ContainsFunc(v.Items(), func(item canon.Value) bool { return !good(item) })
}

// distinct gives a check for shortList: a good text that it has not met before.
func distinct(good func(string) bool, form func(string) string) func(canon.Value) bool {
	met := map[string]bool{}
	return func(v canon.Value) bool {
		text, ok := v.Str()
		fresh := !met[form(text)]
		met[form(text)] = true
		return ok && fresh && good(text)
	}
}

func asWritten(text string) string { return text }

func characters(text string) int { return utf8.RuneCountInString(text) }

func period(days int64) time.Duration { return time.Duration(min(max(days, -maxDays), maxDays)) * Day }
