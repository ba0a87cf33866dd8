package ownkey

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
)

const (
	strict = "min_pow = 7"
	lax    = "min_pow = 0\nmin_ripe = '-'"
)

// announce posts one announcement, whatever the timers say.
func announce(t *testing.T, k *Key, n *farNode) (*article.Article, error) {
	group, says, err := n.node.Announcement()
	if err != nil {
		return nil, err
	}
	return k.Post(t.Context(), group, func(now time.Time) (article.Message, error) { return nodelist.Draft(group, now, says) })
}

func paid(a *article.Article) int {
	bits, _ := postage.Proven(a.Get(postage.Header), a.Message.Canonical())
	return bits
}

func TestRFC0025Section5AKeyRipensOnlyAsFarAsANodeAsks(t *testing.T) {
	// A node that hands posts on may ask for more than it advertises.
	hidden := []string{"MINRIPE 0", "MINRIPE -", "MINRIPE 2", "MINRIPE 0", "MINPOW 7", "MINPOW 0"}
	for name, c := range map[string]struct {
		settings string
		says     []string
		ripened  []ripen.Level
		bits     int
	}{
		"not at all":             {lax, nil, nil, 12},
		"by its capabilities":    {strict, nil, []ripen.Level{0}, 13},
		"by its refusals":        {strict, hidden, []ripen.Level{0}, 13},
		"further, by capability": {"min_pow = 0\nmin_ripe = 1", nil, []ripen.Level{1}, 0},
		"further, by refusal":    {"min_pow = 0\nmin_ripe = 2", hidden, []ripen.Level{0, 2}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, b := newNode(t, c.settings), newBox(t)
				n.says = strings.NewReplacer(c.says...)
				k := b.own("key", b.key, n)
				if pass(2 * day); len(n.sentTo(k.ripeGroup())) > 0 || b.ripened != nil {
					t.Fatal("a key that signs nothing was touched")
				}
				a, err := announce(t, k, n)
				if !slices.Equal(b.ripened, c.ripened) || (err == nil) != (c.bits > 0) || err == nil && paid(a) != c.bits {
					t.Fatalf("ripened to %v: %v", b.ripened, err)
				}
				if err == nil && (n.serves(k.ripeGroup()) != nil) != (c.ripened != nil) {
					t.Error("ripe@ is missing, or needless")
				}
			})
		})
	}
}

func TestPostageHasALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, "min_pow = 25\nmin_ripe = '-'"), newBox(t)
		if _, err := announce(t, b.own("key", b.key, n), n); err == nil || !strings.Contains(err.Error(), "wants 31 bits") {
			t.Errorf("got %v", err)
		}
	})
}

func TestNothingIsSignedIfTheClockJumpsWhileTheKeyRipens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, strict), newBox(t)
		time.AfterFunc(ripeningTakes-time.Second, func() { b.wrongBy.Store(int64(3650 * day)) })
		if _, err := announce(t, b.own("key", b.key, n), n); !errors.Is(err, errDoubt) || len(n.sent) > 0 {
			t.Errorf("%d articles were sent: %v", len(n.sent), err)
		}
	})
}

func TestRFC0029Section4TheMomentIsDrawnOnceAndKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, strict), newBox(t)
		k := b.own("key", b.key, n)
		must(announce(t, k, n))
		pass(day)
		first, moment := n.serves(k.ripeGroup()), b.due("renew the key")
		if left := first.Expires.Sub(moment); first.Expires.Sub(first.Date) != 730*day || left >= 545*day || left < 515*day {
			t.Fatalf("from %v to %v, to be renewed at %v", first.Date, first.Expires, moment)
		}
		for moment.Sub(trueTime()) > 20*day {
			b.cutPower()
			pass(19 * day)
			b.boot()
			b.own("key", b.key, n)
			if pass(time.Hour); !b.due("renew the key").Equal(moment) {
				t.Fatalf("the moment went from %v to %v", moment, b.due("renew the key"))
			}
		}
		pass(21 * day)
		sent, renewed := n.sentTo(k.ripeGroup()), n.serves(k.ripeGroup())
		same := func(m *manifest.Manifest) canon.Value { return m.Fields.Without("serial").Without("expires") }
		if len(sent) != 2 || !sent[1].at.Equal(moment) || renewed.Serial <= first.Serial || !same(renewed).Equal(same(first)) {
			t.Errorf("%d manifests, the last at %v with serial %d", len(sent), sent[len(sent)-1].at, renewed.Serial)
		}
	})
}

func TestRFC0029Section8TheSerialNeverLoses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, strict), newBox(t)
		k := b.own("key", b.key, n)
		must(announce(t, k, n))
		comeBack := func(after time.Duration, forget bool, serial int64) {
			t.Helper()
			if b.cutPower(); forget {
				b.forget()
			}
			pass(after)
			b.boot()
			b.guard.Witness("a peer", trueTime())
			_, err := announce(t, b.own("key", b.key, n), n)
			if pass(31 * day); err != nil || n.serves(k.ripeGroup()).Serial <= serial {
				t.Fatalf("after %v the serial is not above %d: %v", after, serial, err)
			}
		}
		// The node still holds the expired manifest, and does not serve it.
		comeBack(740*day, true, n.serves(k.ripeGroup()).Serial)

		const high = 1 << 40
		body := n.serves(k.ripeGroup()).Fields.With("serial", canon.Int(high))
		n.post(must(article.Sign(t.Context(), manifest.Draft(k.ripeGroup(), body, trueTime()).With(ripen.Header, b.level0.End().String()), b.key, 13)))
		comeBack(200*day, true, high)
		comeBack(740*day, false, high+1)
		if len(b.ripened) != 2 {
			t.Errorf("the key was ripened %d times; a chain that the node serves is to be taken from there", len(b.ripened))
		}
	})
}

func TestRFC0025Section3_3TheLongestChainFitsItsManifest(t *testing.T) {
	key, chain := articletest.Key("old"), slices.Repeat(ripen.Chain{{T: ripen.Top.Threshold()}}, ripen.MaxSegments)
	body := keybound.FirstRipeBody(key.Public()).With("ripening", chain.Value()).With("serial", canon.Int(1<<62)).
		With("expires", canon.String(manifest.FormatExpires(time.Now())))
	a := articletest.Sign(t, key, manifest.Draft(manifest.GroupID("ripe", key.Public()), body, time.Now()).With(ripen.Header, chain.End().String()))
	if len(a.Raw) > manifest.MaxSize(manifest.RipeName) {
		t.Errorf("%d octets", len(a.Raw))
	}
}

func TestRFC0055Section5_2ANodeAnnouncesItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, b := newNode(t, strict), newBox(t)
		restart := func(settings string, announcing bool) {
			b.cutPower()
			n.reopen(settings)
			if b.boot(); announcing {
				b.own("key", b.key, n).Announce(n.node.Announcement)
			}
		}
		want := func(when string, count int) (last nodelist.Announcement) {
			t.Helper()
			sent := n.sentTo(announceGroup())
			if len(sent) != count {
				t.Fatalf("%s: %d announcements, not %d", when, len(sent), count)
			}
			for _, s := range sent {
				c := n.client()
				if _, err := c.Article(s.ID.String()); err != nil && s == sent[count-1] {
					t.Errorf("%s: %v", when, err)
				}
				c.Close()
				last = must(nodelist.ParseAnnouncement(s.Article))
			}
			return last
		}
		restart(strict, true)
		pass(ripeningTakes + time.Minute)
		first := want("at the start", 1)
		if body := n.sentTo(announceGroup())[0].Body; first.Key != b.key.Public() || !strings.Contains(body, `"address":"onion:`+onion+`"`) {
			t.Errorf("UN-RFC 0064 section 4: %s", body)
		}

		restart(strict+"\ncarries = ['alt.*']", true)
		pass(23 * time.Hour)
		want("sooner than section 5.4 allows", 0)
		pass(time.Hour)
		if changed := want("section 3.4: a day after a change", 1); changed.Carried.Has("dk.snak@aaaaaaaaaaaaaaaa") {
			t.Error("the change is not in it")
		}

		for range 6 {
			restart(strict+"\ncarries = ['alt.*']", true)
			pass(2 * day)
			want("after a restart", 0)
		}
		pass(10 * day)
		want("in the third week", 1)

		restart(strict, false)
		if pass(300 * day); len(n.sent) > 0 {
			t.Errorf("turned off, it sent %d articles", len(n.sent))
		}
	})
}
