package rules_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
)

const commentsOpen = `"type":"channel","comments":"open"`

func (f *fixture) reply(who string, root *article.Article) *article.Article {
	return f.post(who, naming("References", root))
}

// manifests offers the first manifest of a new group for each set of fields.
func (f *fixture) manifests(reason article.Reason, fields ...string) {
	f.t.Helper()
	for _, some := range fields {
		f.want(reason, f.manifest(fmt.Sprint("alt.g", f.serial), some))
	}
}

func TestRFC0030Section3_ManifestFields(t *testing.T) {
	f := newFixture(t)
	f.manifests(accepted, commentsOpen, `"type":"channel","comments":"none"`, `"type":"channel","comment_days":1`,
		`"comment_days":7`, `"type":"moderated","comment_days":7`, `"type":"closed","comment_days":7`)
	f.manifests(article.Syntax, `"comments":"open"`, `"type":"channel","comments":"yes"`, `"comment_days":0`, `"comment_days":"7"`,
		`"comment_days":1.5`, `"type":"inbox","comment_days":7`, `"local":true,"comment_days":7`, `"type":"channel","local":true,"comment_days":7`)
}

func TestRFC0030Section3_1_OwnDeadline(t *testing.T) {
	f := newFixture(t)
	for i, fields := range []string{commentsOpen, `"type":"open"`} {
		name := fmt.Sprint("alt.test", i)
		f.take(f.manifest(name, fields+`,"comment_days":10`))
		for _, days := range []string{"-1", "1.5", "soon", ""} {
			f.want(article.Syntax, f.post("owner", "Comment-Days: "+days))
		}
		for _, days := range []string{"11", "011", strings.Repeat("9", 30)} {
			f.want(article.Permission, f.post("owner", "Comment-Days: "+days))
		}
		f.take(f.post("owner", "Comment-Days: 007"))
		f.want(article.Permission, f.reply("reader", f.take(f.post("owner", "Comment-Days: 0"))))
		short, long := f.take(f.post("owner", "Comment-Days: 2")), f.take(f.post("owner", "Comment-Days: 10"))
		f.take(f.post("reader", naming("References", short), "Comment-Days: ignored in a reply"))
		f.pass(2 * day)
		f.take(f.reply("reader", short))
		f.pass(article.MaxAhead)
		f.take(f.manifest(name, fields+`,"comment_days":30`))
		f.want(article.Permission, f.reply("reader", short))
		f.take(f.reply("reader", long))
		f.take(f.manifest(name, fields+`,"comment_days":1`))
		f.want(article.Permission, f.reply("reader", long))
	}
	for i, fields := range []string{`"type":"channel","comment_days":1`, `"local":true`} {
		f.take(f.manifest(fmt.Sprint("alt.ignored", i), fields))
		f.take(f.post("owner", "Comment-Days: soon"))
		f.take(f.post("owner", "Comment-Days: 2"))
		f.take(f.reply("owner", f.take(f.post("owner", "Comment-Days: 0"))))
	}
}

func TestRFC0030Section3_1_EditsOnlyShorten(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	root := f.take(f.post("author"))
	first := f.take(f.post("author", naming("Supersedes", root), "Comment-Days: 5"))
	f.pass(day)
	f.want(article.Permission, f.post("author", naming("Supersedes", first, root), "Comment-Days: 6"))
	f.want(article.Permission, f.post("author", naming("Supersedes", root), "Comment-Days: 6")) // as from another device
	second := f.take(f.post("author", naming("Supersedes", first, root), "Comment-Days: 5"))
	third := f.take(f.post("author", naming("Supersedes", second), "Comment-Days: 2"))
	silent := f.take(f.post("author", naming("Supersedes", third, root)))
	f.want(article.Permission, f.post("author", naming("Supersedes", silent), "Comment-Days: 3"))
	f.take(f.post("stranger", naming("Supersedes", third), "Comment-Days: 0"))
	f.Reopen(t)
	f.pass(day)
	f.take(f.reply("reader", third))
	f.pass(time.Hour)
	f.want(article.Permission, f.reply("reader", third))
	f.want(article.Permission, f.reply("reader", silent))
	f.want(article.Permission, f.reply("reader", root))
}

func TestRFC0030Section3_2_ValidMarkers(t *testing.T) {
	f := newFixture(t)
	marker := func(who string, root *article.Article, note string, headers ...string) *article.Article {
		return articletest.Control(t, articletest.Key(who), f.group, f.now(), "comments-close "+root.ID.String(), note, headers...)
	}
	f.take(f.manifest("alt.other", ""))
	elsewhere := f.take(f.post("owner"))
	group := f.take(f.manifest("alt.test", `"moderators":[`+keyOf("moderator")+`]`))
	root, other := f.take(f.post("author")), f.take(f.post("author"))
	for _, target := range []*article.Article{elsewhere, group, f.take(f.reply("owner", root))} {
		f.want(article.Permission, marker("owner", target, ""))
	}
	f.want(article.Permission, marker("stranger", root, ""))
	f.want(article.Syntax, f.control("owner", "comments-close that", nil))
	f.want(article.Syntax, marker("owner", root, "", "Encrypted: sealedbox"))
	f.want(article.Syntax, marker("owner", root, strings.Repeat("å", 257)))
	closing := f.take(marker("owner", root, strings.Repeat("å", 256)))
	f.Take(t, marker("moderator", root, ""), marker("author", root, ""))
	f.want(article.Permission, marker("owner", other, "", naming("Supersedes", closing)))
	f.want(article.Permission, marker("owner", root, "", naming("Supersedes", f.take(f.control("owner", "pin", root)))))
	f.want(article.Permission, f.control("owner", "cancel", closing))

	f.take(f.manifest("alt.local", `"local":true`))
	f.want(article.Permission, marker("owner", f.take(f.post("owner")), ""))
	f.take(f.inbox(day))
	f.want(article.Permission, marker("owner", f.take(f.letter()), ""))
}

func TestRFC0030Section3_2_TwoChains(t *testing.T) {
	f := newFixture(t)
	fields := `"reactions":"any","moderators":[` + keyOf("moderator") + `]`
	f.take(f.manifest("alt.test", fields))
	root := f.take(f.post("author"))
	mark := func(who, verb string, want article.Reason, before ...*article.Article) *article.Article {
		t.Helper()
		var headers []string
		if len(before) > 0 {
			headers = append(headers, naming("Supersedes", before...))
		}
		marker := f.take(f.control(who, "comments-"+verb, root, headers...))
		f.want(want, f.reply("reader", root))
		return marker
	}
	own := mark("author", "close", article.Permission)
	opened := mark("owner", "open", article.Permission)
	own = mark("author", "open", accepted, own)
	closed := mark("moderator", "close", article.Permission, opened)
	mark("author", "open", article.Permission, own, closed)
	f.take(f.react("reader", "👍", root))
	f.take(f.post("reader"))
	f.want(article.Permission, f.reply("reader", f.take(f.post("author", naming("Supersedes", root)))))
	f.want(article.Permission, f.reply("reader", root))
	f.take(f.manifest("alt.test", ""))
	f.take(f.reply("reader", root)) // a former moderator's close no longer counts
	f.take(f.manifest("alt.test", fields))
	mark("owner", "open", accepted, closed)

	root = f.take(f.post("author", "Comment-Days: 0"))
	mark("owner", "open", article.Permission)
}

func TestRFC0030Section4_CommentsInAChannel(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", commentsOpen))
	root := f.take(f.post("owner"))
	early := f.take(f.reply("reader", root))
	closing := f.take(f.control("owner", "comments-close", root))
	late := f.want(article.Permission, f.reply("reader", root))
	f.take(f.reply("owner", root))
	f.serves(true, early)
	f.take(f.control("owner", "comments-open", root, naming("Supersedes", closing)))
	f.take(late)
}

func TestRFC0030Section4_1_MarkerBeforeItsThread(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", commentsOpen))
	root := f.post("owner")
	comment := f.reply("reader", root)
	f.pass(30 * time.Minute)
	closing, forged := f.control("owner", "comments-close", root), f.control("stranger", "comments-close", root)
	for _, a := range []*article.Article{forged, closing, comment} {
		f.want(article.Later, a)
	}
	f.take(root)
	f.serves(true, comment, closing)
	f.serves(false, forged)
	f.want(article.Permission, f.reply("reader", root))
}

func TestRFC0030Section4_2_RepliesInOtherGroups(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.open", `"comment_days":1,"retention_days":3`))
	root, absent := f.take(f.post("author")), f.post("author", "Comment-Days: 0")
	f.take(f.reply("reader", absent))
	f.take(f.post("stranger", naming("Supersedes", absent), "Comment-Days: 0"))
	f.take(f.control("stranger", "comments-close", absent))
	f.take(f.reply("reader", absent))
	f.want(article.Permission, f.reply("reader", f.take(absent)))
	f.pass(2 * day)
	f.want(article.Permission, f.reply("owner", root))
	f.pass(2 * day)
	f.take(f.reply("reader", root)) // the root has expired

	f.take(f.manifest("alt.moderated", `"type":"moderated"`))
	root = f.take(f.post("owner"))
	approved := func(a *article.Article) *article.Article {
		owner := articletest.Key("owner")
		a = f.adding(a, "Approved-By", owner.Public().String())
		return f.adding(a, "Approval", owner.Sign(keys.ForApproval, []byte(a.Group+"\x00"+a.ID.String())).String())
	}
	f.take(approved(f.reply("reader", root)))
	f.take(f.control("owner", "comments-close", root))
	f.want(article.Permission, approved(f.reply("reader", root)))

	f.take(f.manifest("alt.closed", `"type":"closed"`))
	f.take(f.keyUpdate("owner", 1, ""))
	secret := func(headers ...string) *article.Article {
		f.written++
		draft := articletest.Draft(f.group, f.now(), fmt.Sprint(f.written), append(headers, "Encrypted: xchacha20poly1305; epoch=1")...)
		a := articletest.Sign(t, articletest.Key("member"), draft)
		return f.adding(a, "Member-Signature", articletest.Key("epoch 1").Sign(keys.ForMember, a.Canonical()).String())
	}
	f.want(article.Permission, secret(naming("References", f.take(secret("Comment-Days: 0")))))
	root = f.take(secret())
	f.take(secret(naming("References", root)))
	f.want(article.Syntax, articletest.Control(t, articletest.Key("member"), f.group, f.now(), "comments-close "+root.ID.String(), "a note"))
	f.take(f.control("member", "comments-close", root))
	f.want(article.Permission, secret(naming("References", root)))
}

func TestMarkersAgreeInAnyOrder(t *testing.T) {
	outcomes := map[article.Reason]int{}
	for seed := range uint64(12) {
		random, writer, reader := rand.New(rand.NewPCG(seed, 0)), newFixture(t), newFixture(t)
		group := writer.take(writer.manifest("alt.test", `"moderators":[`+keyOf("moderator")+`]`))
		root := writer.post("author")
		all := []*article.Article{root, writer.post("author", naming("Supersedes", root))}
		for range 6 {
			writer.pass(time.Duration(random.IntN(2)) * 10 * time.Minute)
			var headers []string
			if len(all) > 2 && random.IntN(2) == 0 {
				headers = append(headers, naming("Supersedes", all[len(all)-1]))
			}
			who, verb := []string{"author", "owner", "moderator"}[random.IntN(3)], []string{"close", "open", "open"}[random.IntN(3)]
			all = append(all, writer.control(who, "comments-"+verb, root, headers...))
		}
		writer.Take(t, all...)
		reader.clock.Store(writer.clock.Load())
		reader.take(group)
		for _, i := range random.Perm(len(all)) {
			reader.Judge.Accept(t.Context(), rules.Origin{Peer: true, Pulled: true}, all[i].Raw)
		}
		reader.serves(true, all[1:]...)
		reply := writer.reply("reader", root)
		verdict := article.ReasonOf(writer.Judge.Accept(t.Context(), writer.from, reply.Raw)[0])
		reader.want(verdict, reply)
		outcomes[verdict]++
	}
	if outcomes[accepted] == 0 || outcomes[article.Permission] == 0 {
		t.Fatalf("the seeds should leave threads both open and closed: %v", outcomes)
	}
}

func TestAuthorsMarkersPushNoOthersOut(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	root := f.take(f.post("author"))
	closing := f.take(f.control("owner", "comments-close", root))
	flood := []*article.Article{f.control("author", "comments-close", root)}
	for range 64 {
		flood = append(flood, f.control("author", "comments-open", root, naming("Supersedes", flood[len(flood)-1])))
	}
	f.Take(t, flood...)
	f.serves(false, flood[0])
	f.serves(true, flood[1:]...)
	f.want(article.Permission, f.reply("reader", root))
	f.take(f.control("owner", "comments-open", root, naming("Supersedes", closing)))
	f.take(f.reply("reader", root))
}

// BenchmarkReplies sets what the rules of threads cost a reply beside a post that starts a thread.
func BenchmarkReplies(b *testing.B) {
	const batch = 64
	now, author := time.Now(), articletest.Key("author")
	group := articletest.Manifest(b, author, "alt.test", now, "")
	free, timed := articletest.Post(b, author, group.Group, now, "free"), articletest.Post(b, author, group.Group, now, "timed", "Comment-Days: 5")
	for _, kind := range [][2]string{{"roots", "X-Thread: none"}, {"replies", naming("References", free)}, {"with a deadline", naming("References", timed)}} {
		var raws [][]byte
		for i := range 32 * batch {
			raws = append(raws, articletest.Post(b, author, group.Group, now, fmt.Sprint(i, strings.Repeat(" text", 240)), kind[1]).Raw)
		}
		b.Run(kind[0], func(b *testing.B) {
			var n *nodetest.Node
			for i := 0; i < b.N; i += batch {
				if i%len(raws) == 0 {
					b.StopTimer()
					n = nodetest.New(b, nodetest.Cheap(), time.Now)
					n.Take(b, group, free, timed)
					b.StartTimer()
				}
				if err := n.Judge.Accept(b.Context(), rules.Origin{Peer: true, Pulled: true}, raws[i%len(raws):][:batch]...)[0]; err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
