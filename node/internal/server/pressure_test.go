package server

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestMaxClients(t *testing.T) {
	f := start(t, func(s *setup) { s.MaxClients = 1 })
	seated, refused, waiting := f.dial(), f.dial(), f.dial()
	refused.ask("CAPABILITIES", "101 ")
	refused.block()
	refused.send("DATE\r\n")
	refused.hungUp("400 too many connections, try another node")
	f.peer().ask("DATE", "111 ")

	seated.ask("QUIT", "205 ")
	seated.hungUp()
	waiting.ask("DATE", "111 ")
}

func TestCrowdsGiveWay(t *testing.T) {
	f := start(t, func(s *setup) { s.MaxClients = 2 })
	f.server.seats.mu.Lock()
	f.server.seats.quiet, f.server.seats.lobbySize = 0, 1
	f.server.seats.mu.Unlock()
	busy, silent, loiterer, newcomer := f.dial(), f.dial(), f.dial(), f.dial()
	loiterer.hungUp(string(errFull))
	busy.ask("DATE", "111 ")
	newcomer.ask("DATE", "111 ")
	silent.hungUp(string(errFull))
	busy.ask("DATE", "111 ")
}

func TestTheSlowestIsShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(300)
		var shed []string
		holds := map[string]*hold{}
		enter := func(name string) {
			holds[name] = &hold{shed: func() { shed = append(shed, name) }}
			b.charge(holds[name], 100)
			time.Sleep(time.Second)
		}
		enter("steady")
		enter("burst")
		b.progress(holds["burst"], 1<<30)
		enter("drip")
		for range 100 {
			time.Sleep(time.Second)
			b.progress(holds["steady"], 2*fairRate)
			b.progress(holds["drip"], 1)
		}
		if len(shed) > 0 {
			t.Fatalf("shed %v with room to spare", shed)
		}
		enter("first")
		enter("second")
		if got := fmt.Sprint(shed); got != "[burst drip]" || b.used != 300 {
			t.Errorf("shed %s, and %d is used", got, b.used)
		}
	})
}

func TestTheNewestWaiterGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(100)
		b.charge(&hold{shed: func() {}}, 100)
		const crowd = 3 * maxBlobQueue
		granted, refused := make(chan int, crowd), make(chan int, crowd)
		for i := range crowd {
			go func() {
				if b.reserve(t.Context(), &hold{shed: func() {}}, 100, time.Second, false) {
					granted <- i
				} else {
					refused <- i
				}
			}()
			synctest.Wait()
		}
		if first := <-granted; first != crowd-1 || len(refused) != crowd-maxBlobQueue {
			t.Errorf("waiter %d went first, and %d were refused", first, len(refused))
		}
	})
}

func TestStalledBlocksAreShedOnlyUnderPressure(t *testing.T) {
	filler := strings.Repeat("x\r\n", 20000)
	var ranges strings.Builder
	for i := range 300 {
		fmt.Fprintf(&ranges, "%064x %064x L 0\r\n", i, i+1)
	}
	for command, block := range map[string]string{
		"POST": filler, "IHAVE " + unknownID: filler, "TAKETHIS " + unknownID: filler, "XUN-MANIFESTS": filler, "XUN-RECONCILE": ranges.String(),
	} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			f := start(t, func(s *setup) { s.textBudget = 256 << 10 })
			stall := func() caller {
				c := f.peer()
				c.send(command + "\r\n" + block)
				return c
			}
			first := stall()
			f.holding(f.server.text, 1)
			for range 10 {
				stall()
			}
			rest, _ := io.ReadAll(first.r)
			if !strings.HasSuffix(string(rest), string(errShed)+"\r\n") {
				t.Errorf("the first staller got %q", rest)
			}
			f.dial().post(f.sign("honest"), "240 ")
		})
	}
}

func TestThoseWhoNeverReadAreShed(t *testing.T) {
	f := start(t, func(s *setup) { s.textBudget = 4 * outputSize })
	a := f.add(strings.Repeat("x", 50000))
	for range 20 {
		f.dial().send(strings.Repeat(fmt.Sprint("ARTICLE ", a.ID, "\r\n"), 200))
	}
	f.eventually("the others to be closed", func() bool {
		f.server.seats.mu.Lock()
		defer f.server.seats.mu.Unlock()
		return len(f.server.seats.taken) <= 4
	})
	f.dial().post(f.sign("honest"), "240 ")
	if log := f.log.String(); strings.Count(log, "\n") != 1 {
		t.Errorf("want one line in the log, got %q", log)
	}
}

func TestEndlessInputIsAnswered(t *testing.T) {
	f := start(t)
	for _, opening := range []string{"", "POST\r\n", "TAKETHIS <x>\r\n", "XUN-MANIFESTS\r\n", "XUN-RECONCILE\r\n", "XUN-WATCH\r\n"} {
		c := f.dial()
		c.send(opening)
		for piece := make([]byte, 1<<20); ; {
			if _, err := c.Write(piece); err != nil {
				break
			}
		}
		if rest, _ := io.ReadAll(c.r); !strings.HasSuffix(string(rest), string(errEndless)+"\r\n") {
			t.Errorf("after %q: %q", opening, rest)
		}
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("asked for alt.secret") }

func TestAPanicEndsOneConnection(t *testing.T) {
	f := start(t, func(s *setup) { s.options = func(_ *fixture, o *Options) { o.Random = panicking{} } })
	bystander := f.dial()
	for range 20 {
		c := f.dial()
		c.send("DATE\r\nXUN-PEER " + f.server.o.Key.Public().String() + "\r\n")
		c.hungUp("111 ", string(errPanic))
	}
	bystander.ask("GROUP "+f.group, "211 ")
	if log := f.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "drawNonce") || strings.Contains(log, "alt.") {
		t.Errorf("want one line with the stack and no group, got %q", log)
	}
}

func TestNoChallengeWithoutRandomness(t *testing.T) {
	f := start(t, func(s *setup) { s.options = func(_ *fixture, o *Options) { o.Random = iotest.ErrReader(io.EOF) } })
	c := f.dial()
	c.ask("XUN-PEER "+f.server.o.Key.Public().String(), "403 ")
	c.ask("XUN-PEER-PROOF x", "482 ")
}

func TestAFailingStoreIsNoEmptyOne(t *testing.T) {
	f := start(t, new(watchedDisk).under)
	c := f.dial()
	c.ask("GROUP "+f.group, "211 ")
	if err := f.Store.Close(); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{
		"GROUP " + f.group, "LIST", "OVER 1-", "HDR Control 1-", "ARTICLE 1", "NEXT", "STAT " + unknownID,
		"NEWNEWS * 20260101 000000", "XUN-MANIFESTS\r\n" + f.group + "\r\n.",
	} {
		c.ask(command, "403 ")
	}
}

// starved fails as a process does that is out of files.
type starved struct {
	net.Listener
	failures atomic.Int32
}

func (l *starved) Accept() (net.Conn, error) {
	if l.failures.Add(1) <= 3 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestAcceptErrorsPass(t *testing.T) {
	f := start(t, func(s *setup) { s.listener = func(l net.Listener) net.Listener { return &starved{Listener: l} } })
	f.dial().ask("DATE", "111 ")
}

func TestStoppingEndsEveryConnection(t *testing.T) {
	f := start(t, withBlobs, func(s *setup) { s.authDelay = time.Hour })
	a := f.add(strings.Repeat("x", 50000))
	idle, posting, watching, staging, guessing := f.dial(), f.dial(), f.dial(), f.dial(), f.dial()
	posting.ask("POST", "340 ")
	watching.ask("XUN-WATCH *", "290 ")
	staging.ask(blobPost("never sent"), "345 ")
	guessing.ask("AUTHINFO USER friend\r\nAUTHINFO PASS guess", "381 ")
	f.dial().send(strings.Repeat(fmt.Sprint("ARTICLE ", a.ID, "\r\n"), 200))
	f.holding(f.server.text, 1)
	f.stop()
	for _, c := range []caller{idle, posting, watching, staging} {
		c.hungUp(string(errStopping))
	}
}
