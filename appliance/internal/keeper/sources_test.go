package keeper

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// line is a box's way to its source. It notes all that is sent, by circuit.
type line struct {
	w    *world
	cut  atomic.Bool
	mu   sync.Mutex
	sent map[string]string
}

func (w *world) boxWith(settings string) *line {
	l := &line{w: w, sent: map[string]string{}}
	w.behind(settings, l.dial)
	return l
}

func (l *line) dial(ctx context.Context, _ string) (net.Conn, error) {
	if l.cut.Load() {
		return nil, errors.New("the cable is out")
	}
	conn, err := l.w.network.dial(ctx, "")
	return tapped{conn, l, onntp.Circuit(ctx)}, err
}

type tapped struct {
	net.Conn
	line    *line
	circuit string
}

func (c tapped) Write(p []byte) (int, error) {
	c.line.mu.Lock()
	c.line.sent[c.circuit] += string(p)
	c.line.mu.Unlock()
	return c.Conn.Write(p)
}

// naming lists the circuits on which all the keys were named.
func (l *line) naming(list ...keys.Private) (circuits []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for circuit, sent := range l.sent {
		all := true
		for _, key := range list {
			all = all && strings.Contains(sent, key.Public().Fingerprint())
		}
		if all {
			circuits = append(circuits, circuit)
		}
	}
	return circuits
}

func TestKeptInboxesComeFromTheSourcesWhateverIsCarried(t *testing.T) {
	for _, part := range []string{`"all"`, `"none"`, `["0000"]`} {
		t.Run(part, func(t *testing.T) {
			simulate(t, func(w *world) {
				l := w.boxWith("key_bound = " + part)
				anna, bo := w.keep("anna"), w.keep("bo")
				stop := w.run()
				w.write(anna, "before")
				time.Sleep(3 * time.Hour)

				// Longer than the node remembers a request, with a look now and then.
				for range 8 {
					w.skip(20 * day)
					time.Sleep(30 * time.Minute)
				}
				w.write(anna, "later")
				renewed := must(manifest.Parse(w.publish(bo, "inbox", `"serial":2`)))
				time.Sleep(3 * time.Hour)
				if got := w.statusOf(bo).Expires; !got.Equal(renewed.Expires) {
					w.Errorf("the renewal by another device was missed: %v", got)
				}

				stop()
				w.box.stop()
				w.skip(200 * day)
				w.write(anna, "while it was off")
				w.skip(29 * day)
				w.box.start()
				w.restart()
				stop = w.run()
				time.Sleep(time.Hour)
				stop()
				w.skip(2 * day)
				w.holds(anna, "before, later, while it was off")

				if both := l.naming(anna, bo); len(both) > 0 {
					w.Errorf("the source can link the two on %q", both)
				}
				if named := l.naming(anna); (part == `"all"`) != (len(named) == 0) {
					w.Errorf("a key was named on %q", named)
				}
			})
		})
	}
}

func TestABoxThatIsBehindDeletesNoPostOfARenewedInbox(t *testing.T) {
	simulate(t, func(w *world) {
		l := w.boxWith("")
		anna := w.keep("anna")
		w.write(anna, "one")
		time.Sleep(time.Hour)
		w.holds(anna, "one")
		w.box.stop()
		w.skip(700 * day)
		w.publish(anna, "inbox", `"serial":2`)
		w.skip(65 * day)
		l.cut.Store(true)
		w.box.start()
		w.restart()
		w.live(20 * day)
		w.reminds("anna groups late")
		l.cut.Store(false)
		w.live(8 * day)
		w.reminds("")
		w.holds(anna, "one")
	})
}

func TestPostsEndWithAnInboxThatExpiredLongBeforeTheBoxCameBack(t *testing.T) {
	simulate(t, func(w *world) {
		l := w.boxWith("")
		anna := w.keep("anna")
		w.write(anna, "one")
		time.Sleep(time.Hour)
		w.holds(anna, "one")
		w.skip(1000 * day)
		if w.restart(); w.statusOf(anna).Posts != 1 {
			w.Fatal("it did not wait for news")
		}
		w.live(12 * day)
		l.mu.Lock()
		clear(l.sent)
		l.mu.Unlock()
		if w.live(40 * day); w.statusOf(anna).Posts != 0 || len(l.naming(anna)) > 0 {
			w.Errorf("%d posts are left, and the key is named on %q", w.statusOf(anna).Posts, l.naming(anna))
		}
	})
}

func TestAGroupThatTheBoxDoesNotCarryIsLookedUpOnlyWhenItsDateIsNear(t *testing.T) {
	simulate(t, func(w *world) {
		w.network = w.serve(cheap+"avatars = 'accept'", nil)
		l, anna := w.boxWith(""), articletest.Key("anna")
		first := must(manifest.Parse(w.publish(anna, "avatar", "")))
		w.must(w.Keep(w.Context(), Visit{Key: anna.Public(), InUse: true, Groups: map[string]time.Time{"avatar": first.Expires}}, "anna"))
		w.skip(600 * day)
		w.publish(anna, "avatar", `"serial":2`)
		if w.live(36 * day); len(l.naming(anna)) > 0 {
			w.Errorf("the key was named on %q", l.naming(anna))
		}
		w.live(12 * day)
		w.reminds("")
	})
}

func TestAnInboxThatTheOwnerShutsOutIsReported(t *testing.T) {
	simulate(t, func(w *world) {
		w.boxWith("excludes = 'inbox@*'")
		if anna := w.keep("anna"); w.statusOf(anna).Trouble != NotServed {
			w.Errorf("%+v", w.statusOf(anna))
		}
	})
}
