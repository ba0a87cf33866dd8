package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
)

func TestRFC0048Section3_Form(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.other", ""))
	elsewhere := f.take(f.post("author"))
	group := f.take(f.manifest("alt.test", `"reactions":"any"`))
	post := f.take(f.post("author"))
	for _, symbol := range []string{"", "yes", "👍👍", ":+1:", ":marsvin:"} { // nor a group's own emoji (UN-RFC 0056 section 6.4)
		f.want(article.Syntax, f.react("reader", symbol, post))
	}
	headers := []string{"Message-Kind: reaction", "Reaction: 👍", naming("References", post)}
	f.want(article.Syntax, articletest.Post(t, articletest.Key("reader"), f.group, f.now(), "👍", append(headers, "Subject: Good")...))
	f.want(article.Syntax, articletest.Post(t, articletest.Key("reader"), f.group, f.now(), "👎", append(headers, "Subject:")...))
	f.want(article.Syntax, f.react("reader", "👍", post, "Content-Type: text/markdown"))
	for _, target := range []*article.Article{elsewhere, group, f.take(f.react("other", "👍🏽", post))} {
		f.want(article.Permission, f.react("reader", "👍", target))
	}
}

func TestRFC0048Section4_Sets(t *testing.T) {
	f := newFixture(t)
	twelve := `"reactions":["` + strings.Join(strings.Split("🐀🐁🐂🐃🐄🐅🐆🐇🐈🐉🐊🐋", ""), `","`) + `"`
	f.manifests(accepted, twelve+"]", `"reactions":[]`, `"type":"inbox","reactions":7`)
	f.manifests(article.Syntax, twelve+`,"🐌"]`, `"reactions":["❤","❤️"]`, `"reactions":"all"`, `"reactions":[":marsvin:"]`, `"view":"data","reactions":[]`)
	for fields, want := range map[string]article.Reason{
		`"view":"feed"`: accepted, `"view":"chat"`: accepted, `"view":"threads"`: article.Permission, `"view":"data"`: article.Permission,
		`"reactions":["❤"]`: accepted, `"view":"feed","reactions":["🐀"]`: article.Permission,
	} {
		f.take(f.manifest(fmt.Sprint("alt.g", f.serial), fields))
		f.want(want, f.react("reader", "❤️", f.take(f.post("owner"))))
	}
}

func TestRFC0048Section4_4_OnlyTheGroupsDeadlineCloses(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"view":"feed","comment_days":2`))
	root := f.take(f.post("author", "Comment-Days: 0"))
	f.take(f.control("owner", "comments-close", root))
	f.pass(2 * day)
	f.take(f.react("reader", "👍", root))
	f.pass(article.MaxAhead)
	f.want(article.Permission, f.react("late", "👍", root))
}

func TestRFC0048Section6_1_Accepting(t *testing.T) {
	f := newFixture(t)
	for _, kind := range []string{"channel", "moderated"} {
		f.take(f.manifest("alt."+kind, `"view":"feed","type":"`+kind+`","banned":[{"key":`+keyOf("banned")+`}]`))
		post := f.post("owner")
		early := f.want(article.Later, f.react("reader", "👍", post))
		f.take(post)
		f.serves(true, early)
		f.want(article.Permission, f.react("banned", "👍", post))
	}
	f.take(f.manifest("alt.closed", `"type":"closed","reactions":[]`))
	f.take(f.keyUpdate("owner", 1, ""))
	a := articletest.Sign(t, articletest.Key("member"), articletest.Draft(f.group, f.now(), "AAAA",
		"Encrypted: xchacha20poly1305; epoch=1", "Message-Kind: reaction", "Reaction: none"))
	f.take(f.adding(a, "Member-Signature", articletest.Key("epoch 1").Sign(keys.ForMember, a.Canonical()).String()))
}

func TestRFC0048Section9_OneForEachOutsideAuthor(t *testing.T) {
	f := newFixture(t)
	fields := `"view":"feed","moderators":[` + keyOf("gateway") + `]`
	f.take(f.manifest("alt.test", fields+`,"gateway":{"network":"matrix"}`))
	post := f.take(f.post("author"))
	imported := func(who, symbol, from string, headers ...string) *article.Article {
		return f.react(who, symbol, post, append(headers, "Origin-Network: matrix", "Origin-From: "+from)...)
	}
	first, second := f.take(imported("gateway", "👍", "@a:example.org")), f.take(imported("gateway", "👍", "@b:example.org"))
	f.take(f.react("gateway", "👍", post, "Origin-Network: nostr", "Origin-From: @a:example.org"))
	f.want(article.Permission, imported("gateway", "😂", "@b:example.org"))
	f.want(article.Permission, imported("gateway", "😂", "@b:example.org", naming("Supersedes", first)))
	f.take(imported("gateway", "😂", "@b:example.org", naming("Supersedes", second)))
	f.serves(false, second)
	f.serves(true, first)
	f.take(f.react("gateway", "👍", post))
	f.want(article.Permission, f.react("gateway", "😂", post, "Origin-Network: matrix"))
	f.take(imported("stranger", "👍", "@a:example.org"))
	f.want(article.Permission, imported("stranger", "👍", "@b:example.org"))
	f.take(f.manifest("alt.test", fields))
	f.want(article.Permission, imported("gateway", "👍", "@c:example.org"))
}
