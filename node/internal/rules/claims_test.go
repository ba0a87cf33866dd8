package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// A node that joins after a post was edited never gets its first version.
func TestRFC0030Section4_1_StrangersEditLosesNoComment(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", commentsOpen+`,"reactions":"any"`))
	other, root := f.take(f.post("owner")), f.post("owner")
	for i := range 8 {
		f.take(f.react(fmt.Sprint("stranger ", i), "👍", other, naming("Supersedes", root)))
	}
	comment, like := f.want(article.Later, f.reply("reader", root)), f.want(article.Later, f.react("reader", "👍", root))
	f.take(f.post("owner", naming("Supersedes", root)))
	f.serves(true, comment, like)
	f.take(f.control("owner", "comments-close", root))
	f.want(article.Permission, f.reply("reader", root))
}

func TestRFC0030Section3_2_StrangersEditLosesNoClose(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	root := f.post("author")
	f.take(f.post("stranger", naming("Supersedes", root)))
	closing := f.want(article.Later, f.control("author", "comments-close", root))
	f.take(root)
	f.serves(true, closing)
	f.want(article.Permission, f.reply("reader", root))
}

func TestRFC0030Section4_PulledCloseWaitsForEarlierComments(t *testing.T) {
	source := rules.Origin{Peer: true, Name: "source", Pulled: true}

	t.Run("more than are held for an edited root", func(t *testing.T) {
		f := newFixture(t)
		f.take(f.manifest("alt.test", commentsOpen))
		root := f.post("owner")
		closing := f.control("owner", "comments-close", root) // its Date is the earliest
		f.pass(10 * time.Minute)
		var all []*article.Article
		for i := range 150 {
			body := fmt.Sprint(i, strings.Repeat("A long comment.\n", 1800))
			all = append(all, articletest.Post(t, articletest.Key("reader"), f.group, f.now(), body, naming("References", root)))
		}
		all = append(all, closing, f.post("owner", naming("Supersedes", root)))
		for range 2 { // as a pull does
			for _, a := range all {
				f.Judge.Accept(t.Context(), source, a.Raw)
			}
		}
		f.serves(true, all...)
		f.want(article.Permission, f.reply("reader", root))
	})

	underpaid := func(f *fixture, comment *article.Article) {
		usual := f.Settings.MinPow
		f.Settings.MinPow = comment.Paid() + 1
		f.want(article.Postage, comment)
		f.Settings.MinPow = usual
	}
	for name, end := range map[string]func(f *fixture, comment *article.Article){
		"until the comment has had its second try": underpaid,
		"for an hour":          func(f *fixture, _ *article.Article) { f.pass(time.Hour) },
		"from no other source": func(f *fixture, _ *article.Article) { f.from.Name = "other" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.take(f.manifest("alt.test", ""))
			root, other := f.take(f.post("author")), f.take(f.post("author"))
			comment := f.reply("reader", root)
			f.from = source
			underpaid(f, comment)
			f.take(f.control("owner", "comments-close", other))
			closing := f.want(article.Later, f.control("owner", "comments-close", root))
			end(f, comment)
			f.take(closing)
		})
	}
}

func TestImportedFormsThatAreNowRefusedAreServed(t *testing.T) {
	far := `"expires":"2040-01-01T00:00:00Z"`
	for name, fields := range map[string]string{
		"reports":    far,
		"labels":     `"type":"channel",` + far,
		"alt.tagged": `"tags":["Linux"],"languages":"en-US","labellers":7,"emoji":1`,
		"alt.book":   `"type":"channel","view":"pages","history":9,"edit":"all","wiki_ripe":"2"`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, func(s *settings.Settings) { s.Sites = settings.Accept })
			group := f.want(article.Syntax, f.manifest(name, fields))
			post := f.post("owner", "Tags: C++", "Comment-Days: soon", "Share-Of: that")
			m, err := manifest.Parse(group)
			if err != nil {
				t.Fatal(err)
			}
			for i, a := range []*article.Article{group, post} {
				if err := f.Store.Update(func(tx *store.Tx) error { return f.Judge.Restorer(tx).Article(a, int64(i+1), f.now(), m) }); err != nil {
					t.Fatal(err)
				}
				m = nil
			}
			f.Reopen(t)
			f.maintain()
			f.serves(true, group, post)
			f.take(f.reply("owner", post))
		})
	}
}
