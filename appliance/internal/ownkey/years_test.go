package ownkey

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/ripen"
)

// publishShortChain gives a second key a ripe@, at a node that takes unripe keys.
func publishShortChain(t *testing.T, n *farNode, key keys.Private) {
	p := must(ripen.NewProver(t.Context(), key.Public(), nil, 300))
	for !p.Finished() && p.Step(t.Context()) == nil {
	}
	body := keybound.FirstRipeBody(key.Public()).With("ripening", ripen.Chain{must(p.Segment(t.Context()))}.Value()).
		With("serial", canon.Int(1)).With("expires", canon.String(manifest.FormatExpires(trueTime().Add(729*day))))
	n.post(articletest.Sign(t, key, manifest.Draft(manifest.GroupID("ripe", key.Public()), body, trueTime())))
}

// The tap on each connection checks the date of everything that is signed.
func TestTenYears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, other, b, second := newNode(t, "min_pow = 0"), newNode(t, lax), newBox(t), articletest.Key("gateway")
		publishShortChain(t, other, second)
		ripe, ripe2 := manifest.GroupID("ripe", b.key.Public()), manifest.GroupID("ripe", second.Public())
		rng := rand.New(rand.NewPCG(10, 29))
		some := func(most time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(most))) }
		begin := func() {
			b.own("node key", b.key, n).Announce(n.node.Announcement)
			b.own("gateway key", second, other)
		}
		restart := func(off, wrongBy time.Duration) {
			b.cutPower()
			pass(off)
			b.wrongBy.Store(int64(wrongBy))
			b.boot()
			begin()
		}
		setRight := func(after time.Duration) {
			pass(after)
			b.wrongBy.Store(0)
		}
		begin()
		for round, end := 1, trueTime().AddDate(10, 0, 0); trueTime().Before(end); round++ {
			// It is on with the right time, and has a minute to notice, then some hours to ripen.
			b.guard.Witness("a peer", trueTime())
			pass(3 * time.Hour)
			for on := trueTime().Add(some(90 * day)); trueTime().Before(on); pass(min(9*day, on.Sub(trueTime()))) {
				announced := n.sentTo(announceGroup())
				last := announced[len(announced)-1]
				if age := trueTime().Sub(last.Date); age > 22*day || must(nodelist.ParseAnnouncement(last.Article)).Stale(trueTime()) {
					t.Fatalf("at %v the announcement is %v old", trueTime(), age)
				}
			}
			for group, n := range map[string]*farNode{ripe: n, ripe2: other} {
				// With this much left it has not lapsed since the last look either.
				if m := n.serves(group); m == nil || m.Expires.Sub(trueTime()) < 100*day {
					t.Fatalf("at %v %s has lapsed, or nearly", trueTime(), group)
				}
			}
			switch round % 8 {
			case 1:
				restart(60*day+some(200*day), 0)
			case 2:
				restart(some(day), -time.Duration(trueTime().UnixNano()))
				setRight(some(2 * day))
			case 3:
				restart(some(day), 3650*day)
				setRight(some(2 * day))
			case 4:
				b.wrongBy.Store(int64(3650 * day))
				setRight(some(2 * day))
			case 5:
				b.wrongBy.Store(-trueTime().UnixNano())
				setRight(some(2 * day))
			case 6:
				b.cutPower()
				b.forget()
				restart(day, 0)
			default:
				for range 5 {
					restart(some(time.Hour), 0)
					pass(some(time.Hour))
				}
			}
			pass(time.Minute)
		}

		renewals, announcements := n.sentTo(ripe), len(n.sentTo(announceGroup()))
		t.Logf("%d and %d manifests, %d announcements", len(renewals), len(other.sentTo(ripe2)), announcements)
		if len(renewals) < 12 || len(renewals) > 20 || announcements > 3653/14 || len(b.ripened) != 1 {
			t.Errorf("%d manifests, %d announcements, ripened to %v", len(renewals), announcements, b.ripened)
		}
		for _, one := range renewals[1:] {
			for _, two := range other.sentTo(ripe2) {
				if one.at.Sub(two.at).Abs() < time.Minute {
					t.Errorf("both keys were renewed at %v", one.at)
				}
			}
		}
	})
}

func TestRFC0029Section11KeysThatMissedTheirMomentsDoNotRenewTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, lax), newBox(t)
		both := map[string]keys.Private{"one": articletest.Key("gateway"), "two": b.key}
		for name, key := range both {
			publishShortChain(t, n, key)
			b.own(name, key, n)
		}
		pass(day)
		b.cutPower()
		pass(400 * day)
		b.boot()
		b.guard.Witness("a peer", trueTime())
		booted := trueTime()
		for name, key := range both {
			b.own(name, key, n)
		}
		pass(30*day + time.Minute)
		if len(n.sent) != 4 || n.sent[2].Group == n.sent[3].Group || n.sent[2].at.Equal(booted) || n.sent[3].at.Sub(n.sent[2].at) < time.Minute {
			t.Errorf("booted at %v, and sent %v", booted, n.sent)
		}
	})
}
