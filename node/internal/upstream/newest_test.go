package upstream_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

func (w *world) inbox(serial int) *article.Article {
	return w.manifest("ann", "inbox", fmt.Sprintf(`"type":"inbox","serial":%d`, serial))
}

// newest expects that manifest, or none if it is not found.
func (n *node) newest(found bool, want *article.Article) {
	n.w.Helper()
	got, err := n.client().Newest([]string{want.Group})
	if raw, ok := got[want.Group]; err != nil || ok != found || found && string(raw) != string(want.Raw) {
		n.w.Errorf("got %q, %v", raw, err)
	}
}

func TestNewestIsTheNetworksView(t *testing.T) {
	simulate(t, func(w *world) {
		behind, ahead, mute := w.start("behind", ""), w.start("ahead", ""), w.start("mute", "")
		box := w.start("box", from(behind, ahead, mute))
		mute.hangAt("296")
		w.give(w.inbox(1), box, behind)
		latest, began := w.give(w.inbox(2), ahead), time.Now()
		if box.newest(true, latest); time.Since(began) > 5*time.Second {
			w.Errorf("it took %v", time.Since(began))
		}
		box.finds(1, latest)
		box.newest(false, w.give(w.feed("ann"), box))
		w.give(w.inbox(3), box)
		box.newest(true, latest)

		// What was just posted is waited for, where it went.
		posted := w.inbox(4)
		box.post(posted, "240")
		behind.instead("200", func() string { time.Sleep(15 * time.Second); return "200 ready\r\n" })
		box.newest(true, posted)

		calls := w.called()
		box.newest(false, w.feed("ben"))
		for _, c := range calls {
			if c.circuit != calls[0].circuit {
				w.Errorf("one key on the circuits %q and %q", c.circuit, calls[0].circuit)
			}
		}
		if other := w.called()[0].circuit; other == calls[0].circuit {
			w.Errorf("two keys on the circuit %q", other)
		}
	})
}

func TestNewestSaysWhyItCannot(t *testing.T) {
	simulate(t, func(w *world) {
		source := w.start("source", "")
		box := w.start("box", from(source))
		inbox := w.give(w.inbox(1), box, source)
		for _, groups := range [][]string{{inbox.Group, w.feed("ben").Group}, {w.manifest("ann", "alt.a", "").Group}, {"junk"}} {
			if _, err := box.client().Newest(groups); err == nil || !strings.Contains(err.Error(), "501") {
				w.Errorf("%v: %v", groups, err)
			}
		}
		local := w.manifest("ann", "feed", asFeed+`,"local":true`)
		box.post(local, "240")
		box.newest(true, local)
		w.quiet()

		source.hangAt("296")
		began := time.Now()
		if _, err := box.client().Newest([]string{inbox.Group}); !errors.Is(err, onntp.ErrCutOff) || time.Since(began) >= 30*time.Second {
			w.Errorf("after %v: %v", time.Since(began), err)
		}
		if _, offered := source.client().Capability(onntp.NewestCapability); offered {
			w.Error("a node that can ask nobody offers to")
		}
	})
}

func TestNewestOnANodeThatPushesIsItsOwnViewBroughtUpToDate(t *testing.T) {
	simulate(t, func(w *world) {
		peer := w.start("peer", "")
		box := w.start("box", "[[peer]]\nname = \"friend\"\naddress = \"peer:119\"\n")
		box.newest(true, w.give(w.inbox(1), peer))
		queued := w.inbox(2)
		box.post(queued, "240")
		box.newest(true, queued)
		peer.unplug()
		box.newest(true, queued)
	})
}
