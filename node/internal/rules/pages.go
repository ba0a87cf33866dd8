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
	if !ad.group.Writes(ad.Author) {
		return forbid("only the site's writers write pages")
	}
	page, err := parsePage(ad.Article)
	if err != nil {
		return err
	}
	if err := ad.checkReplaces(page, parsePage, "a new version names pages of its own path"); err != nil {
		return err
	}
	return ad.checkKeptBlobs(ad.blobs)
}

// keptByPages gives, by path, the current and the previous version of each page
// in force, and then the current removals (UN-RFC 0035 sections 5 and 6.1).
func keptByPages(view store.View, m *manifest.Manifest, extra ...version) (keptList, error) {
	if m.View != manifest.PagesView {
		return nil, nil
	}
	all, err := versionsUnder(view, pagesTag(m.Group), m.Writes, extra...)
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
	var kept keptList
	for _, page := range slices.SortedFunc(slices.Values(pages), byPath) {
		kept = append(kept, keptArticle{ID: page.ID})
		if i := slices.IndexFunc(all, func(v version) bool {
			return v.Subject == page.Subject && slices.Contains(page.Replaces, v.ID)
		}); i >= 0 {
			kept = append(kept, keptArticle{ID: all[i].ID})
		}
	}
	for _, removal := range slices.SortedFunc(slices.Values(removals), byPath) {
		kept = append(kept, keptArticle{ID: removal.ID, Lapses: true})
	}
	return kept[:min(len(kept), maxKept-m.MaxPins)], nil
}
