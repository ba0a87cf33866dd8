package rules_test

import (
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/settings"
)

const book = commentsOpen + `,"view":"pages"`

func takesSites(s *settings.Settings) { s.Sites = settings.Accept }

// page takes the owner's next version of a page.
func (f *fixture) page(path string, replaces ...*article.Article) *article.Article {
	f.t.Helper()
	if f.pass(time.Hour); len(replaces) == 0 {
		return f.take(f.post("owner", "Page: "+path))
	}
	return f.take(f.post("owner", "Page: "+path, naming("Supersedes", replaces...)))
}

func TestRFC0035Section3_BookFields(t *testing.T) {
	f := newFixture(t, takesSites)
	f.manifests(accepted, book+`,"history":4,"max_pages":40`, book+`,"edit":"wiki","wiki_ripe":4`, book+`,"edit":"review","wiki_ripe":0`,
		`"history":"means nothing outside a site"`)
	f.manifests(article.Syntax, book+`,"history":4,"max_pages":41`, book+`,"history":0`, book+`,"history":5`, book+`,"wiki_ripe":5`,
		book+`,"edit":"all"`, `"type":"channel","view":"pages","edit":"wiki"`, `"view":"pages"`)
}

func TestRFC0035Section6_2_OffAsShipped(t *testing.T) {
	f := newFixture(t)
	site := f.want(article.Group, f.manifest("alt.book", book))
	takesSites(f.Settings)
	f.take(site)
}

func TestRFC0035Section10_2_Proposals(t *testing.T) {
	f := newFixture(t, takesSites)
	f.take(f.manifest("alt.book", book))
	base, post := f.page("faq"), f.take(f.post("owner"))
	proposal := f.take(f.post("reader", "Page-Proposal: faq", naming("References", base)))
	f.want(article.Permission, f.post("reader", "Page-Proposal: index", naming("References", base)))
	f.want(article.Permission, f.post("reader", "Page-Proposal: faq", naming("References", post)))
	f.want(article.Permission, f.post("reader", "Page: faq", naming("Supersedes", base)))
	f.pass(100 * day)
	f.serves(true, base)
	f.serves(false, proposal)
}

func TestRFC0035Section10_3_Conflicts(t *testing.T) {
	f := newFixture(t, takesSites)
	group := f.take(f.manifest("alt.book", book))
	base := f.page("a")
	var rivals []*article.Article // newest first
	for range 6 {
		rivals = slices.Insert(rivals, 0, f.page("a", base))
	}
	other := f.page("b")
	f.pass(100 * day)
	f.maintain()
	f.seedsANewNode(group, rivals[0], other, base, rivals[1], rivals[2], rivals[3], rivals[4])
	f.want(article.Date, articletest.Post(t, articletest.Key("owner"), f.group, base.Date, "older", "Page: a"))
	group = f.take(f.manifest("alt.book", book+`,"max_pages":2`)) // room for four versions
	f.state(group, rivals[0], other, base, rivals[1])
	resolved := f.page("a", rivals[0], rivals[1])
	f.state(group, resolved, other, rivals[0])
}

func TestRFC0035Section10_4_History(t *testing.T) {
	f := newFixture(t, takesSites)
	group := f.take(f.manifest("alt.book", book+`,"history":3`))
	var versions []*article.Article // newest first
	for range 5 {
		versions = slices.Insert(versions, 0, f.page("a", versions...))
	}
	f.pass(100 * day)
	f.maintain()
	f.serves(false, versions[4])
	f.seedsANewNode(append([]*article.Article{group}, versions[:4]...)...)
	removal := f.take(articletest.Post(t, articletest.Key("owner"), f.group, f.now(), "", "Page: a", "Page-Removed: yes", naming("Supersedes", versions...)))
	f.state(group, removal)
}

func TestRFC0035Section10_5_Wiki(t *testing.T) {
	f := newFixture(t, takesSites)
	key, chain := ripeKey(t)
	f.take(f.chain(key, chain))
	edit := func(body string, headers ...string) *article.Article {
		return articletest.Post(t, key, f.group, f.now(), body, append(headers, "Page: a", ripen.Header+": "+chain.End().String())...)
	}
	const wiki = book + `,"edit":"wiki"`
	f.take(f.manifest("alt.book", wiki))
	first := f.page("a")
	second := f.want(article.Ripening, edit("better", naming("Supersedes", first)))
	group := f.take(f.manifest("alt.book", wiki+`,"wiki_ripe":0`))
	f.want(article.Ripening, f.post("unripe", "Page: a"))
	f.want(article.Permission, edit("", "Page-Removed: yes"))
	f.take(second)
	f.state(group, second, first)
	for _, stricter := range []string{wiki, book, wiki + `,"wiki_ripe":0,"banned":[{"key":"` + key.Public().String() + `"}]`} {
		f.state(f.take(f.manifest("alt.book", stricter)), first)
	}
	f.want(article.Permission, edit("banned"))
	group = f.take(f.manifest("alt.book", wiki+`,"wiki_ripe":0`))
	f.pass(100 * day)
	f.maintain()
	f.state(group, second, first)
	old := f.take(articletest.Post(t, key, f.group, first.Date, "old", "Page: b", ripen.Header+": "+chain.End().String()))
	f.state(group, second, old, first)
}
