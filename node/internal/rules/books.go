package rules

import (
	"fmt"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/store"
)

// checkWikiEdit judges a page by somebody who is not one of the site's writers (UN-RFC 0035 section 10.5).
func (ad *admission) checkWikiEdit(page version) error {
	if !ad.group.EditsWiki(ad.Author, ripen.Top) {
		return forbid("banned from this group")
	}
	if page.Undoes {
		return forbid("only the site's writers remove pages")
	}
	level, err := ad.level(true, false)
	if err == nil && !ad.group.EditsWiki(ad.Author, level) {
		return unripe(fmt.Sprintf("this wiki's wiki_ripe is above the key's level, %s; propose the change, or let the key ripen", level))
	}
	return err
}

// editorTags note the level that a page's author has shown, since wiki_ripe and the author's role can change.
func (ad *admission) editorTags() ([]store.Tag, error) {
	level, err := ad.level(false, false)
	if err != nil || level == ripen.Unripe {
		return nil, err
	}
	return []store.Tag{{Name: editorsTag(ad.Group), Value: encode(int64(level))}}, nil
}

// countingPages gives the versions that count, newest first (UN-RFC 0035 section 5.1).
// The extra ones have yet to show their level, and get the benefit of the doubt.
func countingPages(view store.View, m *manifest.Manifest, extra ...version) ([]version, error) {
	if !m.IsWiki() {
		return versionsUnder(view, pagesTag(m.Group), m.Writes, extra...)
	}
	editors, err := view.Tagged(editorsTag(m.Group))
	if err != nil {
		return nil, err
	}
	levels := map[article.ID]int64{}
	for _, t := range editors {
		if levels[t.ID], err = decode[int64](t.Value); err != nil {
			return nil, err
		}
	}
	for _, v := range extra {
		levels[v.ID] = int64(ripen.Top)
	}
	all, err := versionsUnder(view, pagesTag(m.Group), func(keys.Public) bool { return true }, extra...)
	return slices.DeleteFunc(all, func(v version) bool {
		level, shown := levels[v.ID]
		return !m.Writes(v.Author) && (v.Undoes || !shown || !m.EditsWiki(v.Author, ripen.Level(level)))
	}), err
}

// earlierVersions gives the versions that are kept behind a page: the newest that it
// names, and then others in the order in which it does (UN-RFC 0035 sections 5.1 and 10.4).
func earlierVersions(page version, ofPath []version, history int) (kept keptList) {
	newest := slices.IndexFunc(ofPath, func(v version) bool { return slices.Contains(page.Replaces, v.ID) })
	if newest < 0 {
		return nil
	}
	kept = keptList{{ID: ofPath[newest].ID}}
	for _, id := range page.Replaces {
		if len(kept) < history && id != kept[0].ID && slices.ContainsFunc(ofPath, func(v version) bool { return v.ID == id }) {
			kept = append(kept, keptArticle{ID: id})
		}
	}
	return kept
}

// inConflict gives the newest of a path's versions that nothing replaces, but for the current one (UN-RFC 0035 section 10.3).
func inConflict(page version, ofPath []version) (conflicts []version) {
	const maxConflicts = 4
	settled := map[article.ID]bool{page.ID: true}
	for _, v := range ofPath {
		for _, id := range v.Replaces {
			settled[id] = true
		}
	}
	for _, v := range ofPath {
		if !settled[v.ID] && len(conflicts) < maxConflicts {
			conflicts = append(conflicts, v)
		}
	}
	return conflicts
}

// checkProposal applies UN-RFC 0035 section 10.2. In all else a proposal is a comment.
func (ad *admission) checkProposal() error {
	path, proposes := ad.Lookup("Page-Proposal")
	if !proposes || ad.group.View != manifest.PagesView || len(ad.References()) == 0 {
		return nil
	}
	id, _ := article.ParseID(ad.References()[0])
	base, err := held(ad.tx, id)
	if base != nil && (!base.Has("Page") || base.Get("Page") != path) {
		return forbid("Page-Proposal is not the path of the page that References names")
	}
	return err
}
