package rules_test

import (
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
)

func TestCancel(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.other", ""))
	elsewhere := f.take(f.post("author"))
	group := f.take(f.manifest("alt.test", `"moderators":[`+keyOf("moderator")+`]`))
	posts := map[string]*article.Article{}
	for _, who := range []string{"author", "moderator", "owner"} {
		posts[who] = f.take(f.post("author"))
	}
	f.take(f.manifest("alt.test", `"moderators":[`+keyOf("moderator")+`],"banned":[{"key":`+keyOf("author")+`}]`))
	f.want(article.Permission, f.control("owner", "cancel", elsewhere))
	f.want(article.Permission, f.control("owner", "cancel", group))
	for who, post := range posts { // a banned author may still withdraw
		f.want(article.Permission, f.control("stranger", "cancel", post))
		f.serves(true, f.take(f.control(who, "cancel", post)))
		f.serves(false, post)
		f.want(article.Duplicate, post)
	}
}

func TestEarlyCancels(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	spared, cancelled := f.post("author"), f.post("author")
	f.take(f.control("stranger", "cancel", spared))
	for _, who := range []string{"stranger", "author", "another stranger"} {
		f.take(f.control(who, "cancel", cancelled))
	}
	f.pass(89 * day)
	f.maintain()
	f.Reopen(t)
	f.take(spared)
	f.want(article.Permission, cancelled)
	f.want(article.Duplicate, cancelled)
}

func TestEdit(t *testing.T) {
	f := newFixture(t)
	group, root := f.take(f.manifest("alt.test", "")), f.take(f.post("owner"))
	thread := naming("References", root)
	first := f.take(f.post("author", thread))
	replaces := naming("Supersedes", first)
	f.want(article.Permission, f.post("owner", replaces, thread))
	f.want(article.Permission, f.post("author", replaces))
	f.want(article.Permission, f.post("author", replaces, thread, "Message-Kind: chat"))
	f.want(article.Permission, f.post("owner", naming("Supersedes", group)))
	f.want(article.Syntax, f.post("author", naming("Supersedes", first, first), thread))
	f.serves(true, first)
	f.serves(true, f.take(f.post("author", replaces, thread)))
	f.serves(false, first)
}

func TestVersionsInAnyOrderLeaveTheLast(t *testing.T) {
	for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		f := newFixture(t)
		f.take(f.manifest("alt.test", `"reactions":"any"`))
		v := []*article.Article{f.post("author")}
		v = append(v, f.post("author", naming("Supersedes", v[0])))
		v = append(v, f.post("author", naming("Supersedes", v[1], v[0])))
		f.take(f.post("stranger", naming("Supersedes", v[0]))) // pending, and never valid
		for _, i := range order {
			f.Judge.Accept(t.Context(), f.from, v[i].Raw)
		}
		f.serves(false, v[0], v[1])
		f.serves(true, v[2])
		reaction := f.take(f.react("reader", "👍", v[0]))
		f.take(f.control("author", "cancel", v[2]))
		f.serves(false, reaction)
	}
}

func TestReactions(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"type":"moderated"`))
	post := f.take(f.post("owner"))
	f.want(article.Permission, f.react("reader", "👍", post))
	group := f.take(f.manifest("alt.test", `"type":"moderated","view":"feed"`))
	f.want(article.Permission, f.react("reader", "🦆", post))
	f.want(article.Syntax, f.react("reader", "+1", post))
	f.want(article.Permission, f.react("reader", "👍", group))
	first := f.take(f.react("reader", "❤️", post))
	f.want(article.Permission, f.react("other", "👍", first))
	f.want(article.Permission, f.react("reader", "👍", post))
	changed := f.take(f.react("reader", "👍", post, naming("Supersedes", first)))
	f.take(f.control("reader", "cancel", changed))
	f.pass(50 * day)
	last := f.take(f.react("reader", "😂", post))
	f.pass(41 * day)
	f.maintain()
	f.serves(false, first, changed, post, last)
}

func TestComments(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("news", `"type":"channel","comments":"open","comment_days":2,"reactions":"any"`))
	root := f.take(f.post("owner"))
	f.want(article.Permission, f.post("reader"))
	comment := f.take(f.post("reader", naming("References", root)))
	f.want(article.Permission, f.post("reader", naming("References", comment)))
	f.pass(2 * day)
	f.take(f.post("reader", naming("References", root, comment)))
	edited := f.take(f.post("owner", naming("Supersedes", root)))
	f.pass(10 * time.Minute)
	for _, version := range []*article.Article{root, edited} { // the edit does not open it again
		f.want(article.Permission, f.post("reader", naming("References", version)))
		f.want(article.Permission, f.react("reader", "👍", version))
	}
	f.take(f.post("owner", naming("References", root)))
}

func TestEarlyRepliesAreHeldForAnHour(t *testing.T) {
	for wait, taken := range map[time.Duration]bool{time.Hour: true, time.Hour + time.Second: false} {
		f := newFixture(t)
		f.take(f.manifest("news", `"type":"channel","comments":"open","reactions":"any"`))
		root := f.post("owner")
		comment := f.want(article.Later, f.post("reader", naming("References", root)))
		reaction := f.want(article.Later, f.react("other", "👍", comment))
		f.pass(wait)
		f.take(root)
		f.serves(taken, comment, reaction)
	}
}

func TestPrivatePostsCannotBeEdited(t *testing.T) {
	f := newFixture(t)
	f.take(f.inbox(day))
	letter := f.take(f.letter())
	f.want(article.Permission, articletest.Sign(t, articletest.Key("one time"), letter.With("Supersedes", letter.ID.String())))
}

func TestLongerWindowShowsNothingWithdrawn(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"retention_days":7`))
	cancelled, edited, untouched := f.take(f.post("author")), f.take(f.post("author")), f.take(f.post("author"))
	f.pass(7*day + time.Minute)
	f.Take(t, f.control("author", "cancel", cancelled), f.post("author", naming("Supersedes", edited)), f.manifest("alt.test", ""))
	f.serves(false, cancelled, edited)
	f.serves(true, untouched)
}

func TestStrangerDropsNoReactions(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", `"reactions":"any"`))
	unseen := f.post("author")
	f.take(f.post("author", naming("Supersedes", unseen)))
	reaction := f.take(f.react("reader", "👍", unseen))
	f.take(f.manifest("alt.other", ""))
	f.take(f.control("stranger", "cancel", f.take(f.post("stranger", naming("Supersedes", unseen)))))
	f.serves(true, reaction)
}
