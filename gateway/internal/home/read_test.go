package home_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/socks"
	"unseenet-box/internal/torconf"
)

func TestABigGroupComesInPagesAndAQuietOneCostsOneCommand(t *testing.T) {
	run(t, func(w *world) {
		var all []string
		for i := range 70 {
			all = append(all, fmt.Sprint(i))
		}
		last := w.write(all...)
		if page := must(w.Read(w.Context(), w.group, nil)); len(page.Articles) != 64 || !page.More {
			w.Errorf("the first page has %d articles", len(page.Articles))
		}
		var cursor []byte
		w.wantRead(&cursor, all...)
		w.said()
		if w.wantRead(&cursor); w.said() != "GROUP "+w.group+"\r\n" {
			w.Error("a quiet group took more than GROUP")
		}
		w.node.Post(articletest.Control(w, articletest.Key("author"), w.group, time.Now(), "cancel "+last.ID.String(), ""))
		page := must(w.Read(w.Context(), w.group, cursor))
		if len(page.Articles) != 1 || page.Articles[0].Control()[0] != "cancel" || must(w.Holds(w.Context(), last.ID)) || !must(w.Holds(w.Context(), page.Articles[0].ID)) {
			w.Errorf("after a cancel came %d articles", len(page.Articles))
		}
		time.Sleep(time.Hour) // the node hangs up
		w.write("later")
		w.wantRead(&page.Cursor, "later")
	})
}

func TestNothingIsMissedWhenTheNodeIsAnother(t *testing.T) {
	for name, c := range map[string]struct {
		then   []string
		newKey bool
	}{
		"fewer articles":         {then: []string{"x"}},
		"as many":                {then: []string{"x", "y", "z"}},
		"more":                   {then: []string{"x", "y", "z", "a", "b", "c"}},
		"the same last one":      {then: []string{"x", "b", "c"}},
		"the same, by a new key": {then: []string{"a", "b", "c"}, newKey: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				var cursor []byte
				w.write("a", "b", "c")
				w.wantRead(&cursor, "a", "b", "c")
				if c.newKey {
					w.node.Seed[0]++
				}
				w.node.Wipe()
				if _, err := w.Read(w.Context(), w.group, cursor); !errors.Is(err, home.ErrNoGroup) {
					w.Error(err)
				}
				w.node.Post(w.manifest(`"serial":1`))
				w.write(c.then...)
				w.wantRead(&cursor, c.then...)
			})
		})
	}
}

func TestAnOutageIsShownAndLosesNoPlace(t *testing.T) {
	run(t, func(w *world) {
		cursor := []byte("damaged")
		w.write("a")
		w.wantRead(&cursor, "a")
		w.node.Stop()
		if _, err := w.Read(w.Context(), w.group, cursor); err == nil || w.Standing().Unreachable != err.Error() {
			w.Errorf("%v, shown as %q", err, w.Standing().Unreachable)
		}
		w.node.Start()
		w.write("b")
		if w.wantRead(&cursor, "b"); w.Standing().Unreachable != "" {
			w.Error("the outage is still shown")
		}
	})
}

func TestNothingIsTakenOnTheNodesWord(t *testing.T) {
	run(t, func(w *world) {
		w.write("genuine one", "second")
		w.forging("genuine one", "changed one", `"open"`, `"inbox"`)
		w.wantRead(new([]byte), "second")
		if _, err := w.Manifest(w.Context(), w.group); err == nil || !strings.Contains(err.Error(), "not genuine") {
			w.Error(err)
		}
		foreign := articletest.Post(w, articletest.Key("author"), "other@"+w.Key().Fingerprint(), time.Now(), "foreign")
		w.forging("220 2 ", "220 2 \r\n"+string(foreign.Raw)+".\r\n220 2 ", "211 3 1 3 ", "211 3 1 9223372036854775807 ")
		if page, err := w.Read(w.Context(), w.group, nil); err != nil || len(page.Articles) != 2 || page.Articles[1].Group != w.group {
			w.Errorf("%d articles: %v", len(page.Articles), err)
		}
	})
}

func TestAnOwnArticleIsBelievedOnlyAsItWasSigned(t *testing.T) {
	run(t, func(w *world) {
		for _, body := range []string{"genuine one", "second"} {
			a, err := w.Sign(w.Context(), draft(w.group, body))
			check(w.T, err)
			check(w.T, w.Post(w.Context(), a.Raw))
		}
		w.forging("genuine one", "changed one")
		w.wantRead(new([]byte), "second")
	})
}

func TestRFC0041Section3AManifestNeverGoesBack(t *testing.T) {
	run(t, func(w *world) {
		serial := func() int64 { return must(w.Manifest(w.Context(), w.group)).Serial }
		serial()
		w.write("a")
		if w.said(); serial() != 1 || strings.Contains(w.said(), "XUN-MANIFESTS") {
			w.Error("a manifest that had not changed was fetched")
		}
		if w.node.Post(w.manifest(`"serial":2`)); serial() != 2 {
			w.Error("a new manifest was not seen at once")
		}
		w.node.Wipe()
		if _, err := w.Manifest(w.Context(), w.group); !errors.Is(err, home.ErrNoGroup) {
			w.Error(err)
		}
		w.node.Post(w.manifest(`"serial":1`))
		before := serial()
		if w.restart(); before != 2 || serial() != 2 {
			w.Errorf("serial %d, and %d after a restart", before, serial())
		}
		body := must(w.Manifest(w.Context(), w.group)).Fields
		if m := must(w.Publish(w.Context(), w.group, body, w.owner)); m.Serial != 3 {
			w.Errorf("published as %d", m.Serial)
		}
	})
}

func TestASilentNodeIsGivenUp(t *testing.T) {
	run(t, func(w *world) {
		w.options.Dial = func(context.Context, string) (net.Conn, error) {
			near, _ := net.Pipe()
			return near, nil
		}
		w.restart()
		ctx, stop := context.WithTimeout(w.Context(), time.Second)
		defer stop()
		began := time.Now()
		if _, err := w.Manifest(ctx, w.group); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			w.Errorf("after %v: %v", time.Since(began), err)
		}
		if _, err := w.Manifest(w.Context(), w.group); err == nil || !strings.Contains(err.Error(), "socks_port") {
			w.Error(err)
		}
	})
}

func TestANodeThatTricklesIsGivenUp(t *testing.T) {
	run(t, func(w *world) {
		hungUp := make(chan struct{})
		w.options.Dial = func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				defer close(hungUp)
				for err := error(nil); err == nil; _, err = far.Write([]byte("2")) {
					time.Sleep(time.Minute)
				}
			}()
			return near, nil
		}
		w.restart()
		began := time.Now()
		if _, err := w.Manifest(w.Context(), w.group); err == nil || time.Since(began) != 10*time.Minute {
			w.Errorf("after %v: %v", time.Since(began), err)
		}
		<-hungUp
	})
}

func TestWithAProxyNothingIsDialledDirectly(t *testing.T) {
	w := newWorld(t, "")
	w.options.Address, w.options.Dial = w.node.Listen(), must(socks.At(torconf.Endpoint{Network: "unix", Address: t.TempDir() + "/none"}, rand.Reader))
	w.restart()
	if _, err := w.Manifest(t.Context(), w.group); err == nil || w.said() != "" {
		t.Errorf("the node was reached without Tor: %v", err)
	}
	for address, remedy := range map[string]string{"example.onion:119": "socks_port", "127.0.0.1": "127.0.0.1:1119"} {
		if _, err := home.Connect(home.Options{Address: address, Key: w.options.Key}); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

// The proxy takes any login and any name (RFC 1928), and joins the caller to the node.
func TestAnOnionNodeIsNamedToTheProxy(t *testing.T) {
	const onion = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion"
	w, proxy, asked := newWorld(t, ""), must(net.Listen("tcp", "127.0.0.1:0")), make(chan string, 1)
	defer proxy.Close()
	go func() {
		caller, node := must(proxy.Accept()), must(w.node.Dial(t.Context(), ""))
		defer caller.Close()
		defer node.Close()
		var heard string
		for _, answer := range []string{"\x05\x02", "\x01\x00", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"} {
			request := make([]byte, 512)
			heard = string(request[:must(caller.Read(request))])
			must(io.WriteString(caller, answer))
		}
		asked <- heard
		go io.Copy(caller, node)     //nolint:errcheck // until either hangs up
		_, _ = io.Copy(node, caller) // the same
	}()
	w.options.Address, w.options.Dial = onion+":119", must(socks.At(must(torconf.ParseEndpoint(proxy.Addr().String())), rand.Reader))
	w.restart()
	if _, err := w.Manifest(t.Context(), w.group); err != nil || !strings.Contains(<-asked, onion) {
		t.Error(err)
	}
}
