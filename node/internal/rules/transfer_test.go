package rules_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

// handedOn is the manifest of the last of the heirs to the owner's group.
func (f *fixture) handedOn(fields string, heirs ...string) *article.Article {
	owners := []keys.Private{articletest.Key("owner")}
	for _, who := range heirs {
		owners = append(owners, articletest.Key(who))
	}
	a := articletest.Transferred(f.t, "alt.test", f.now(), fields, owners...)
	f.group = a.Group
	return a
}

func TestRFC0015Section6WhichManifestIsCurrent(t *testing.T) {
	f := newFixture(t)
	f.take(f.handedOn(`"serial":50`))
	f.want(article.Permission, f.handedOn(`"chain":[],"serial":51`, "heir"))
	f.want(article.Permission, f.handedOn(`"type":"channel"`, "heir"))
	heirs := f.take(f.handedOn(`"serial":2`, "heir"))
	f.state(heirs)

	comeback := f.want(article.Permission, f.handedOn(`"serial":99`))
	f.from.Peer = true
	f.take(comeback)
	f.state(heirs)
	f.state(f.take(f.handedOn(`"serial":3`, "rival"))) // section 10
	tied := []*article.Article{f.take(f.handedOn(`"serial":4`, "heir")), f.take(f.handedOn(`"serial":4`, "rival"))}
	if tied[1].ID.String() < tied[0].ID.String() {
		slices.Reverse(tied)
	}
	f.state(tied[0])
	last := f.take(f.handedOn(`"serial":1`, "heir", "next"))
	f.pass(3650 * day)
	f.maintain()
	f.Reopen(t)
	f.seedsANewNode(last)
}

func TestRFC0015Section7Powers(t *testing.T) {
	f := newFixture(t)
	approved := func(by string) *article.Article {
		a := f.post("author")
		approval := articletest.Key(by).Sign(keys.ForApproval, []byte(f.group+"\x00"+a.ID.String()))
		return f.adding(f.adding(a, "Approved-By", articletest.Key(by).Public().String()), "Approval", approval.String())
	}
	const moderated = `"type":"moderated"`
	f.take(f.handedOn(moderated))
	before, cancelled, onItsWay := f.take(approved("owner")), f.take(approved("owner")), approved("heir")
	f.Take(t, f.control("owner", "pin", before), f.control("owner", "cancel", cancelled), f.control("owner", "cancel", onItsWay))
	f.want(article.Permission, f.control("heir", "cancel", before))

	f.state(f.take(f.handedOn(moderated, "heir"))) // without the pin
	f.serves(true, before)
	f.serves(false, cancelled)
	f.take(onItsWay)
	for _, a := range []*article.Article{f.post("owner"), approved("owner"), f.control("owner", "cancel", before), f.control("owner", "pin", before)} {
		f.want(article.Permission, a)
	}
	f.Take(t, f.post("heir"), f.control("heir", "pin", onItsWay), f.control("heir", "cancel", before))
	f.serves(false, before)
	f.take(f.handedOn(moderated+`,"serial":3,"moderators":[`+keyOf("owner")+`]`, "heir"))
	f.take(approved("owner"))
}

func TestRFC0015Section7ClosedGroups(t *testing.T) {
	f := newFixture(t)
	f.Take(t, f.handedOn(`"type":"closed"`), f.keyUpdate("owner", 1, ""))
	f.want(article.Permission, f.keyUpdate("heir", 2, ""))
	f.Take(t, f.handedOn(`"type":"closed"`, "heir"), f.encrypted(1, 1))
	f.want(article.Permission, f.keyUpdate("owner", 2, ""))
	f.Take(t, f.keyUpdate("heir", 2, ""), f.encrypted(2, 2))
}

func TestRFC0015Section7Removal(t *testing.T) {
	f := newFixture(t)
	f.take(f.handedOn("", "heir", "next"))
	f.want(article.Permission, f.control("owner", "rmgroup", nil))
	f.want(article.Permission, f.control("heir", "rmgroup", nil))
	f.take(f.control("next", "rmgroup", nil))
	for _, heirs := range [][]string{{}, {"heir"}, {"heir", "rival"}, {"a", "b", "next"}} {
		f.want(article.Group, f.handedOn(`"serial":9`, heirs...))
	}
}

func TestAFormerOwnersTombstoneYieldsToTheChain(t *testing.T) {
	f := newFixture(t)
	heirs := f.handedOn("", "heir")
	removal := f.take(f.control("owner", "rmgroup", nil))
	f.want(article.Group, f.handedOn(`"serial":9`))
	link := articletest.Link(t, f.group, articletest.Key("thief"), articletest.Key("thief"), f.now(), `"from":`+keyOf("owner"))
	f.want(article.Permission, f.handedOn(`"chain":[`+string(link.Canonical())+`]`, "thief"))
	if f.Judge.Removed(f.group) != rules.ByOwner {
		t.Fatal("a forged chain lifted the tombstone")
	}
	f.state(f.take(heirs))
	f.serves(false, removal)
	if f.Reopen(t); f.Judge.Removed(f.group) != rules.NotRemoved {
		t.Error("the tombstone stays")
	}
}

func TestAnyTrustedOwnerBringsATransferredGroupIn(t *testing.T) {
	for who, want := range map[string]article.Reason{"owner": accepted, "heir": accepted, "stranger": article.Group} {
		f := newFixture(t, func(s *settings.Settings) {
			s.NewGroups, s.TrustedOwners = settings.Trusted, []keys.Public{articletest.Key(who).Public()}
		})
		f.want(want, f.handedOn("", "heir"))
	}
}

func TestATransferredGroupEndsTheSameInAnyOrder(t *testing.T) {
	for seed := range uint64(40) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		owners := []string{"owner", "first", "second", "third"}[:2+random.IntN(3)]
		var all []*article.Article
		var current *article.Article
		removed := false
		for i, who := range owners {
			f.pass(time.Hour)
			serial := 1 + random.IntN(9)
			all = append(all, f.handedOn(fmt.Sprint(`"serial":`, serial), owners[1:i+1]...))
			current = f.handedOn(fmt.Sprint(`"serial":`, serial+1), owners[1:i+1]...)
			if all, removed = append(all, current), random.IntN(2) == 0; removed {
				all = append(all, f.control(who, "rmgroup", nil))
			}
		}
		for _, i := range random.Perm(len(all)) {
			f.Judge.Accept(t.Context(), rules.Origin{Peer: true, Pulled: true}, all[i].Raw)
		}
		g, err := f.Store.Group(f.group)
		if removed != (f.Judge.Removed(f.group) == rules.ByOwner) || removed != (err != nil) || !removed && g.Manifest != current.ID {
			t.Errorf("seed %d: the last owner removed it: %v; the node has %+v (%v)", seed, removed, g, err)
		}
	}
}

// Only a node that saw them before the transfer has a former owner's keys, since their Date proves nothing.
func TestRFC0015Section7ANewNodeNeedsTheNewOwnersEpoch(t *testing.T) {
	f := newFixture(t)
	f.take(f.handedOn(`"type":"closed"`))
	formers := f.take(f.keyUpdate("owner", 1, ""))
	f.pass(day)
	heirs := f.take(f.handedOn(`"type":"closed"`, "heir"))
	fresh := f.twin()
	fresh.take(heirs)
	fresh.want(article.Permission, formers)
	fresh.want(article.Permission, f.take(f.encrypted(1, 1)))
	fresh.take(f.take(f.keyUpdate("heir", 2, "")))
	fresh.take(f.take(f.encrypted(2, 2)))
}

// A refusal that was not worked out again is the very same error.
func TestAChainIsCheckedAfterItsPostageAndOnce(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.MinPow = 40 })
	f.handedOn("")
	link := articletest.Link(t, f.group, articletest.Key("thief"), articletest.Key("thief"), f.now(), `"from":`+keyOf("owner"))
	forged := f.want(article.Postage, f.handedOn(`"chain":[`+string(link.Canonical())+`]`, "thief"))

	f = newFixture(t)
	verdicts := f.Judge.Accept(t.Context(), f.from, forged.Raw, forged.Raw)
	if article.ReasonOf(verdicts[0]) != article.Permission || !errors.Is(verdicts[1], verdicts[0]) {
		t.Errorf("the second offer was checked anew: %v", verdicts)
	}
	genuine := f.handedOn("", "heir")
	if trial := f.Judge.Try(t.Context(), f.from, genuine.Raw); trial.Verdict != nil {
		t.Fatal(trial.Verdict)
	}
	f.state(f.take(genuine))
	f.want(article.Permission, f.control("owner", "rmgroup", nil))
}
