package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// hierarchies finds the lists that are published in channels (UN-RFC 0018 section 4.3).
// Its caches go by what the store holds, so they are never out of date.
type hierarchies struct {
	root     string
	newest   *lru.Cache[listSearch, *hierarchy.List]
	pointers *lru.Cache[article.ID, pointers]
}

// listSearch is all that the search for a hierarchy's list in one group depends on.
type listSearch struct {
	name              string
	manifest, council article.ID
	low, high, count  int64
}

// pointers are the other groups that a manifest names (UN-RFC 0020 sections 4 and 10).
type pointers struct {
	movedTo string
	// lists are a list council's groups by kind, and doors those in which entries ask to be listed.
	lists map[string]string
	doors []string
}

// listSource is a group to look for a list in.
type listSource struct {
	group string
	// council is the manifest of the council that keeps it, if one does.
	council *carried
}

func newHierarchies(root string) *hierarchies {
	const maxLists, maxPointers = 64, 256
	h := &hierarchies{root: root}
	h.newest, _ = lru.New[listSearch, *hierarchy.List](maxLists)
	h.pointers, _ = lru.New[article.ID, pointers](maxPointers)
	return h
}

// looksLikeList is the cheap test that spares a search through whole groups.
func looksLikeList(a *article.Article) bool {
	return strings.HasPrefix(keys.TrimSpace(a.Body), "{") && (strings.Contains(a.Body, `"hierarch`) || strings.Contains(a.Body, `"nodes"`))
}

// listDay is the day for which a council computed a list, or nil (UN-RFC 0020 section 8).
// A day that has not come is none, or one post would outrank all later ones.
func listDay(a *article.Article) []byte {
	fields, _ := canon.Parse([]byte(a.Body))
	updated, _ := fields.Get("updated").Str()
	_, text, _ := strings.Cut(updated, " day ")
	if day, err := time.Parse(time.DateOnly, text); err != nil || day.After(a.Date) || !strings.HasPrefix(updated, "council ") {
		return nil
	}
	return []byte(text)
}

// pointersOf is empty for a group that is not held.
func (j *Judge) pointersOf(view store.View, group string) (pointers, error) {
	g, err := view.Group(group)
	if err != nil {
		return pointers{}, store.UnlessNotFound(err)
	}
	p, known := j.lists.pointers.Get(g.Manifest)
	if known {
		return p, nil
	}
	a, err := held(view, g.Manifest)
	if a == nil {
		return p, err
	}
	fields, _ := canon.Parse([]byte(a.Body))
	p = pointers{movedTo: groupIn(fields.Get("moved_to")), lists: map[string]string{}, doors: []string{groupIn(fields.Get("claims"))}}
	for kind, list := range fields.Get("lists").Members() {
		p.lists[kind] = groupIn(list)
	}
	for _, door := range fields.Get("announce").Members() {
		p.doors = append(p.doors, groupIn(door))
	}
	j.lists.pointers.Add(g.Manifest, p)
	return p, nil
}

// groupIn gives "" for what is no ordinary group's ID.
func groupIn(v canon.Value) string {
	group, _ := v.Str()
	if _, _, ok := manifest.SplitID(group); !ok || manifest.IsKeyBound(group) {
		return ""
	}
	return group
}

// listSources gives where the list of a group is to be looked for, in order: with the council
// that it has moved to, and in the group itself until that has one (UN-RFC 0020 section 10).
func (j *Judge) listSources(view store.View, group, kind string) ([]listSource, error) {
	own := []listSource{{group: group}}
	old, err := j.pointersOf(view, group)
	if err != nil || old.movedTo == "" {
		return own, err
	}
	council, err := j.manifests.current(view, old.movedTo)
	if err != nil {
		return own, store.UnlessNotFound(err)
	}
	kept, err := j.pointersOf(view, old.movedTo)
	if kept.lists[kind] == "" {
		return own, err
	}
	return []listSource{{kept.lists[kind], council}, own[0]}, nil
}

// newestIn is the newest post in a source that its publishers made and that is valid, or nil.
func (j *Judge) newestIn(view store.View, source listSource, valid func(body string) bool) (*article.Article, error) {
	channel, err := j.manifests.current(view, source.group)
	if err != nil {
		return nil, store.UnlessNotFound(err)
	}
	posts, err := view.Tagged(listsTag(source.group))
	if err != nil {
		return nil, err
	}
	slices.Reverse(posts) // Dates are rounded, so a correction may share one with the list before it
	slices.SortStableFunc(posts, func(a, b store.Tagged) int { return b.Date.Compare(a.Date) })
	if source.council != nil {
		posts = slices.DeleteFunc(posts, func(post store.Tagged) bool { return len(post.Value) == 0 })
		slices.SortStableFunc(posts, func(a, b store.Tagged) int { return slices.Compare(b.Value, a.Value) })
	}
	for _, post := range posts {
		a, err := held(view, post.ID)
		if err != nil || a != nil && cmp.Or(source.council, channel).PublishesLists(a.Author) && valid(a.Body) {
			return a, err
		}
	}
	return nil, nil
}

// PublishedList gives the post that holds the newest valid list of a pinned group, or nil. kind
// is what a list council calls that list, such as "nodes" (UN-RFC 0020 section 4).
func (j *Judge) PublishedList(group, kind string, valid func(body string) bool) (*article.Article, error) {
	sources, err := j.listSources(j.store, group, kind)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if a, err := j.newestIn(j.store, source, valid); a != nil || err != nil {
			return a, err
		}
	}
	return nil, nil
}

// hierarchyList is a maintainer's newest list, or nil. It takes a transaction, since only
// there do a group's numbers count what is not yet synced.
func (j *Judge) hierarchyList(tx *store.Tx, of hierarchy.Delegation) (*hierarchy.List, error) {
	sources, err := j.listSources(tx, of.List, cmp.Or(of.Name, "root"))
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if list, err := j.hierarchyListIn(tx, source, of.Name); list != nil || err != nil {
			return list, err
		}
	}
	return nil, nil
}

func (j *Judge) hierarchyListIn(tx *store.Tx, source listSource, name string) (*hierarchy.List, error) {
	g, err := tx.Group(source.group)
	if err != nil {
		return nil, store.UnlessNotFound(err)
	}
	search := listSearch{name: name, manifest: g.Manifest, low: g.Low, high: g.High, count: g.Count}
	if source.council != nil {
		search.council = source.council.ID
	}
	found, known := j.lists.newest.Get(search)
	if known {
		return found, nil
	}
	if _, err := j.newestIn(tx, source, func(body string) bool {
		if list, err := hierarchy.Parse(body); err == nil && list.Name == name {
			found = list
		}
		return found != nil
	}); err != nil {
		return nil, err
	}
	j.lists.newest.Add(search, found)
	return found, nil
}

func (j *Judge) rootList(tx *store.Tx) (*hierarchy.List, error) {
	list, err := j.hierarchyList(tx, hierarchy.Delegation{List: j.lists.root})
	if list == nil {
		list = hierarchy.FirstRoot(j.lists.root)
	}
	return list, err
}
