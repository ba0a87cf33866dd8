package rules

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// carrying is what the node carries besides what its settings say. It is all in memory,
// so that it can be asked about every article, inside a transaction or outside.
type carrying struct {
	mandatory atomic.Pointer[mandatory]
	needs     needs
}

// startCarrying takes up where the last run ended.
func (j *Judge) startCarrying() {
	j.carrying.mandatory.Store(&mandatory{hierarchy.Infrastructure(j.lists.root), make(chan struct{})})
	j.refreshMandatory()
	j.loadNeeds()
}

// noteTaken follows up an article that was stored, before the next is judged.
func (j *Judge) noteTaken(c *candidate) {
	if manifest.Is(c.Article) {
		j.noteManifest(c)
	}
	if j.Mandatory(c.Group) && (len(c.Control()) > 0 || looksLikeList(c.Article)) {
		j.refreshMandatory()
	}
}

// Carries tells whether the operator's choice lets a group in, whether or not the node holds it.
// A local group is let in whatever this says (UN-RFC 0055 section 3.3).
func (j *Judge) Carries(group string) bool {
	return !j.excluded(group) && j.chosen(group) || j.Mandatory(group)
}

func (j *Judge) excluded(group string) bool {
	return j.settings.Excludes != "" && j.settings.Excludes.Match(group)
}

// chosen applies the patterns to ordinary groups, and the key space to the others. A chain
// is let in wherever its key lies, since the node judges its owner's articles by it.
func (j *Judge) chosen(group string) bool {
	name, _, _ := strings.Cut(group, "@")
	if manifest.MaxSize(name) == 0 {
		return j.settings.Carries.Groups.Match(name)
	}
	return name == manifest.RipeName || !j.OnDemand(group) || j.carrying.needs.has(group, j.now())
}

// OnDemand tells whether a group is key-bound and lies outside KeyRanges.
func (j *Judge) OnDemand(group string) bool {
	if !j.settings.Carries.Partial || !manifest.IsKeyBound(group) {
		return false
	}
	key := sha256.Sum256([]byte(group))
	digits := hex.EncodeToString(key[:])
	return !slices.ContainsFunc(j.settings.Carries.Prefixes, func(prefix string) bool { return strings.HasPrefix(digits, prefix) })
}

// Serves tells whether the node answers for a group that its store holds. One that it has
// stopped carrying is only hidden until Shed takes it (UN-RFC 0055 section 3.4).
func (j *Judge) Serves(group string) bool {
	if j.Carries(group) {
		return true
	}
	g, err := j.store.Group(group)
	return err == nil && g.Local
}

// Group is the store's, but store.ErrNotFound for a group that the node does not serve.
func (j *Judge) Group(id string) (store.Group, error) {
	g, err := j.store.Group(id)
	if err == nil && !g.Local && !j.Carries(id) {
		return store.Group{}, store.ErrNotFound
	}
	return g, err
}

// CarriesField is the carries of node information and announcements (UN-RFC 0055 section 3.1).
func (j *Judge) CarriesField() canon.Value {
	s := j.settings
	var patterns []canon.Value
	for pattern := range strings.SplitSeq(string(s.Carries.Groups), ",") {
		patterns = append(patterns, canon.String(pattern))
	}
	keyBound := "all"
	if s.Carries.Partial {
		if keyBound = "part"; len(s.Carries.Prefixes) == 0 {
			keyBound = "none"
		}
	}
	return canon.Object().
		With("groups", canon.Array(patterns...)).
		With("files", canon.Bool(s.Blobs.Enabled)).
		With("sites", canon.Bool(s.Sites == settings.Accept)).
		With("key_bound", canon.String(keyBound)).
		With("new", canon.Bool(s.NewGroups == settings.Accept || s.NewGroups == settings.Trusted))
}

// KeyRanges are the parts of the key space that the node carries whole, ascending (UN-RFC 0040 section 8).
func (j *Judge) KeyRanges() []store.KeyRange {
	if !j.settings.Carries.Partial {
		return []store.KeyRange{{ToEnd: true}}
	}
	var ranges []store.KeyRange
	for _, prefix := range j.settings.Carries.Prefixes {
		r := prefixRange(prefix)
		if last := len(ranges) - 1; last >= 0 && ranges[last].Upper == r.Lower {
			r.Lower, ranges = ranges[last].Lower, ranges[:last]
		}
		ranges = append(ranges, r)
	}
	return ranges
}

func prefixRange(prefix string) (r store.KeyRange) {
	padded := func(digit string) []byte {
		key, _ := hex.DecodeString(prefix + strings.Repeat(digit, 2*sha256.Size-len(prefix))) // the settings have checked it
		return key
	}
	copy(r.Lower[:], padded("0"))
	// The key after the last: the ones at its end turn to zeros, and carry.
	last := bytes.TrimRight(padded("f"), "\xff")
	if r.ToEnd = len(last) == 0; !r.ToEnd {
		r.Upper[copy(r.Upper[:], last)-1]++
	}
	return r
}
