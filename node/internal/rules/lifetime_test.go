package rules_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

const isState = `"type":"state","state":"sealed"`

func takesEveryKind(s *settings.Settings) { s.Sites, s.Avatars = settings.Accept, settings.Accept }

func (f *fixture) expiresIn(life time.Duration) string {
	return `,"expires":"` + manifest.FormatExpires(f.now().Add(life)) + `"`
}

// redone is a manifest with another body, signed by who.
func (f *fixture) redone(a *article.Article, who string, edit func(canon.Value) canon.Value) *article.Article {
	f.t.Helper()
	body, err := canon.Parse([]byte(a.Body))
	if err != nil {
		f.t.Fatal(err)
	}
	return articletest.Sign(f.t, articletest.Key(who), manifest.Draft(a.Group, edit(body), f.now()))
}

func TestRFC0029Sections2And3EachReservedNameAndNoOtherHasALifetime(t *testing.T) {
	const channel = `"type":"channel"`
	f := newFixture(t, takesEveryKind)
	endless := func(body canon.Value) canon.Value { return body.Without("expires") }
	key, chain := ripeKey(t)
	bound := []*article.Article{f.take(f.chain(key, chain[:1]))}
	for name, fields := range map[string]string{
		"inbox": `"type":"inbox"`, "names": channel, "profile": channel, "avatar": channel, "reports": channel,
		"feed": channel + `,"view":"feed"`, "site": channel + `,"view":"pages"`, "state": isState,
	} {
		f.want(article.Syntax, f.manifest(name, fields+f.expiresIn(730*day+time.Second)))
		longest := f.manifest(name, fields+f.expiresIn(730*day))
		f.want(article.Syntax, f.redone(longest, "owner", endless))
		bound = append(bound, f.take(longest))
	}
	ordinary := []*article.Article{f.take(f.manifest("inbox.team", `"type":"inbox"`)), f.take(f.manifest("feeds", channel+f.expiresIn(day)))}
	f.pass(730*day - time.Second)
	f.serves(true, bound...)
	f.pass(2 * time.Second)
	f.serves(false, bound...)
	f.serves(true, ordinary...)
}

func TestRFC0029Section2_1APersonalGroupIsAChannelWithItsView(t *testing.T) {
	f := newFixture(t, takesEveryKind)
	for name, view := range map[string]string{"feed": `"view":"feed"`, "site": `"view":"pages"`} {
		for _, fields := range []string{`"type":"open",` + view, `"type":"moderated",` + view, `"type":"channel"`, `"type":"channel","view":"chat"`} {
			f.want(article.Syntax, f.manifest(name, fields))
		}
		f.take(f.manifest(name, `"type":"channel","posters":[`+keyOf("phone")+`],`+view))
	}
}

func TestRFC0029Section2_1AFeedsPostsEndWithItsRetention(t *testing.T) {
	f := newFixture(t)
	feed := f.take(f.manifest("feed", `"type":"channel","view":"feed","retention_days":10`))
	plain, pinned := f.take(f.post("owner")), f.take(f.post("owner"))
	f.take(f.control("owner", "pin", pinned))
	f.pass(20 * day)
	f.maintain()
	f.serves(false, plain)
	f.serves(true, feed, pinned)
}

func TestRFC0029Section8NobodyElseTakesAGroupOver(t *testing.T) {
	f := newFixture(t)
	for _, first := range []*article.Article{f.take(f.inbox(day)), f.take(f.manifest("state", isState+f.expiresIn(day)))} {
		for _, after := range []time.Duration{2 * time.Hour, 2 * day, 40 * day} {
			f.pass(after)
			f.maintain()
			for _, owner := range []string{"owner", "thief"} {
				stolen := f.redone(first, "thief", func(body canon.Value) canon.Value {
					return body.With("owner", canon.String(articletest.Key(owner).Public().String())).With("serial", canon.Int(99)).
						With("expires", canon.String(manifest.FormatExpires(f.now().Add(day))))
				})
				if err := f.Judge.Accept(t.Context(), f.from, stolen.Raw)[0]; article.ReasonOf(err) == accepted {
					t.Fatalf("%s, naming %s as its owner: %v", first.Group, owner, err)
				}
			}
		}
	}
}

func TestRFC0029Section11AReplayEndsWithItsOwnExpiry(t *testing.T) {
	f := newFixture(t)
	f.asPeer()
	brief, old := f.inbox(day), f.inbox(700*day)
	f.pass(2 * day)
	f.want(article.Group, brief)
	renewal := f.take(f.inbox(700 * day))
	f.take(old)
	f.state(renewal)
}

func TestRFC0044Section5AStatesManifestTakes24KiB(t *testing.T) {
	f := newFixture(t)
	sized := func(octets int) *article.Article {
		padded := func(n int) *article.Article { return f.manifest("state", isState+`,"x":"`+strings.Repeat("x", n)+`"`) }
		return padded(octets - len(padded(0).Raw))
	}
	const slack = 32 // the length of a stamp varies
	f.want(article.Size, sized(24<<10+slack))
	f.take(sized(24<<10 - slack))
}

func TestRFC0044Section7_1AShortLifetimeLiftsNoLimit(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("state", isState+f.expiresIn(time.Minute)))
	f.pass(50 * time.Minute)
	f.want(article.TooSoon, f.manifest("state", isState))
	f.pass(10 * time.Minute)
	f.state(f.take(f.manifest("state", isState)))
}
