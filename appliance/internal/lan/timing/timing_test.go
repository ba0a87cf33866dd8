package timing

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const year = 365 * 24 * time.Hour

var (
	router = netip.MustParseAddr("192.168.1.1")
	home   = Network{Address: netip.MustParsePrefix("192.168.1.100/24"), NTP: []netip.Addr{router}}
)

// scene has the router's server and then the pool's four. Each is wrong by its duration; those beyond are silent.
type scene struct {
	Keeper
	mu      sync.Mutex
	servers []time.Duration
	wrong   time.Duration // the box's clock
	asked   []netip.Addr
	result  Result
}

const (
	mute    time.Duration = 1
	kissing time.Duration = 2
)

func newScene(wrong time.Duration, servers ...time.Duration) *scene {
	s := &scene{servers: servers, wrong: wrong}
	s.Keeper = Keeper{
		Built: time.Now().Add(-year), Log: slog.New(slog.DiscardHandler),
		Now:      func() time.Time { return time.Now().Add(s.wrong) },
		SetClock: func(t time.Time) error { s.wrong = time.Until(t); return nil },
		Resolve: func(_ context.Context, host string, _ []netip.Addr) []netip.Addr {
			return []netip.Addr{netip.AddrFrom4([4]byte{192, 168, 1, byte(2 + slices.Index(pool(), host))})}
		},
		Query: func(_ context.Context, server netip.Addr) (time.Duration, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.asked = append(s.asked, server)
			switch i := int(server.As4()[3]) - 1; {
			case i >= len(s.servers) || s.servers[i] == mute:
				return 0, os.ErrDeadlineExceeded
			case s.servers[i] == kissing:
				return 0, errKiss
			default:
				return s.servers[i] - s.wrong, nil
			}
		},
		Report: func(r Result) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.result = r
		},
	}
	return s
}

// pass lets time go by with these servers, and counts the questions.
func (s *scene) pass(d time.Duration, servers ...time.Duration) (int, Result) {
	s.mu.Lock()
	s.servers, s.asked = servers, nil
	s.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.asked), s.result
}

func TestWhenTheClockIsSet(t *testing.T) {
	const far = -30 * year
	for name, c := range map[string]struct {
		wrong, after time.Duration
		servers      []time.Duration
		chosen       []string
		asked        int
		detail       string
	}{
		"a drift, by one":               {wrong: 3 * time.Second, servers: []time.Duration{0}, asked: 1},
		"a trifle is left":              {wrong: time.Millisecond, after: time.Millisecond, servers: []time.Duration{0}, asked: 1},
		"a leap, by two":                {wrong: far, servers: []time.Duration{0, time.Second}, asked: 2},
		"a leap back":                   {wrong: -far, servers: []time.Duration{mute, 0, mute, 0}, asked: 4},
		"no leap by one":                {wrong: far, after: far, servers: []time.Duration{0}, asked: 5, detail: alone},
		"but by the owner's one":        {wrong: far, servers: []time.Duration{0}, chosen: []string{"192.168.1.1"}, asked: 1},
		"one server under two names":    {wrong: far, after: far, servers: []time.Duration{0}, chosen: []string{"a", "b"}, asked: 1, detail: alone},
		"a liar is outvoted":            {wrong: far, servers: []time.Duration{year, 0, 0}, asked: 3},
		"a liar and a right clock":      {servers: []time.Duration{year, 0, 0}, asked: 3},
		"no majority":                   {wrong: far, after: far, servers: []time.Duration{year, 2 * year, 0, 0}, asked: 5, detail: disagreed},
		"never before the build":        {servers: []time.Duration{-2 * year, -2 * year}, asked: 5, detail: silent},
		"a router that is in 1970 too":  {wrong: far, servers: []time.Duration{far, 0, 0}, asked: 3},
		"never beyond any board's life": {servers: []time.Duration{70 * year, 70 * year}, asked: 5, detail: silent},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newScene(c.wrong, c.servers...)
			s.Chosen = c.chosen
			if detail := s.check(t.Context(), home); detail != c.detail || s.wrong != c.after || len(s.asked) != c.asked || s.timed.IsZero() != (detail != "") {
				t.Errorf("%s: %q, wrong by %v after %d questions", name, detail, s.wrong, len(s.asked))
			}
		})
	}
}

func TestAClockThatCannotBeSetIsNotCalledRight(t *testing.T) {
	for _, set := range []func(time.Time) error{nil, func(time.Time) error { return os.ErrPermission }} {
		s := newScene(time.Hour, 0, 0)
		s.SetClock = set
		if detail := s.check(t.Context(), home); detail != unsettled || !s.timed.IsZero() {
			t.Errorf("%q, timed %v", detail, s.timed)
		}
	}
}

func TestServersAreAskedSoonAfterASilenceAndThenRarely(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, networks := newScene(-30*year), make(chan Network)
		go s.Run(t.Context(), networks)
		if n, _ := s.pass(time.Hour); n > 0 {
			t.Errorf("%d questions without a network", n)
		}
		networks <- home
		if _, r := s.pass(10 * time.Minute); r.Detail != silent {
			t.Errorf("in the silence: %+v", r)
		}
		if _, r := s.pass(earlyPause, 0, 0); r.Detail != "" || time.Since(r.Timed) > earlyPause {
			t.Errorf("after it: %+v", r)
		}
		for range 20 { // a link that comes and goes
			networks <- Network{}
			networks <- home
			if n, _ := s.pass(time.Minute, 0); n > 0 {
				t.Fatalf("%d questions for a new link", n)
			}
		}
		if n, _ := s.pass(10*24*time.Hour, 0); n < 24 || n > 40 {
			t.Errorf("%d questions in ten days", n)
		}
		s.pass(12 * time.Hour)
		if n, r := s.pass(time.Hour); n != 4*5 || r.Timed.IsZero() {
			t.Errorf("%d questions in an hour of a long silence: %+v", n, r)
		}
	})
}

func TestAServerThatAsksForPeaceHasIt(t *testing.T) {
	s := newScene(0, kissing, 0)
	for range 3 {
		s.check(t.Context(), home)
	}
	if len(s.asked) != 4 || slices.Contains(s.asked[1:], router) {
		t.Errorf("asked %v", s.asked)
	}
}

// answer is a sound one, but for the number that it must repeat.
func answer(at time.Time) []byte {
	packet := append([]byte{4<<3 | 4, 2}, make([]byte, 46)...)
	for _, i := range []int{16, 32, 40} {
		binary.BigEndian.PutUint32(packet[i:], uint32(at.Unix()+2208988800))
	}
	return packet
}

func exchange(now time.Time, packet []byte, repeat bool) (time.Duration, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		request := make([]byte, 48)
		if _, err := server.Read(request); err == nil && repeat && len(packet) >= 32 {
			copy(packet[24:32], request[40:])
		}
		_, _ = server.Write(packet)
	}()
	defer client.Close()
	return query(client, func() time.Time { return now })
}

func TestTheDateIsRightFrom1970AndBeyond2036(t *testing.T) {
	for _, own := range []int{1970, 2027, 2036, 2037, 2070} {
		for _, right := range []int{2027, 2036, 2037, 2039, 2080} {
			now, want := time.Date(own, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(right, 1, 1, 0, 0, 0, 0, time.UTC)
			if offset, err := exchange(now, answer(want), true); err != nil || !now.Add(offset).Equal(want) {
				t.Errorf("in %d, %d is read as %v: %v", own, right, now.Add(offset), err)
			}
		}
	}
}

func TestUnsoundAnswersAreRefused(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	if _, err := exchange(now, answer(now), false); err == nil {
		t.Error("took an answer to another question")
	}
	for name, spoil := range map[string]func([]byte){
		"no time": func(p []byte) { p[0] |= 3 << 6 }, "stratum 16": func(p []byte) { p[1] = 16 }, "unsure": func(p []byte) { p[9] = 9 },
		"a kiss": func(p []byte) { p[1] = 0; copy(p[12:], "RATE") },
	} {
		packet := answer(now)
		spoil(packet)
		if _, err := exchange(now, packet, true); err == nil || errors.Is(err, errKiss) != (name == "a kiss") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoIntervalInAnAnswerEndsTheProgram(t *testing.T) {
	const poll, precision = 2, 3
	for _, field := range []int{poll, precision} {
		packet := answer(time.Unix(2e9, 0))
		packet[field] = 0x80
		if _, err := exchange(time.Unix(0, 0), packet, true); !errors.Is(err, errGarbled) {
			t.Errorf("octet %d: %v", field, err)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add(answer(time.Unix(2e9, 0)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if _, err := exchange(time.Unix(0, 0), slices.Clone(packet), true); err == nil && (packet[0]&7 != 4 || packet[1] == 0 || packet[1] > 15) {
			t.Errorf("took %x", packet)
		}
	})
}
