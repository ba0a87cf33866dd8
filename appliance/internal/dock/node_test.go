package dock

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

// overdue gives a stick whose one inbox has 30 days left.
func overdue(w *world) string {
	path := w.stick(identity("a", inUse, local), w.inbox(keyA()))
	w.wait(700 * days)
	return path
}

func TestAManifestThatIsNotGenuineIsNeverUsed(t *testing.T) {
	w := newWorld(t)
	path, inbox := overdue(w), manifest.GroupID("inbox", keyA().Public())
	good := articletest.Manifest(t, keyA(), "inbox", w.now(), `"type":"inbox","serial":5`)
	for name, raw := range map[string][]byte{
		"altered":       bytes.Replace(good.Raw, []byte(`"serial":5`), []byte(`"serial":6`), 1),
		"another group": articletest.Manifest(t, keyA(), "names", w.now(), `"serial":5`).Raw,
		"another owner": articletest.Sign(t, keyB(), manifest.Draft(inbox, w.value(good.Body).With("owner", w.value(`"`+keyB().Public().String()+`"`)), w.now())).Raw,
		"no manifest":   articletest.Post(t, keyA(), inbox, w.now(), good.Body).Raw,
	} {
		w.onLookUp = func(found map[string][]byte) { found[inbox] = raw }
		if r := w.dock(path, "a: inbox failed!node"); r.Written || len(w.posted) > 0 {
			t.Errorf("%s: it was used", name)
		}
	}
}

func TestOnlyWhatIsReadBackIsRecorded(t *testing.T) {
	w := newWorld(t)
	path := overdue(w)
	rival := articletest.Manifest(t, keyA(), "inbox", w.now(), `"type":"inbox","serial":9`)
	c := w.client()
	defer c.Close()
	for name, onPost := range []func(*article.Article, func() string) string{
		func(*article.Article, func() string) string { return "240 and forgotten" },
		func(_ *article.Article, forward func() string) string { _ = c.Post(rival.Raw); return forward() },
	} {
		w.onPost = onPost
		if w.dock(path, "a: inbox failed!node").Written {
			t.Errorf("case %d was recorded", name)
		}
	}
	w.dock(path, "a: inbox current")
	w.expires(path, keyA(), "inbox", 9, 730*days)
}

func TestANodeThatTakesNoPostsIsQuoted(t *testing.T) {
	w := newWorld(t)
	w.onPost = func(*article.Article, func() string) string { return "440 posting not permitted" }
	w.says(w.dock(overdue(w), "a: inbox failed!node"), "posting not permitted")
}

func TestALostAnswerIsFoundByReadingBack(t *testing.T) {
	w := newWorld(t)
	path := overdue(w)
	w.onPost = func(_ *article.Article, forward func() string) string { forward(); return "" }
	w.dock(path, "a: inbox renewed")
	w.expires(path, keyA(), "inbox", 2, 730*days)
}

func TestTheNextDockingFinishesWhatWasCutShort(t *testing.T) {
	for name, cut := range map[string]func(w *world, path string) (want string, undo func()){
		"the node goes away": func(w *world, _ string) (string, func()) {
			w.onLookUp = func(found map[string][]byte) {
				if len(w.posted) > 0 {
					clear(found)
				}
			}
			return "a: inbox failed!node, state failed!node", func() { w.onLookUp = nil }
		},
		"the stick is pulled": func(w *world, path string) (string, func()) {
			w.onPost = func(_ *article.Article, forward func() string) string {
				_ = os.Rename(path, path+".away")
				return forward()
			}
			return "a: inbox renewed, state published !not_saved", func() { w.must(os.Rename(path+".away", path)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			path := w.stick(identity("a", inUse), w.inbox(keyA()))
			w.edit(path, `"subscribed":["g"]`)
			w.wait(700 * days)
			before := w.bytes(path)
			want, undo := cut(w, path)
			if r := w.dock(path, want); r.Written || strings.Contains(r.Text(w.now()), "was saved") {
				t.Error("the vault is said to be saved")
			}
			if undo(); !bytes.Equal(w.bytes(path), before) {
				t.Error("the vault changed")
			}
			w.dock(path, "a: inbox current, state current")
			w.expires(path, keyA(), "inbox", 2, 730*days)
			w.expires(path, keyA(), "state", 1, 730*days)
			if !w.look(path, "state_seen", "subscribed:g").Exists() || !w.look(path, "state_written").Exists() {
				t.Error("the state is not recorded")
			}
			w.rest(path)
		})
	}
}

func TestOneIdentitysFailureDoesNotStopTheOthers(t *testing.T) {
	w := newWorld(t)
	path := w.stick(`"torn":{"seed":"12"},"odd":7,`+identity("a", inUse)+","+identity("b", inUse), w.inbox(keyA()), w.inbox(keyB()))
	w.wait(700 * days)
	w.onPost = func(a *article.Article, forward func() string) string {
		if a.Author == keyA().Public() {
			return "441 permission: \x1b[2J\u202eno"
		}
		return forward()
	}
	r := w.dock(path, "torn: !damaged; odd: !damaged; a: inbox failed!refused; b: inbox renewed")
	w.is(w.look(path, "identities").Without("a").Without("b"), `{"odd":7,"torn":{"seed":"12"}}`)
	w.expires(path, keyB(), "inbox", 2, 730*days)
	if text := r.Text(w.now()); strings.ContainsAny(text, "\x1b\u202e") {
		t.Errorf("the node steers the terminal: %q", text)
	}
}

func TestANodeOutOfReachIsGivenUpOnce(t *testing.T) {
	w := newWorld(t)
	o := w.options(w.stick(identity("a") + "," + identity("b")))
	o.Patience = 50 * time.Millisecond
	for name, behave := range map[string]func(net.Conn){
		"refuses":      nil,
		"stays silent": func(c net.Conn) { _, _ = io.Copy(io.Discard, c) },
		"is no node":   func(c net.Conn) { _, _ = io.WriteString(c, "SSH-2.0-x\r\n") },
		"trickles": func(c net.Conn) {
			for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
				_, err = io.WriteString(c, "2")
			}
		},
	} {
		dials := 0
		o.Dial = func(context.Context, string) (net.Conn, error) {
			if dials++; behave == nil {
				return nil, errors.New("connection refused")
			}
			ours, theirs := net.Pipe()
			go behave(theirs)
			return ours, nil
		}
		r := w.run(t.Context(), o)
		if w.says(r, "relay:1119 cannot be reached", "--node"); outcomes(r) != "a: !unreachable !unreachable" || dials != 1 || r.Written {
			t.Errorf("it %s: %s after %d dials", name, outcomes(r), dials)
		}
	}
}

func TestANodeThatFallsSilentIsNotWaitedForAgain(t *testing.T) {
	w := newWorld(t)
	l := link{Options: new(w.options(""))}
	w.must(l.connect(t.Context()))
	defer l.close()
	l.Patience = 10 * time.Millisecond
	w.mu.Lock()
	w.onPost = func(*article.Article, func() string) string { <-t.Context().Done(); return "" }
	w.mu.Unlock()
	err := l.post(t.Context(), articletest.Manifest(t, keyA(), "names", w.now(), ""))
	if _, again := l.manifests(t.Context(), "g"); !errors.Is(err, errSilent) || !errors.Is(again, errSilent) {
		t.Errorf("got %v, then %v", err, again)
	}
}

func TestAStoppedDockingSavesWhatWasDone(t *testing.T) {
	w := newWorld(t)
	path := w.stick(identity("a", inUse, local)+","+identity("b", inUse), w.inbox(keyA()), w.inbox(keyB()))
	w.wait(700 * days)
	ctx, stop := context.WithCancel(t.Context())
	o := w.options(path)
	o.Progress = func(step string) {
		if step == `Looking up "b"` {
			stop()
		}
	}
	if r := w.run(ctx, o); r.Error == nil || r.Error.Code != CodeInterrupted {
		t.Fatalf("got %s", outcomes(r))
	}
	w.expires(path, keyA(), "inbox", 2, 730*days)
	w.dock(path, "a: inbox current; b: inbox renewed")
}

func TestNothingIsSignedByAClockThatIsBehind(t *testing.T) {
	w := newWorld(t)
	o := w.options(w.stick(identity("a"), w.inbox(keyA())))
	for _, wrong := range []time.Time{time.Unix(0, 0), w.now().Add(-2 * time.Hour)} {
		o.Now = func() time.Time { return wrong }
		if r := w.run(t.Context(), o); outcomes(r) != "a: !clock" || r.Written || len(w.posted) > 0 {
			t.Errorf("at %v: %s", wrong, outcomes(r))
		}
	}
}

func FuzzVerified(f *testing.F) {
	good := articletest.Manifest(f, keyA(), "inbox", time.Unix(1.8e9, 0), `"type":"inbox"`)
	f.Add(good.Raw)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if m, err := verified(raw, good.Group); err == nil && m.ID != good.ID {
			t.Fatalf("a forgery passed: %q", raw)
		}
	})
}
