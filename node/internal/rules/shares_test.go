package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func (f *fixture) share(who string, target *article.Article, headers ...string) *article.Article {
	return f.post(who, append([]string{naming("Share-Of", target), "Share-Group: " + target.Group}, headers...)...)
}

func (f *fixture) plainShare(who string, target *article.Article, headers ...string) *article.Article {
	address := "unseenet:" + target.Group + "?m=" + strings.Trim(target.ID.String(), "<>")
	return articletest.Post(f.t, articletest.Key(who), f.group, f.now(), address,
		append([]string{"Message-Kind: share", "Subject:", naming("Share-Of", target), "Share-Group: " + target.Group}, headers...)...)
}

func TestRFC0060Section4_1_Form(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"view":"feed","kinds":["chat"]`))
	target := f.post("author")
	plain := f.take(f.plainShare("sharer", target))
	f.take(f.share("sharer", target, "Message-Kind: chat"))
	f.want(article.Syntax, f.plainShare("sharer", target, "Subject: Look"))
	f.want(article.Syntax, f.share("sharer", target, "Message-Kind: chat", naming("References", plain)))
	f.want(article.Syntax, f.post("sharer", "Message-Kind: share", "Subject:"))
	f.take(f.post("reader", "Message-Kind: chat", naming("References", plain)))
}

func TestRFC0060Section4_2_Targets(t *testing.T) {
	f := newFixture(t)
	group := f.take(f.manifest("alt.test", `"view":"feed"`))
	post := f.take(f.post("author"))
	f.take(f.share("sharer", f.take(f.reply("reader", post))))
	f.want(article.Permission, f.share("sharer", group))
	f.want(article.Permission, f.share("sharer", f.take(f.react("reader", "👍", post))))
	f.want(article.Permission, f.share("sharer", post, "Share-Group: "+strings.Replace(f.group, "test", "other", 1)))
}

func TestRFC0060Section4_4_PleaseDoNotShare(t *testing.T) {
	f := newFixture(t)
	f.manifests(accepted, `"share_from":"no"`)
	f.take(f.manifest("alt.quiet", `"share_from":false`))
	quiet := f.take(f.post("author"))
	f.take(f.manifest("alt.test", `"share_from":true`))
	for _, target := range []*article.Article{quiet, f.take(f.post("author", "Sharing: no"))} {
		f.from.Peer = false
		share := f.want(article.Permission, f.share("sharer", target))
		f.from.Peer = true
		f.take(share)
	}
}

func TestRFC0060Section7_2_Limits(t *testing.T) {
	f := newFixture(t)
	f.manifests(accepted, `"share_into":1`)
	for fields, want := range map[string][2]article.Reason{ // with a comment, and without
		`"view":"feed"`:                    {accepted, accepted},
		`"view":"feed","share_into":false`: {article.Permission, article.Permission},
		`"view":"chat"`:                    {article.Permission, article.Permission},
		`"view":"chat","share_into":true`:  {accepted, accepted},
		`"view":"threads"`:                 {accepted, article.Permission},
		`"type":"open"`:                    {accepted, article.Permission},
		commentsOpen + `,"view":"feed"`:    {article.Permission, article.Permission},
	} {
		f.take(f.manifest(fmt.Sprint("alt.g", f.serial), fields))
		target := f.take(f.post("owner"))
		f.want(want[0], f.share("sharer", target))
		f.want(want[1], f.plainShare("sharer", target))
	}

	target := f.post("author")
	f.take(f.manifest("feed", `"type":"channel","view":"feed"`))
	f.take(f.plainShare("owner", target))
	var third *article.Article
	for _, name := range []string{"alt.a", "alt.b", "alt.b", "alt.c"} {
		f.take(f.manifest(name, ""))
		third = f.take(f.share("owner", target))
	}
	f.take(f.share("owner", target, naming("Supersedes", f.take(f.share("owner", target)))))
	f.take(f.manifest("alt.d", ""))
	f.want(article.Permission, f.share("owner", target))
	f.take(f.share("another", target))
	f.take(f.share("owner", third))
	f.take(f.manifest("feed", `"type":"channel","view":"feed","share_into":false`))
	f.take(f.share("owner", target))
}

func TestRFC0060Section12_NothingClosedIsShared(t *testing.T) {
	f := newFixture(t)
	f.take(f.inbox(day))
	held, unknown := f.take(f.letter()), f.letter()
	f.take(f.manifest("alt.test", ""))
	f.from.Peer = true
	f.want(article.Permission, f.share("sharer", held))
	f.take(f.share("sharer", unknown))
}
