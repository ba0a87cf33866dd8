// Package marks reads which posts and keys are named by a spam report (UN-RFC 0045
// section 4) or by a label article (UN-RFC 0053 section 4).
package marks

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/tags"
)

const (
	maxEntries   = 1000
	maxLabels    = 8
	maxKeyPeriod = 365 * manifest.Day
)

// Marks are an article's valid entries.
type Marks struct {
	// Posts has each post once, in the article's order.
	Posts []article.ID
	// Keys are each reported until a time.
	Keys map[keys.Public]time.Time
}

// IsChannel tells whether a group is a key's reports@ or labels@.
func IsChannel(group string) bool {
	name := manifest.KeyBoundName(group)
	return name == manifest.ReportsName || name == manifest.LabelsName
}

// Read gives nothing for any other article. A node relays those all the same, and
// entries that break the rules are left out.
func Read(a *article.Article) (m Marks) {
	if !IsChannel(a.Group) || a.MediaType() != "application/json" || len(a.Control()) > 0 {
		return m
	}
	name, fingerprint, _ := manifest.SplitID(a.Group)
	if fingerprint != a.Author.Fingerprint() {
		return m
	}
	body, err := canon.Parse([]byte(a.Body))
	posts, reported, valid := body.Get("posts").Items(), body.Get("keys").Items(), hasReason
	if name == manifest.LabelsName {
		reported, valid = nil, hasLabels
	}
	if err != nil || !manifest.EqualsInt(body.Get("v"), 1) || len(posts)+len(reported) > maxEntries {
		return m
	}
	for _, entry := range posts {
		id, isID := article.ParseID(text(entry.Get("id")))
		group, hasGroup := entry.Get("group").Str()
		if isID && hasGroup && !strings.HasPrefix(group, manifest.InboxName+"@") && valid(entry) && !slices.Contains(m.Posts, id) {
			m.Posts = append(m.Posts, id)
		}
	}
	m.Keys = readKeys(reported, a.Date.Add(maxKeyPeriod))
	return m
}

func readKeys(entries []canon.Value, latest time.Time) map[keys.Public]time.Time {
	reported := map[keys.Public]time.Time{}
	for _, entry := range entries {
		key, err := keys.ParsePublic(text(entry.Get("key")))
		until, ok := manifest.ParseExpires(text(entry.Get("until")))
		if err == nil && ok && hasReason(entry) && !until.After(latest) && until.After(reported[key]) {
			reported[key] = until
		}
	}
	return reported
}

func hasReason(entry canon.Value) bool {
	return slices.Contains([]string{"spam", "flood", "phishing", "malware", "harassment", "illegal", "other"}, text(entry.Get("reason")))
}

// hasLabels takes an empty list, which takes earlier labels back.
func hasLabels(entry canon.Value) bool {
	labels := entry.Get("labels")
	if labels.Kind() != canon.List || labels.Len() > maxLabels {
		return false
	}
	var met []string
	for _, item := range labels.Items() {
		label := text(item)
		if !tags.Is(label) || slices.Contains(met, label) {
			return false
		}
		met = append(met, label)
	}
	return true
}

func text(v canon.Value) string {
	s, _ := v.Str()
	return s
}
