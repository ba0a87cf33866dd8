package rules

import (
	"strings"
	"sync/atomic"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/overview"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// carrying is what the node carries besides what its settings say. It is all in memory,
// so that it can be asked about every article, inside a transaction or outside.
type carrying struct {
	mandatory atomic.Pointer[[]string] // sorted, and replaced whole
	needs     needs
}

// startCarrying takes up where the last run ended.
func (j *Judge) startCarrying() {
	j.carrying.mandatory.Store(new(hierarchy.Infrastructure(j.lists.root)))
	j.refreshMandatory()
	j.loadNeeds()
	j.loadStopped()
}

// noteTaken follows up an article that was stored, before the next is judged.
func (j *Judge) noteTaken(c *candidate, now time.Time) {
	if manifest.Is(c.Article) {
		j.noteManifest(c)
	}
	j.noteLife(c, now)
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

// Article is the store's, but store.ErrNotFound in a group that the node does not serve.
func (j *Judge) Article(id article.ID) (store.Article, error) {
	a, err := j.store.Article(id)
	if err == nil && j.hides(a.Entry) {
		return store.Article{}, store.ErrNotFound
	}
	return a, err
}

// Raw is to the store's as Article is.
func (j *Judge) Raw(room *[]byte, id article.ID) ([]byte, error) {
	raw, number, err := j.store.Raw(room, id)
	if err == nil && j.hides(store.Entry{Number: number, Group: overview.Header(raw, "Newsgroups")}) {
		return nil, store.ErrNotFound
	}
	return raw, err
}

// Entry is to the store's as Article is.
func (j *Judge) Entry(id article.ID) (store.Entry, error) {
	e, err := j.store.Entry(id)
	if err == nil && j.hides(e) {
		return store.Entry{}, store.ErrNotFound
	}
	return e, err
}

// hides spares a removal, which has no number and outlives its group.
func (j *Judge) hides(e store.Entry) bool { return e.Number != 0 && !j.Serves(e.Group) }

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
