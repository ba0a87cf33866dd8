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
	synctest.Test(t, func(t *testing.T) {
		f, _ := prepare(t, func(s *setup) { s.MaxClients = 2 })
		f.server.seats.lobbySize = 1
		busy, silent := f.pipe(), f.pipe()
		time.Sleep(f.server.seats.quiet)
		loiterer, newcomer := f.pipe(), f.pipe()
		loiterer.hungUp(string(errFull))
		busy.ask("DATE", "111 ")
		newcomer.ask("DATE", "111 ")
		silent.hungUp(string(errFull))
		busy.ask("DATE", "111 ")
	})
}

func TestStalledBlocksMakeRoom(t *testing.T) {
	filler := strings.Repeat("x\r\n", 10000)
	var ranges strings.Builder
	for i := range 300 {
		fmt.Fprintf(&ranges, "%064x %064x L 0\r\n", i, i+1)
	}
	for command, block := range map[string]string{
		"POST": filler, "IHAVE " + unknownID: filler, "TAKETHIS " + unknownID: filler, "XUN-MANIFESTS": filler, "XUN-RECONCILE": ranges.String(),
	} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			f := start(t, func(s *setup) { s.articleBudget, s.requestBudget, s.grace = 1, 1, 20*time.Millisecond })
			b := f.server.articles
			if strings.HasPrefix(command, "XUN-") {
				b = f.server.requests
			}
			staller := f.peer()
			staller.send(command + "\r\n" + block)
			f.holding(b, 1)
			honest := f.dial()
			honest.post(f.sign(filler), "240 ")
			honest.ask("XUN-RECONCILE\r\n"+ranges.String()+".", "295 ")
			if rest, _ := io.ReadAll(staller.r); !strings.HasSuffix(string(rest), string(errShed)+"\r\n") {
				t.Errorf("the staller got %q", rest)
			}
		})
	}
}

func TestTheSlowAreServedWithoutPressure(t *testing.T) {
	f := start(t, func(s *setup) { s.grace = 0 })
	text := stuffed(f.sign(strings.Repeat("x\r\n", 10000)).Raw)
	slow := f.dial()
	slow.ask("POST", "340 ")
	slow.send(text[:20000])
	f.holding(f.server.articles, 1)
	f.dial().post(f.sign(strings.Repeat("y\r\n", 10000)), "240 ")
	slow.send(text[20000:])
	slow.want("240 ")
}

func TestOversizeBlocksEndWhereverPacketsDo(t *testing.T) {
	f, _ := prepare(t, func(s *setup) { s.MaxSize = 1000 })
	for size := 5570; size < 5610; size++ { // around the place where the node gives up keeping it
		for _, end := range []string{"\r\n.\r\n", ".\r\n..\r\n.\r\r\n", "\n\n.\n"} {
			input := strings.NewReader("POST\r\n" + strings.Repeat("x", size) + end + "DATE\r\n")
			if lines := strings.Split(f.play(iotest.OneByteReader(input)), "\r\n"); len(lines) != 5 || lines[2][:9] != "441 size:" || lines[3][:4] != "111 " {
				t.Fatalf("%d octets and %q: %q", size, end, lines)
			}
		}
	}
}

// With all room taken for good, usual articles need none, and a feed goes on in small batches.
func TestUsualArticlesNeedNoRoom(t *testing.T) {
	f := start(t, func(s *setup) { s.articleBudget, s.grace = 1, time.Hour })
	f.dial().send("POST\r\n" + strings.Repeat("x\r\n", 10000))
	f.holding(f.server.articles, 1)
	f.dial().post(f.sign(strings.Repeat("x", 2000)), "240 ")
	c, stream := f.peer(), ""
	for i := range 20 {
		stream += takeThis(f.sign(strings.Repeat("y", 1000+i)))
	}
	c.send(stream)
	for range 20 {
		c.want("239 ")
	}
}

func TestThoseWhoNeverReadAreShed(t *testing.T) {
	f := start(t, func(s *setup) { s.answerBudget = 4 * outputSize })
	a := f.add(strings.Repeat("x", 50000))
	for range 20 {
		f.dial().send(strings.Repeat(fmt.Sprint("ARTICLE ", a.ID, "\r\n"), 200))
	}
	f.eventually("the others to be closed", func() bool {
		f.server.seats.mu.Lock()
		defer f.server.seats.mu.Unlock()
		return len(f.server.seats.taken) <= 4 && f.log.String() != "" // a seat is left before that is logged
	})
	f.dial().post(f.sign("honest"), "240 ")
	if log := f.log.String(); strings.Count(log, "\n") != 1 {
		t.Errorf("want one line in the log, got %q", log)
	}
}

func TestEndlessInputIsAnswered(t *testing.T) {
	f := start(t)
	var items strings.Builder
	fmt.Fprintf(&items, "XUN-RECONCILE\r\n%064x end L 100000\r\n", 0)
	for i := range 90000 {
		fmt.Fprintf(&items, "%064x %s\r\n", i, unknownID)
	}
	for _, opening := range []string{"", "POST\r\n", "TAKETHIS <x>\r\n", "XUN-MANIFESTS\r\n", "XUN-RECONCILE\r\n", items.String(), "XUN-WATCH\r\n"} {
		c := f.dial()
		c.send(opening)
		for piece := make([]byte, 1<<20); ; {
			if _, err := c.Write(piece); err != nil {
				break
			}
		}
		if rest, _ := io.ReadAll(c.r); !strings.HasSuffix(string(rest), string(errEndless)+"\r\n") {
			t.Errorf("after %.40q: %q", opening, rest)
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
	f.holding(f.server.answers, 1)
	f.stop()
	for _, c := range []caller{idle, posting, watching, staging} {
		c.hungUp(string(errStopping))
	}
}
