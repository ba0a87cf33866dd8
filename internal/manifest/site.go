package manifest

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/lazy"
	"unseenet-box/internal/ripen"
)

// Site is what a group shown as pages keeps, and who may edit it (UN-RFC 0035 section 3).
type Site struct {
	MaxPages int
	Home     string
	// History is how many earlier versions of a page are kept.
	History int

	wiki     bool
	wikiRipe ripen.Level
}

func (m *Manifest) readSite() error {
	if m.View != PagesView {
		return nil
	}
	const defaultPages, maxPages = 32, 100
	pages, ok := intWithin(m.Fields.Get("max_pages"), defaultPages, 1, maxPages)
	if !ok {
		return malformed(fmt.Sprintf("max_pages must be an integer from 1 to %d", maxPages))
	}
	m.MaxPages, m.Home, m.History = int(pages), "index", 1
	if home := m.Fields.Get("home"); home.Exists() {
		if m.Home, _ = home.Str(); !ValidPath(m.Home) {
			return malformed("home must be a page's path")
		}
	}
	if index := m.Fields.Get("index"); index.Exists() && !index.Is("yes") && !index.Is("no") {
		return malformed(`index must be "yes" or "no"`)
	}
	// One that an older node took in spite of these fields is a site and no more.
	if book, err := m.book(); err == nil {
		m.Site = book
	}
	return nil
}

func (m *Manifest) checkBook() (err error) {
	if m.View == PagesView {
		_, err = m.book()
	}
	return err
}

// book gives the site with the fields that books add.
func (m *Manifest) book() (Site, error) {
	const maxHistory, defaultRipe, maxVersions = 4, 2, 200
	site, edit := m.Site, m.Fields.Get("edit")
	history, historyOK := intWithin(m.Fields.Get("history"), 1, 1, maxHistory)
	level, levelOK := intWithin(m.Fields.Get("wiki_ripe"), defaultRipe, 0, int64(ripen.Top))
	site.History, site.wiki, site.wikiRipe = int(history), edit.Is("wiki"), ripen.Level(level)
	switch {
	case !historyOK || !levelOK:
		return site, malformed(fmt.Sprintf("history must be an integer from 1 to %d, and wiki_ripe from 0 to %d", maxHistory, ripen.Top))
	case (1+site.History)*site.MaxPages > maxVersions:
		return site, malformed(fmt.Sprintf("(1 + history) x max_pages must be at most %d", maxVersions))
	case edit.Exists() && !site.wiki && !edit.Is("review"):
		return site, malformed(`edit must be "review" or "wiki"`)
	case site.wiki && !m.Comments:
		return site, malformed(`a wiki needs comments "open"`)
	}
	return site, nil
}

// IsWiki tells whether others than a site's writers may edit it.
func (s Site) IsWiki() bool { return s.wiki }

// EditsWiki tells whether a key of some level may edit directly (UN-RFC 0035 section 10.5).
func (m *Manifest) EditsWiki(key keys.Public, level ripen.Level) bool {
	return m.wiki && level >= m.wikiRipe && !slices.Contains(m.Banned, key)
}

var pathSegment = lazy.Regexp(`^[a-z0-9_.-]+\n?$`) // the network overlooks a last line end

// ValidPath tells whether path can name a page (UN-RFC 0035 section 4.1).
func ValidPath(path string) bool {
	const maxSegments, maxSegment = 8, 64
	segments := strings.Split(path, "/")
	return len(segments) <= maxSegments && !slices.ContainsFunc(segments, func(s string) bool {
		return len(s) > maxSegment || s == "." || s == ".." || !pathSegment().MatchString(s)
	})
}
