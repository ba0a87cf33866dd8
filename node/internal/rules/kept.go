package rules

import (
	"bytes"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// What one group can make every node keep (UN-RFC 0017 section 2.2).
const (
	maxKept      = 256
	maxKeptBlobs = 8 << 20
)

// keptArticle belongs to a group's state, whether or not it has come yet.
type keptArticle struct {
	ID article.ID `json:"id"`
	// Lapses is set for what is state only within the window: an unpin, a page's removal.
	Lapses bool `json:"lapses,omitempty"`
	// Via are the earlier versions by which a pin leads to it.
	Via []article.ID `json:"via,omitempty"`
}

// keptList is a group's state but for its manifest, in the order of UN-RFC 0017 section 3.
type keptList []keptArticle

func (l keptList) keeps(id article.ID) bool {
	return slices.ContainsFunc(l, func(k keptArticle) bool { return k.ID == id && !k.Lapses })
}

// names tells whether the coming or going of an article may change the list.
func (l keptList) names(id article.ID) bool {
	return slices.ContainsFunc(l, func(k keptArticle) bool { return k.ID == id || slices.Contains(k.Via, id) })
}

func keptIn(view store.View, group string) (keptList, error) {
	return factValue[[]keptArticle](view, keptSubject, group)
}

// State lists the articles of a group's state that the node holds: its manifest,
// or its council's whole chain, and then the rest.
func (j *Judge) State(g store.Group) ([]article.ID, error) {
	state, err := chainOf(j.store, g.ID)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(state, g.Manifest) {
		state = append(state, g.Manifest)
	}
	kept, err := keptIn(j.store, g.ID)
	for _, k := range kept {
		if entry, err := j.store.Entry(k.ID); err == nil && entry.Group == g.ID && !slices.Contains(state, k.ID) {
			state = append(state, k.ID)
		}
	}
	return state, err
}

func (ad *admission) refreshKept() error {
	if ad.keep {
		return refreshKept(ad.tx, ad.group.Manifest, ad.ID)
	}
	return refreshKept(ad.tx, ad.group.Manifest)
}

// refreshKept works a group's state out anew from the articles held, so that
// the order in which they came does not matter. The articles on trial were
// stored as kept, and stay so only if they belong.
func refreshKept(tx *store.Tx, m *manifest.Manifest, onTrial ...article.ID) error {
	before, err := keptIn(tx, m.Group)
	if err != nil {
		return err
	}
	after, err := workOutKept(tx, m)
	if err != nil {
		return err
	}
	for _, k := range slices.Concat(before, after) {
		if before.keeps(k.ID) != after.keeps(k.ID) {
			onTrial = append(onTrial, k.ID)
		}
	}
	for _, id := range onTrial {
		if err := setKept(tx, m.Group, id, after.keeps(id)); err != nil {
			return err
		}
	}
	switch value := encode([]keptArticle(after)); {
	case len(after) == 0:
		return tx.DeleteFact(keptSubject, m.Group)
	case bytes.Equal(value, encode([]keptArticle(before))):
		return nil
	default:
		return tx.PutFact(store.Fact{Subject: keptSubject, Item: m.Group, Value: value, Group: m.Group})
	}
}

// setKept leaves alone what a pending pin may turn out to name, but has no say
// over: another group's article, or a manifest that proves a council's chain.
func setKept(tx *store.Tx, group string, id article.ID, kept bool) error {
	stored, err := tx.Held(id)
	if err != nil || stored.Group != group {
		return store.UnlessNotFound(err)
	}
	if m, err := article.ParseMessage(stored.Raw); err == nil && m.IsControl("manifest") {
		return nil
	}
	return tx.SetKept(id, kept)
}

func workOutKept(tx *store.Tx, m *manifest.Manifest) (keptList, error) {
	var updates keptList
	if m.Type == manifest.Closed {
		var err error
		if updates, err = liveKeyUpdates(tx, m.Group); err != nil {
			return nil, err
		}
	}
	pins, err := keptByPins(tx, m)
	if err != nil {
		return nil, err
	}
	pages, err := keptByPages(tx, m)
	return slices.Concat(updates[max(0, len(updates)-maxKept):], pins, pages), err
}

// wouldBeKept tells whether an article older than the window is part of its group's state.
func (ad *admission) wouldBeKept() (bool, error) {
	m := ad.group.Manifest
	if pin, err := parsePin(ad.Article); err == nil {
		kept, err := keptByPins(ad.tx, m, pin)
		return kept.keeps(ad.ID), err
	}
	if control := ad.Control(); len(control) > 0 {
		// Without its old key updates a new node could take nothing in a closed group.
		if k, err := parseKeys(ad.Article); err == nil && control[0] == "key-update" && ad.from.Peer {
			e, err := factValue[epochs](ad.tx, epochsSubject, ad.Group)
			return e.live(k.epoch), err
		}
		return false, nil
	}
	if ad.Has("Page") && m.View == manifest.PagesView {
		if page, err := parsePage(ad.Article); err == nil {
			// A removal too, however old: it ends the page, and then lapses.
			kept, err := keptByPages(ad.tx, m, page)
			return kept.names(ad.ID), err
		}
		return false, nil
	}
	kept, err := keptIn(ad.tx, ad.Group)
	replaces, _ := supersedes(ad.Article)
	return kept.names(ad.ID) || slices.ContainsFunc(replaces, kept.names), err
}

// keptBlobs lists the files of a group's kept articles, in their order and each once.
func keptBlobs(view store.View, group string) (refs []blob.Ref, err error) {
	kept, err := keptIn(view, group)
	for i := 0; i < len(kept) && err == nil; i++ {
		var a *article.Article
		if a, err = held(view, kept[i].ID); a != nil && a.Group == group {
			some, _ := blob.Refs(a.Message) // checked before it was accepted
			refs = withNew(refs, some)
		}
	}
	return refs, err
}

func withNew(refs, more []blob.Ref) []blob.Ref {
	for _, ref := range more {
		if !slices.ContainsFunc(refs, func(r blob.Ref) bool { return r.ID == ref.ID }) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// checkKeptBlobs refuses what would have the group keep too many octets of files.
func (ad *admission) checkKeptBlobs(more []blob.Ref) error {
	if len(more) == 0 {
		return nil
	}
	refs, err := keptBlobs(ad.tx, ad.Group)
	if already := blob.Total(refs); err == nil && blob.Total(withNew(refs, more)) > max(already, maxKeptBlobs) {
		return forbid("the files that this group keeps would pass 8 MiB")
	}
	return err
}

// keepsBlob holds a group to the limit where pins came ahead of their files,
// and so could not be refused. Sizes are those stored, not those claimed.
func keepsBlob(view store.View, group, id string) (bool, error) {
	refs, err := keptBlobs(view, group)
	var total int64
	for _, ref := range refs {
		info, _ := view.BlobInfo(ref.ID) // one that is not there takes no room
		if total += info.Size; ref.ID == id {
			return total <= maxKeptBlobs, err
		}
	}
	return false, err
}
