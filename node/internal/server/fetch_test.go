package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/upstream"
)

// fetchingFrom gives a node a peer to fetch from, and counts its calls.
func fetchingFrom(address string, calls *atomic.Int64) func(*setup) {
	return func(s *setup) {
		s.Peers = []settings.Peer{{Name: "far", Address: address, Groups: "*", Accept: "*", Pull: "*"}}
		s.options = func(f *fixture, o *Options) {
			o.Upstream = upstream.New(upstream.Options{
				Store: o.Store, Judge: o.Judge, Settings: o.Settings, Now: o.Now, Log: o.Log,
				Dial: func(ctx context.Context, address string) (net.Conn, error) {
					calls.Add(1)
					return onntp.Direct(ctx, address)
				},
			})
			f.t.Cleanup(o.Upstream.Close)
		}
	}
}

// plug hangs up on every caller once it is pulled. It keeps its port, which another test might else be given.
type plug struct {
	net.Listener
	pulled atomic.Bool
}

func (p *plug) in(s *setup) {
	s.listener = func(l net.Listener) net.Listener { p.Listener = l; return p }
}

func (p *plug) Accept() (net.Conn, error) {
	for {
		conn, err := p.Listener.Accept()
		if err != nil || !p.pulled.Load() {
			return conn, err
		}
		_ = conn.Close()
	}
}

func fetchOf(a *article.Article) string { return fmt.Sprint("XUN-FETCH ", a.ID, " ", a.Group) }

func (c caller) fetches(target, want *article.Article) {
	c.t.Helper()
	c.ask(fetchOf(target), "220 0 "+want.ID.String())
	if got := c.block(); got != string(want.Raw) {
		c.t.Fatalf("got %q", got)
	}
}

// addElsewhere posts in a group that only this node has.
func (f *fixture) addElsewhere(name string) *article.Article {
	a := articletest.Post(f.t, articletest.Key("owner"), f.create(name, "").Group, f.now(), "Worth sharing")
	f.Take(f.t, a)
	return a
}

func TestRFC0060Section6_2HeldEditedAndWithdrawn(t *testing.T) {
	var calls atomic.Int64
	f := start(t, fetchingFrom(start(t).addr, &calls))
	c, first := f.dial(), f.add("First")
	c.fetches(first, first)
	c.ask(fmt.Sprint("XUN-FETCH ", first.ID, " alt.other@aaaaaaaaaaaaaaaa"), "430 ")
	second := f.add("Second", "Supersedes: "+first.ID.String())
	third := f.add("Third", "Supersedes: "+first.ID.String()+" "+second.ID.String())
	c.fetches(first, third)
	f.control(f.group, "cancel "+third.ID.String())
	c.ask(fetchOf(first), "430 ")
	c.ask(fetchOf(third), "430 ")
	if calls.Load() > 0 {
		t.Error("a peer was asked for what is known")
	}
}

func TestRFC0060Section6_2AFetchedArticleIsInNoGroup(t *testing.T) {
	var calls atomic.Int64
	far := start(t)
	a, f := far.addElsewhere("dk.snak"), start(t, fetchingFrom(far.addr, &calls))
	c, before := f.dial(), f.Store.LastSeq()
	c.fetches(a, a)
	f.dial().fetches(a, a)
	c.ask("ARTICLE "+a.ID.String(), "430 ")
	c.ask("GROUP "+a.Group, "411 ")
	if calls.Load() != 1 || f.Store.LastSeq() != before || strings.Contains(f.log.String(), a.ID.String()) {
		t.Errorf("%d calls, %d articles stored; log: %s", calls.Load(), f.Store.LastSeq()-before, f.log.String())
	}
}

func TestRFC0060Section6_2AFetchedArticleIsChecked(t *testing.T) {
	var calls atomic.Int64
	far := start(t)
	a, cancelled := far.addElsewhere("dk.snak"), far.add("Regretted")
	f := start(t, fetchingFrom(far.addr, &calls))
	c := f.dial()
	c.ask(fmt.Sprint("XUN-FETCH ", a.ID, " ", f.group), "430 ")
	c.ask(fetchOf(far.create("dk.control", "")), "430 ")
	start(t, fetchingFrom(far.addr, &calls), func(s *setup) { s.MaxSize = len(far.manifest.Raw) + 50 }).dial().
		ask(fetchOf(far.add(strings.Repeat("Long. ", 500))), "430 ")

	// Only now can the cancels be judged.
	f.Take(t, articletest.Control(t, articletest.Key("stranger"), f.group, f.now(), "cancel "+cancelled.ID.String(), ""))
	c.fetches(cancelled, cancelled)
	f.control(f.group, "cancel "+cancelled.ID.String())
	c.ask(fetchOf(cancelled), "430 ")

	forged := []byte(strings.Replace(string(a.Raw), "Worth", "Wurth", 1))
	if !f.Judge.IsTarget(a.Raw, a.ID, a.Group) || f.Judge.IsTarget(forged, a.ID, a.Group) {
		t.Error("the signature is not checked")
	}
	f.stop()
	if f.Settings.MinPow = a.Paid() + 1; f.Judge.IsTarget(a.Raw, a.ID, a.Group) {
		t.Error("the postage is not checked")
	}
}

func TestRFC0060Section6_2MissesAreRememberedAndRationed(t *testing.T) {
	var calls atomic.Int64
	f := start(t, fetchingFrom(start(t).addr, &calls))
	c := f.dial()
	for i := range fetchesPerMinute {
		for range 2 {
			c.ask(fetchOf(f.sign(fmt.Sprint("Never posted ", i))), "430 ")
		}
	}
	c.ask(fetchOf(f.sign("One more")), "436 ")
	if calls.Load() != fetchesPerMinute {
		t.Errorf("%d calls", calls.Load())
	}
	f.pass(time.Minute)
	c.ask(fetchOf(f.sign("One more")), "430 ")
}

func TestRFC0060Section6_1APeerOutOfReachIsNoMiss(t *testing.T) {
	var calls atomic.Int64
	var line plug
	far := start(t, line.in)
	a, c := far.addElsewhere("dk.snak"), start(t, fetchingFrom(far.addr, &calls)).dial()
	line.pulled.Store(true)
	c.ask(fetchOf(a), "436 try later")
	c.ask(fetchOf(a), "436 try later")
}

func TestRFC0060Section6_2ReadingGoesOnWhileAPeerIsSilent(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	var calls atomic.Int64
	f := start(t, fetchingFrom(silent.Addr().String(), &calls))
	held, missing := f.add("Here"), f.sign("Not here")
	var waiting []caller
	for range 2 * maxTurns {
		waiting = append(waiting, f.dial())
		waiting[len(waiting)-1].send(fetchOf(missing) + "\r\n")
	}
	peer, err := silent.Accept()
	if err != nil {
		t.Fatal(err)
	}
	f.dial().fetches(held, held)
	_, _ = io.WriteString(peer, "400 busy\r\n")
	_ = peer.Close()
	line := plug{Listener: silent}
	line.pulled.Store(true)
	go func() { _, _ = line.Accept() }()
	for _, c := range waiting {
		c.want("436 try later")
	}
}

func TestRFC0060Section6_4TheOperatorsChoice(t *testing.T) {
	var calls atomic.Int64
	far := start(t)
	a, late := far.addElsewhere("dk.snak"), far.add("Not pulled yet")
	for name, change := range map[string]func(*setup){
		"fetch = false": func(s *setup) { s.Fetch = false },
		"excludes":      func(s *setup) { s.Excludes = "dk.*" },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, fetchingFrom(far.addr, &calls), change).dial()
			c.ask(fetchOf(a), "503 not fetched here")
			c.fetches(late, late)
		})
	}
	alone := start(t).dial()
	alone.ask(fetchOf(a), "503 ")
	alone.ask(fetchOf(late), "430 ")
	for _, rest := range []string{"", a.ID.String(), a.ID.String() + " dk.snak", "1 " + a.Group} {
		alone.ask("XUN-FETCH "+rest, "501 ")
	}
}

func TestRFC0060Section6_2AStrangersEditStandsInForNothing(t *testing.T) {
	var calls atomic.Int64
	var line plug
	far := start(t, line.in)
	f, original := start(t, fetchingFrom(far.addr, &calls)), far.add("Not pulled yet")
	c, replacing := f.dial(), "Supersedes: "+original.ID.String()
	for i := range 8 {
		f.Take(t, articletest.Post(t, articletest.Key(fmt.Sprint("stranger ", i)), f.group, f.now(), "Buy this", replacing))
	}
	c.fetches(original, original)
	c.fetches(original, f.add("Its author's edit", replacing))

	// Where no node has the first version any more, or none answers, the edit is all there is.
	edited, unreached := f.sign("Replaced everywhere"), f.sign("Out of reach")
	c.fetches(edited, f.add("Second", "Supersedes: "+edited.ID.String()))
	line.pulled.Store(true)
	c.fetches(unreached, f.add("Second", "Supersedes: "+unreached.ID.String()))
	alone := start(t)
	alone.dial().fetches(edited, alone.add("Second", "Supersedes: "+edited.ID.String()))
}
