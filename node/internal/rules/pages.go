package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// parsePage applies UN-RFC 0035 section 4.2.
func parsePage(a *article.Article) (version, error) {
	const maxTitle = 128
	removed := strings.EqualFold(a.Get("Page-Removed"), "yes")
	switch {
	case len(a.Control()) > 0 || !manifest.ValidPath(a.Get("Page")):
		return version{}, malformed("Page is a path of 1 to 8 segments of a-z 0-9 - _ and dots")
	case utf8.RuneCountInString(a.Get("Subject")) > maxTitle:
		return version{}, malformed(fmt.Sprintf("a page's title is at most %d characters", maxTitle))
	case a.Get("References") != "":
		return version{}, malformed("a page is not a reply")
	case a.MediaType() != "text/markdown" && a.MediaType() != "text/plain":
		return version{}, malformed("a page is Markdown or plain text")
	case removed && (keys.TrimSpace(a.Body) != "" || a.Get("Blobs") != ""):
		return version{}, malformed("a page's removal has no body and no Blobs")
	}
	return versionOf(a, a.Get("Page"), removed)
}

// checkPage applies UN-RFC 0035 sections 4.3 and 4.4.
func (ad *admission) checkPage() error {
	if ad.group.View != manifest.PagesView {
		return forbid("a page belongs in a site")
	}
	if !ad.group.Writes(ad.Author) && !ad.group.IsWiki() {
		return forbid("only the site's writers write pages")
	}
	page, err := parsePage(ad.Article)
	if err == nil && !ad.group.Writes(ad.Author) {
		err = ad.checkWikiEdit(page)
	}
	if err != nil {
		return err
	}
	if err := ad.checkReplaces(page, parsePage, "a new version names pages of its own path"); err != nil {
		return err
	}
	return ad.checkKeptBlobs(ad.blobs)
}

// keptByPages gives, each by path, the pages in force, their earlier versions and
// those in conflict, and the current removals (UN-RFC 0035 sections 5 and 6.1).
func keptByPages(view store.View, m *manifest.Manifest, extra ...version) (keptList, error) {
	if m.View != manifest.PagesView {
		return nil, nil
	}
	all, err := countingPages(view, m, extra...)
	if err != nil {
		return nil, err
	}
	var pages, removals []version
	for _, v := range currentOnes(all) {
		switch {
		case v.Undoes:
			removals = append(removals, v)
		case v.Subject == m.Home: // never the one to make way
			pages = slices.Insert(pages, 0, v)
		default:
			pages = append(pages, v)
		}
	}
	pages = pages[:min(len(pages), m.MaxPages)]
	byPath := func(a, b version) int { return strings.Compare(a.Subject, b.Subject) }
	slices.SortFunc(pages, byPath)
	kept := withVersions(pages, all, m)
	for _, removal := range slices.SortedFunc(slices.Values(removals), byPath) {
		kept = append(kept, keptArticle{ID: removal.ID, Lapses: true})
	}
	return kept[:min(len(kept), maxKept-m.MaxPins)], nil
}

// withVersions gives the pages, and then for each its earlier versions and those in conflict.
// Only the last can pass the site's limit, and of them the oldest go.
func withVersions(pages, all []version, m *manifest.Manifest) (kept keptList) {
	paths := map[string][]version{}
	for _, v := range all {
		paths[v.Subject] = append(paths[v.Subject], v)
	}
	room := (1+m.History)*m.MaxPages - len(pages)
	earlier := make([]keptList, len(pages))
	var conflicts []version
	for i, page := range pages {
		kept = append(kept, keptArticle{ID: page.ID})
		earlier[i] = earlierVersions(page, paths[page.Subject], m.History)
		room -= len(earlier[i])
		conflicts = append(conflicts, inConflict(page, paths[page.Subject])...)
	}
	slices.SortFunc(conflicts, newestFirst)
	for i, page := range pages {
		kept = append(kept, earlier[i]...)
		for _, v := range conflicts[:min(room, len(conflicts))] {
			if v.Subject == page.Subject {
				kept = append(kept, keptArticle{ID: v.ID})
			}
		}
	}
	return kept
}
