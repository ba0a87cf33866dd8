package rules_test

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// A new node that is given a group's state in order takes all of it, however old.
func (f *fixture) seedsANewNode(state ...*article.Article) {
	f.t.Helper()
	f.state(state...)
	fresh := newFixture(f.t, func(s *settings.Settings) { *s = *f.Settings })
	fresh.clock.Store(f.clock.Load())
	fresh.from, fresh.group = rules.Origin{Peer: true}, f.group
	for _, a := range state {
		fresh.take(a)
	}
	fresh.maintain()
	fresh.state(state...)
}

func TestPinsKeepTheirTargets(t *testing.T) {
	f := newFixture(t)
	group := f.take(f.manifest("alt.test", `"max_pins":2,"moderators":[`+keyOf("moderator")+`]`))
	var posts, pins []*article.Article
	for _, who := range []string{"owner", "owner", "moderator"} {
		f.pass(time.Hour)
		posts = append(posts, f.take(f.post("author")))
		pins = append(pins, f.take(f.control(who, "pin", posts[len(posts)-1])))
	}
	f.want(article.Permission, f.control("author", "pin", posts[0]))
	f.want(article.Permission, f.control("owner", "pin", group))
	f.want(article.Permission, f.control("owner", "unpin", posts[0], naming("Supersedes", pins[1])))
	f.pass(100 * day)
	f.maintain()
	f.serves(false, posts[0], pins[0])
	f.seedsANewNode(group, pins[2], pins[1], posts[2], posts[1])
	f.want(article.Date, articletest.Control(t, articletest.Key("owner"), f.group, pins[0].Date, "pin "+posts[0].ID.String(), "too old to count"))

	group = f.take(f.manifest("alt.test", "")) // without the moderator
	f.serves(false, posts[2], pins[2])
	unpin := f.take(f.control("owner", "unpin", posts[1], naming("Supersedes", pins[1])))
	f.state(group, unpin)
	f.serves(false, posts[1])
	f.pass(91 * day)
	f.state(group)
}

func TestPinFollowsEditsAndYieldsToCancels(t *testing.T) {
	f := newFixture(t)
	group, post := f.take(f.manifest("alt.test", "")), f.post("author")
	f.take(f.control("stranger", "cancel", post))
	pin := f.take(f.control("owner", "pin", post))
	f.take(post)
	f.state(group, pin, post)
	edited := f.take(f.post("author", naming("Supersedes", post)))
	f.pass(400 * day)
	f.maintain()
	group = f.take(f.manifest("alt.test", ""))
	f.seedsANewNode(group, pin, edited)
	f.take(f.control("author", "cancel", edited))
	f.state(group)
	f.pass(400 * day)
	f.maintain()
	for _, replayed := range []*article.Article{pin, post, edited} {
		f.want(article.Date, replayed)
	}
}

func TestPendingPinKeepsNothingInAnotherGroup(t *testing.T) {
	f := newFixture(t)
	other := f.take(f.manifest("alt.other", ""))
	post := f.post("author")
	f.take(f.manifest("alt.test", ""))
	f.take(f.control("owner", "pin", post))
	f.take(post)
	f.take(f.manifest("alt.test", `"max_pins":0`))
	f.take(f.manifest("alt.test", ""))
	f.pass(91 * day)
	f.serves(false, post)
	f.take(f.control("owner", "pin", post)) // past its window, and not yet removed
	f.serves(false, post)
	f.serves(true, other)
}

func TestSiteKeepsCurrentAndPreviousPages(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.Sites = settings.Accept })
	f.take(f.manifest("alt.test", ""))
	f.want(article.Permission, f.post("owner", "Page: index"))
	group := f.take(f.manifest("site", `"type":"channel","view":"pages","max_pages":2,"posters":[`+keyOf("writer")+`]`))
	page := func(who string, headers ...string) *article.Article {
		f.pass(time.Hour)
		return f.take(f.post(who, headers...))
	}
	home := page("owner", "Page: index")
	crowdedOut, first := page("owner", "Page: old"), page("owner", "Page: a/b")
	second := page("writer", "Page: a/b", naming("Supersedes", first))
	third := page("owner", "Page: a/b", naming("Supersedes", second, first))
	f.want(article.Permission, f.post("stranger", "Page: index"))
	f.want(article.Permission, f.post("owner", "Page: other", naming("Supersedes", third)))
	f.want(article.Syntax, f.post("owner", "Page: ../up"))
	f.serves(true, first, crowdedOut) // a replaced page is not withdrawn
	f.pass(100 * day)
	f.maintain()
	f.serves(false, first, crowdedOut)
	f.seedsANewNode(group, third, home, second)
	f.take(f.control("owner", "cancel", third))
	f.state(group, second, home)
	removal := f.take(articletest.Post(t, articletest.Key("owner"), f.group, f.now(), "", "Page: a/b", "Page-Removed: yes", naming("Supersedes", second)))
	f.state(group, home, removal)
	f.serves(false, second)
	f.take(articletest.Post(t, articletest.Key("owner"), f.group, home.Date, "", "Page: index", "Page-Removed: yes", naming("Supersedes", home)))
	f.state(group, removal)
}

func (f *fixture) keyUpdate(who string, epoch int, more string) *article.Article {
	body := fmt.Sprintf(`{%s"envelopes":{},"epoch":%d,"member_key":%s,"v":1}`, more, epoch, keyOf(fmt.Sprint("epoch ", epoch)))
	return articletest.Control(f.t, articletest.Key(who), f.group, f.now(), fmt.Sprint("key-update ", epoch), body)
}

func (f *fixture) encrypted(epoch, signedIn int) *article.Article {
	f.written++
	a := articletest.Sign(f.t, articletest.Key("member"),
		articletest.Draft(f.group, f.now(), fmt.Sprint(f.written), fmt.Sprint("Encrypted: xchacha20poly1305; epoch=", epoch)))
	return f.adding(a, "Member-Signature", articletest.Key(fmt.Sprint("epoch ", signedIn)).Sign(keys.ForMember, a.Canonical()).String())
}

func TestEpochs(t *testing.T) {
	f := newFixture(t)
	group := f.take(f.manifest("alt.closed", `"type":"closed"`))
	f.want(article.Permission, f.keyUpdate("member", 1, ""))
	f.want(article.Permission, f.encrypted(1, 1))
	first, second, third := f.keyUpdate("owner", 1, ""), f.keyUpdate("owner", 2, ""), f.keyUpdate("owner", 3, "")
	f.Take(t, first, f.encrypted(1, 1), third, second) // in one batch, and out of order
	f.want(article.Permission, f.encrypted(1, 1))
	f.want(article.Permission, f.encrypted(3, 2))
	f.Take(t, f.encrypted(2, 2), f.encrypted(3, 3))
	f.pass(100 * day)
	f.maintain()
	f.serves(false, first)
	f.seedsANewNode(group, second, third)
	fourth := f.take(f.keyUpdate("owner", 4, `"closes_previous":true,`))
	f.want(article.Permission, f.encrypted(3, 3))
	f.take(f.encrypted(4, 4))
	f.state(group, third, fourth)
}

func TestStrangersEditNeverTakesOverAPin(t *testing.T) {
	f := newFixture(t)
	group, post := f.take(f.manifest("alt.test", "")), f.post("author")
	strangers := func() {
		for i := range 8 { // some of these keys sort before the author's
			f.take(f.post(fmt.Sprint("stranger ", i), naming("Supersedes", post)))
		}
	}
	strangers()
	pin := f.take(f.control("owner", "pin", post))
	f.pass(100 * day)
	f.take(post)
	f.state(group, pin, post)
	edited := f.take(f.post("author", naming("Supersedes", post)))
	f.pass(100 * day)
	f.maintain()
	strangers()
	f.state(group, pin, edited)
}

func TestPinKeepsTheLaterOfTwoEditsInEitherOrder(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		f := newFixture(t)
		group, post := f.take(f.manifest("alt.test", "")), f.take(f.post("author"))
		pin := f.take(f.control("owner", "pin", post))
		var edits [2]*article.Article
		for i := range edits {
			f.pass(time.Hour)
			edits[i] = f.post("author", naming("Supersedes", post))
		}
		f.Take(t, edits[order[0]], edits[order[1]])
		f.state(group, pin, edits[1])
	}
}

func TestReplayedPinBringsNoCancelledPostBack(t *testing.T) {
	f := newFixture(t)
	f.take(f.manifest("alt.test", ""))
	post := f.take(f.post("author"))
	pin := f.take(f.control("owner", "pin", post))
	f.take(f.control("owner", "unpin", post, naming("Supersedes", pin)))
	f.take(f.control("author", "cancel", post))
	f.pass(400 * day)
	f.maintain()
	f.want(article.Date, pin)
	f.want(article.Date, post)
}

func TestPinsHeldHaveALimit(t *testing.T) {
	const limit = 1024
	f := newFixture(t)
	group, post := f.take(f.manifest("alt.test", `"max_pins":1`)), f.take(f.post("author"))
	var pins []*article.Article
	for i := range limit + 1 {
		pins = append(pins, f.control("owner", fmt.Sprintf("pin <%d>", i), nil))
	}
	f.pass(time.Hour)
	inForce := f.take(f.control("owner", "pin", post))
	// Filed without judging each, which is the very work that the limit bounds.
	if err := f.Store.Update(func(tx *store.Tx) (err error) {
		for i := 0; i < limit && err == nil; i++ {
			err = f.Judge.Restorer(tx).Article(pins[i], int64(10+i), f.now(), nil)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	f.take(pins[limit])
	f.serves(false, pins[:2]...)
	f.serves(true, pins[2:]...)
	f.state(group, inForce, post)
}
