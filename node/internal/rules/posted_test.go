package rules_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/rules"
)

func TestRFC0049Section3_2APostIsAtMostAnHourOld(t *testing.T) {
	f := newFixture(t)
	f.from = rules.Origin{Posted: true}
	f.take(f.manifest("alt.now", ""))
	inTime := f.post("ann")
	late := []*article.Article{f.post("ann"), f.control("ann", "cancel", inTime), f.manifest("alt.now", ""), f.control("owner", "rmgroup", nil)}
	f.pass(time.Hour)
	f.take(inTime)
	f.pass(time.Second)
	for _, a := range late {
		f.want(article.Date, a)
	}
	t.Run("section 3.4: the words on which a client dates it anew", func(t *testing.T) {
		if err := f.Judge.Accept(t.Context(), f.from, late[0].Raw)[0]; !strings.Contains(err.Error(), "in the past") {
			t.Error(err)
		}
	})
	t.Run("section 3.4: a repeat is a duplicate at any age", func(*testing.T) { f.want(article.Duplicate, inTime) })
	t.Run("section 3.3: peers are held to the window alone", func(*testing.T) {
		f.from = rules.Origin{Peer: true}
		for _, a := range late {
			f.take(a)
		}
	})
}

func TestRFC0049Section3_2AnApprovedPostIsHeldToTheWindow(t *testing.T) {
	f := newFixture(t)
	f.from = rules.Origin{Posted: true}
	f.take(f.manifest("alt.slow", `"type":"moderated","retention_days":30,"moderators":[`+keyOf("mod")+`]`))
	approved := func(a *article.Article, named, signer string) *article.Article {
		sig := articletest.Key(signer).Sign(keys.ForApproval, []byte(a.Group+"\x00"+a.ID.String()))
		return f.adding(f.adding(a, "Approved-By", articletest.Key(named).Public().String()), "Approval", sig.String())
	}
	first, second, owners := f.post("ann"), f.post("ann"), f.post("owner")
	f.pass(30 * day)
	f.take(approved(first, "mod", "mod"))
	// The owner needs no approval, so only the date can stop these.
	f.want(article.Date, f.adding(owners, "Approved-By", articletest.Key("mod").Public().String()))
	f.want(article.Date, approved(owners, "mod", "ann"))
	f.want(article.Date, approved(owners, "ann", "ann"))
	f.pass(time.Second)
	f.want(article.Date, approved(second, "mod", "mod"))
}

func TestRFC0049Sections4_2And8OriginDateCountsForNothing(t *testing.T) {
	f := newFixture(t)
	f.from = rules.Origin{Posted: true}
	f.take(f.manifest("alt.imported", ""))
	for _, origin := range []string{"2006-08-03T10:00:00Z", "2099-01-01T00:00:00Z", "last summer"} {
		f.serves(true, f.take(f.post("gateway", "Origin-Network: usenet", "Origin-Date: "+origin)))
	}
	waited := f.post("gateway", "Origin-Network: usenet", "Origin-Date: "+f.now().Add(2*time.Hour).Format(time.RFC3339))
	f.pass(2 * time.Hour)
	f.want(article.Date, waited)
}

func TestATrialLeavesNoTrace(t *testing.T) {
	f := newFixture(t)
	try := func(a *article.Article, want article.Reason, fit bool) {
		t.Helper()
		before := f.Store.Stats()
		if got := f.Judge.Try(t.Context(), rules.Origin{Posted: true}, a.Raw); article.ReasonOf(got.Verdict) != want || got.Fit != fit {
			t.Fatalf("got %+v, want %q and %v", got, want, fit)
		}
		if after := f.Store.Stats(); after.Articles != before.Articles || after.Groups != before.Groups {
			t.Fatalf("the store went from %+v to %+v", before, after)
		}
	}
	group := f.manifest("alt.tried", `"reactions":["👍"]`)
	try(group, accepted, true)
	f.take(group)
	post := f.post("ann")
	early := f.react("ben", "👍", post)
	try(early, article.Later, false)
	f.take(post)
	f.serves(false, early)
	cancel := f.control("ann", "cancel", post)
	try(cancel, accepted, true)
	try(f.control("owner", "rmgroup", nil), accepted, true)
	f.serves(true, post)
	try(post, article.Duplicate, true)
	f.take(cancel)
	try(post, article.Duplicate, false)
}
