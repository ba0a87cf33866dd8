package tor

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

// fakeTor speaks for a Tor that does what no real one can be made to, for days of simulated time.
type fakeTor struct {
	*Supervisor
	log bytes.Buffer

	mu sync.Mutex
	// phase is the answer to status/bootstrap-phase, and events go before the next answer.
	phase, events   string
	cutOff, old     bool
	crash, doubt    bool
	lastWords       string
	starts          []time.Time
	services        []string
	consensus       time.Time
	frozenWithCache bool
}

const (
	done    = `PROGRESS=100 TAG=done SUMMARY="Done"`
	at30    = `PROGRESS=30 TAG=loading_status SUMMARY="Loading networkstatus consensus"`
	address = "hskm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd"
)

func failing(reason, warning string) string {
	return fmt.Sprintf(`PROGRESS=5 TAG=conn SUMMARY="Connecting" WARNING=%q REASON=%s COUNT=1 RECOMMENDATION=warn HOSTADDR="192.0.2.7:443"`, warning, reason)
}

// simulate runs a Supervisor in a bubble. prepare is called before it starts.
func simulate(t *testing.T, prepare func(*fakeTor), test func(*testing.T, *fakeTor)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeTor{phase: done}
		var err error
		f.Supervisor, err = New(Options{
			Patience: 5 * time.Minute, State: t.TempDir(), Places: []string{os.TempDir()}, Service: &Service{Address: address + ".onion"},
			Consensus:    func(at time.Time) { f.with(func() { f.consensus = at }) },
			ClockInDoubt: func() (doubt bool) { f.with(func() { doubt = f.doubt }); return doubt },
			Now:          time.Now, Random: rand.Reader, Log: slog.New(slog.NewTextHandler(&f.log, nil)),
		})
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		f.start = f.begin
		prepare(f)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { f.Run(ctx) })
		defer running.Wait()
		defer stop()
		test(t, f)
	})
}

func (f *fakeTor) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fakeTor) after(d time.Duration) Status {
	time.Sleep(d)
	synctest.Wait()
	return f.Status()
}

func (f *fakeTor) begin(context.Context) (instance, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.starts = append(f.starts, time.Now()); f.crash {
		return instance{}, trouble{Exited, "exit status 1"}
	}
	ours, theirs := net.Pipe()
	go func() {
		for lines := bufio.NewScanner(theirs); lines.Scan(); {
			_, _ = io.WriteString(theirs, f.answer(lines.Text()))
		}
	}()
	return instance{ours, func() string { return f.lastWords }}, nil
}

func (f *fakeTor) answer(command string) (text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, f.events = f.events, ""
	switch phase, liveness := f.phase, "up"; {
	case strings.HasPrefix(command, "PROTOCOLINFO"):
		text += "250-AUTH METHODS=NULL\r\n"
	case strings.Contains(command, "bootstrap-phase"):
		if _, err := os.Stat(f.cache); err == nil && f.frozenWithCache {
			phase = at30
		}
		if f.cutOff {
			liveness = "down"
		}
		text += "250-status/bootstrap-phase=NOTICE BOOTSTRAP " + phase + "\r\n250-status/circuit-established=1\r\n250-network-liveness=" + liveness + "\r\n"
	case strings.Contains(command, "valid-after"):
		text += "250-consensus/valid-after=2026-12-25 17:00:00\r\n"
	case strings.Contains(command, "PoW") && f.old:
		return "513 Unrecognized keyword argument\r\n"
	case strings.HasPrefix(command, "ADD_ONION"):
		f.services, f.events = append(f.services, command), "650 HS_DESC UPLOADED "+address+" UNKNOWN $AA\r\n"
		text += "250-ServiceID=" + address + "\r\n"
	}
	return text + "250 OK\r\n"
}

func (f *fakeTor) gaps() (gaps []time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := 1; i < len(f.starts); i++ {
		gaps = append(gaps, f.starts[i].Sub(f.starts[i-1]))
	}
	return gaps
}

func TestAStallAtThirtyPercentIsShownAndRetriesSlowDown(t *testing.T) {
	simulate(t, func(f *fakeTor) { f.phase = at30 }, func(t *testing.T, f *fakeTor) {
		if s := f.after(59 * time.Second); s.Cause != None || s.String() != "Tor is connecting: 30%" {
			t.Errorf("before a minute: %v", s)
		}
		began := f.after(time.Second).Since
		if s := f.after(5 * time.Hour); s.Cause != Stalled || s.Detail != "at 30%" || s.Up || !s.Since.Equal(began) || s.Tries != 7 {
			t.Errorf("%#v", s)
		}
		want := []time.Duration{5*time.Minute + time.Second, 10*time.Minute + 2*time.Second, 20*time.Minute + 4*time.Second,
			40*time.Minute + 8*time.Second, time.Hour + 16*time.Second, time.Hour + 32*time.Second, time.Hour + 64*time.Second}
		if gaps := f.gaps(); !slices.Equal(gaps, want) {
			t.Errorf("Tor was started at gaps of %v", gaps)
		}
		if n := strings.Count(f.log.String(), "Tor makes no progress"); n != 1 {
			t.Errorf("the stall is in the log %d times", n)
		}
		dial, _ := f.Door().Dialer(rand.Reader)
		if _, err := dial(t.Context(), address+".onion:119"); !errors.Is(err, onntp.ErrTorDown) || !strings.Contains(err.Error(), "makes no progress") {
			t.Error(err)
		}
		f.with(func() { f.phase = done })
		if s := f.after(3 * time.Second); s.Cause != None || !s.Published || !f.Door().read().Socks.IsSet() {
			t.Errorf("%#v", s)
		}
	})
}

func TestEachCauseIsNamed(t *testing.T) {
	bridges, _ := torconf.ParseBridges("192.0.2.7:443")
	for want, prepare := range map[string]func(*fakeTor){
		"no way to the internet (at 5%: Network is unreachable)": func(f *fakeTor) { f.phase, f.doubt = failing("NOROUTE", "Network is unreachable"), true },
		"refused or cut (at 5%: Connection refused)":             func(f *fakeTor) { f.phase, f.doubt = failing("CONNECTREFUSED", "Connection refused"), true },
		"no way to the internet (at 0%)":                         func(f *fakeTor) { f.phase = `PROGRESS=0 WARNING="Clock skew -9 in local state file" REASON=CLOCK_SKEW` },
		"refused or cut (at 10%)":                                func(f *fakeTor) { f.phase = "PROGRESS=10" },
		"none of the bridges answers (at 5%: no [hidden])":       func(f *fakeTor) { f.phase, f.Bridges = failing("TIMEOUT", "no 192.0.2.7:443"), bridges },
		"the clock seems wrong (at 5%: DONE)":                    func(f *fakeTor) { f.phase, f.doubt = failing("DONE", "DONE"), true },
		"the clock seems wrong (Tor finds it 3 days behind)": func(f *fakeTor) {
			f.phase, f.events = at30, "650 STATUS_GENERAL WARN CLOCK_SKEW SKEW=-260000 SOURCE=OR:192.0.2.7:443\r\n"
		},
		"Tor stopped (exit status 1)": func(f *fakeTor) { f.crash = true },
	} {
		simulate(t, prepare, func(t *testing.T, f *fakeTor) {
			if said := f.after(time.Minute).String(); !strings.Contains(said, want) || strings.Contains(f.log.String(), "192.0.2.7") {
				t.Errorf("%q is not in %q, or the log has an address:\n%s", want, said, &f.log)
			}
		})
	}
}

func TestTorComesUpAtOnceWhenTheClockIsSet(t *testing.T) {
	simulate(t, func(f *fakeTor) { f.phase, f.doubt = at30, true }, func(t *testing.T, f *fakeTor) {
		if s := f.after(10 * time.Minute); s.Cause != Clock || !f.consensus.IsZero() {
			t.Errorf("%v; the consensus is of %v", s, f.consensus)
		}
		f.with(func() { f.doubt, f.events = false, "650 STATUS_GENERAL WARN CLOCK_JUMPED TIME=1798000000 IDLE=0\r\n" })
		if f.after(4 * time.Second); len(f.gaps()) != 2 {
			t.Errorf("Tor was started at gaps of %v", f.gaps())
		}
		f.with(func() { f.phase = done })
		if s := f.after(3 * time.Second); s.Cause != None || !s.Published || !f.consensus.Equal(time.Date(2026, 12, 25, 17, 0, 0, 0, time.UTC)) {
			t.Errorf("%v; the consensus is of %v", s, f.consensus)
		}
	})
}

func TestAStaleCacheIsClearedAndTheGuardsStay(t *testing.T) {
	simulate(t, func(f *fakeTor) {
		f.frozenWithCache = true
		if err := errors.Join(os.MkdirAll(filepath.Join(f.cache, "old"), 0o700), os.WriteFile(filepath.Join(f.state, "state"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}, func(t *testing.T, f *fakeTor) {
		if s := f.after(5*time.Minute - time.Second); s.Cause != Stalled {
			t.Error(s)
		}
		if s := f.after(10 * time.Second); !s.Published || s.Cause != None {
			t.Error(s)
		}
		if _, err := os.Stat(filepath.Join(f.state, "state")); err != nil {
			t.Error(err)
		}
	})
}

func TestCrashesSlowDownAndAreForgottenInTime(t *testing.T) {
	simulate(t, func(f *fakeTor) { f.crash = true }, func(t *testing.T, f *fakeTor) {
		f.after(time.Hour)
		if gaps := f.gaps(); gaps[0] != time.Second || !slices.IsSorted(gaps) || gaps[len(gaps)-1] != longestPause {
			t.Errorf("Tor was started at gaps of %v", gaps)
		}
		f.with(func() { f.crash = false })
		if s := f.after(time.Hour); !s.Published || s.Cause != None {
			t.Error(s)
		}
		f.with(func() { f.events = "nonsense\r\n" })
		if s := f.after(askWhileWell + 3*time.Second); !s.Published || s.Cause != None || len(f.services) != 2 || f.services[0] != f.services[1] {
			t.Errorf("%v, after %q", s, f.services)
		}
	})
}

func TestALostNetworkIsNamedAndForgotten(t *testing.T) {
	simulate(t, func(*fakeTor) {}, func(t *testing.T, f *fakeTor) {
		f.after(time.Hour)
		f.with(func() { f.cutOff = true })
		if s := f.after(time.Minute); s.Cause != NoNetwork {
			t.Error(s)
		}
		f.with(func() { f.cutOff = false })
		if s := f.after(time.Second); s.Cause != None || len(f.gaps()) != 0 {
			t.Errorf("%v, after gaps of %v", s, f.gaps())
		}
	})
}

func TestProofOfWorkIsAskedForAndDoneWithout(t *testing.T) {
	for _, old := range []bool{false, true} {
		simulate(t, func(f *fakeTor) { f.old = old }, func(t *testing.T, f *fakeTor) {
			s := f.after(3 * time.Second)
			if !s.Published || s.ProofOfWork == old || len(f.services) != 1 || strings.Contains(f.services[0], "PoWDefensesEnabled=1") == old {
				t.Errorf("%#v, after %q", s, f.services)
			}
			if key := strings.Repeat("A", 86); !strings.Contains(f.services[0], key+"== Port=119,unix:/") || strings.Contains(f.log.String(), key) {
				t.Errorf("the key is not in %q, or is in the log", f.services)
			}
		})
	}
}

func TestACacheOnTheDiskIsWarnedOf(t *testing.T) {
	simulate(t, func(*fakeTor) {}, func(t *testing.T, f *fakeTor) {
		f.after(time.Second)
		if onDisk := strings.HasPrefix(f.cache, f.state); strings.Contains(f.log.String(), "wears a card") != onDisk {
			t.Errorf("the cache is in %s, and the log says: %s", f.cache, f.log.String())
		}
	})
}

// The words are those of Tor 0.4.9, which exits with them.
func TestATorThatTheNetworkHasOutgrownIsNamed(t *testing.T) {
	words := &lastWords{}
	fmt.Fprintln(words, "Dec 25 17:00:00.000 [err] At least one protocol listed as required in the consensus is not supported by this version of Tor. "+
		"You should upgrade. This version of Tor will not work as a client on the Tor network. The missing protocols are: Relay=9")
	simulate(t, func(f *fakeTor) { f.lastWords = "exit status 1: " + words.String() }, func(t *testing.T, f *fakeTor) {
		f.after(time.Minute)
		f.with(func() { f.phase, f.events = at30, "the end\r\n" })
		if s := f.after(askWhileWell + 3*time.Second); s.Cause != Outdated || s.Up || !strings.Contains(s.String(), "update the box") {
			t.Error(s)
		}
		f.with(func() { f.phase = done })
		if s := f.after(3 * time.Second); s.Cause != None || !s.Published {
			t.Errorf("with a newer Tor: %v", s)
		}
	})
}
