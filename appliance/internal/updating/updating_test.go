package updating

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"unseenet-box/hw"
	"unseenet-box/hw/hwtest"
	"unseenet-box/updates"
	"unseenet-box/updates/updatestest"
)

const address = "https://files.example/newest"

// box has real slots, on a card that is a file.
type box struct {
	*Manager
	t         *testing.T
	publisher *updatestest.Publisher
	card      *updatestest.Card
	slots     *updates.Slots
	random    *rand.ChaCha8
	off       func()

	record                  Saved
	served                  atomic.Pointer[[]byte]
	locked, inUse, cardFull atomic.Bool
	opened, restarts        atomic.Int32
	// gate holds up each Install while it is full.
	gate chan struct{}
}

func (b *box) Load() (Saved, error) { return b.record, nil }

func (b *box) Save(s Saved) error {
	if b.cardFull.Load() {
		return errors.New("the card is full")
	}
	b.record = s
	return nil
}

type gated struct {
	updates.Updater
	gate chan struct{}
}

func (g gated) Install(ctx context.Context, r io.Reader) (updates.Release, error) {
	g.gate <- struct{}{}
	<-g.gate
	return g.Updater.Install(ctx, r)
}

func onBox(t *testing.T, test func(*box)) {
	synctest.Test(t, func(t *testing.T) {
		b := &box{t: t, publisher: updatestest.NewPublisher(t), random: rand.NewChaCha8([32]byte{1}), off: func() {}, gate: make(chan struct{}, 1)}
		b.card = updatestest.NewCard(t, "1.0.0", b.publisher.Lists())
		b.start()
		defer func() { b.off() }()
		test(b)
	})
}

// start cuts the power first.
func (b *box) start() {
	b.off()
	b.slots = b.card.Start()
	b.restarts.Store(0)
	b.Manager = New(Options{
		Updater: gated{b.slots, b.gate}, Store: b, Locked: b.locked.Load, InUse: b.inUse.Load, Reading: func(bool) {},
		Restart: func() error { b.restarts.Add(1); return nil },
		Open: func(context.Context, string) (io.ReadCloser, int64, error) {
			if b.opened.Add(1); b.served.Load() == nil {
				return nil, 0, errors.New("no Tor")
			}
			return io.NopCloser(bytes.NewReader(*b.served.Load())), -1, nil
		},
		Now: time.Now, Random: b.random, Log: slog.New(slog.DiscardHandler),
	})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.Run(ctx) })
	b.off = func() { stop(); running.Wait() }
	synctest.Wait()
}

func (b *box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) wait(d time.Duration) View {
	time.Sleep(d)
	synctest.Wait()
	return b.View()
}

func (b *box) publish(version string) { b.served.Store(new(b.publisher.Bundle(version))) }

// follow gives the box an address at which it finds a version.
func (b *box) follow(version string, automatic bool) View {
	b.publish(version)
	b.must(b.Choose(address, automatic))
	return b.wait(2 * tick)
}

func (b *box) expect(staged string, restarted bool) {
	b.t.Helper()
	if v := b.View(); v.Staged.Version != staged || (b.restarts.Load() > 0) != restarted {
		b.t.Fatalf("after %d restarts, %+v", b.restarts.Load(), v)
	}
}

func TestAReleaseIsInstalledAtItsMomentWhichOutlastsAPowerCut(t *testing.T) {
	onBox(t, func(b *box) {
		found := b.follow("1.1.0", true).Found
		if wait := time.Until(found.Due); found.Version != "1.1.0" || wait < time.Hour || wait > longestWait {
			t.Fatalf("found %+v", found)
		}
		b.start()
		b.wait(time.Until(found.Due) - time.Minute)
		b.expect("", false)
		b.wait(4 * tick)
		b.expect("1.1.0", true)
	})
}

func TestItLooksAtLeastDailyAndSoonerAfterAFailure(t *testing.T) {
	onBox(t, func(b *box) {
		b.must(b.Choose(address, true))
		if v := b.wait(time.Minute); v.LookFailure != "no Tor" || time.Until(v.NextLook) > 6*time.Hour {
			t.Fatalf("%+v", v)
		}
		b.publish("1.0.0")
		if v := b.wait(6*time.Hour + 2*day); v.LookFailure != "" || v.Found.Version != "" || b.opened.Load() != 4 {
			t.Errorf("after %d looks, %+v", b.opened.Load(), v)
		}
	})
}

func TestALockedBoxAndOneWithTheSwitchOffOnlyTell(t *testing.T) {
	for _, locked := range []bool{true, false} {
		onBox(t, func(b *box) {
			b.locked.Store(locked)
			b.follow("1.1.0", locked)
			if v := b.wait(longestWait + time.Hour); v.Found.Version != "1.1.0" || v.Planned {
				t.Fatalf("%+v", v)
			}
			b.expect("", false)
			b.must(b.Fetch("1.1.0"))
			b.wait(time.Hour)
			b.expect("1.1.0", false)
			b.must(b.Restart(b.t.Context()))
			b.expect("1.1.0", true)
		})
	}
}

func TestAStickInUseHoldsTheRestartAndALockTakesTheUpdateBack(t *testing.T) {
	onBox(t, func(b *box) {
		b.inUse.Store(true)
		b.wait(time.Until(b.follow("1.1.0", true).Found.Due) + time.Hour)
		b.expect("", false)
		b.gate <- struct{}{}
		b.inUse.Store(false)
		b.wait(tick)
		b.inUse.Store(true) // it comes during the download
		<-b.gate
		b.wait(time.Hour)
		b.expect("1.1.0", false)
		b.locked.Store(true)
		b.inUse.Store(false)
		b.wait(time.Hour)
		b.expect("", false)
	})
}

func TestAReleaseThatFailedIsToldOnceAndNotTriedAgain(t *testing.T) {
	onBox(t, func(b *box) {
		b.wait(time.Until(b.follow("1.1.0", true).Found.Due) + time.Minute)
		b.start()
		b.slots.Watch(b.t.Context(), func() updates.Health { return updates.Health{Fault: "Tor is missing"} }, func(string) {})
		b.start()
		v := b.wait(longestWait)
		if b.expect("", false); !v.Unseen || !strings.Contains(v.Last.Why, "Tor is missing") || v.Running.Version != "1.0.0" {
			t.Fatalf("%+v", v)
		}
		b.Acknowledge()
		b.publish("1.1.1")
		b.start()
		if v := b.wait(time.Hour); v.Unseen || !v.Planned {
			t.Errorf("%+v", v)
		}
	})
}

func TestWhatReplacesAReleaseGetsItsOwnWait(t *testing.T) {
	onBox(t, func(b *box) {
		b.wait(time.Until(b.follow("1.1.0", true).Found.Due) - time.Minute)
		b.publish("1.2.0")
		if v := b.wait(4 * tick); v.Found.Version != "1.2.0" || !v.Planned {
			t.Fatalf("%+v", v)
		}
		b.expect("", false)
		b.publish("1.3.0")
		b.must(b.Fetch("1.2.0"))
		if v := b.wait(tick); !strings.Contains(v.Problem, "no longer version 1.2.0") {
			t.Errorf("%+v", v)
		}
		b.expect("", false)
	})
}

func TestALookTakesBackWhatWasStagedUnaskedOnlyIfItIsNoLongerOnOffer(t *testing.T) {
	for offered, staged := range map[string]string{"1.0.0": "", "1.1.0": "1.1.0", "1.2.0": ""} {
		onBox(t, func(b *box) {
			b.gate <- struct{}{}
			b.wait(time.Until(b.follow("1.1.0", true).Found.Due) + time.Minute)
			b.inUse.Store(true)
			<-b.gate
			b.wait(time.Hour)
			b.expect("1.1.0", false)
			b.publish(offered)
			b.must(b.Look())
			if v := b.wait(0); v.Staged.Version != staged || v.Unasked != (staged != "") || v.Planned != (offered == "1.2.0") {
				b.t.Errorf("with %s on offer, %+v", offered, v)
			}
		})
	}
}

func TestWhatTheOwnerDiscardedDoesNotComeBack(t *testing.T) {
	onBox(t, func(b *box) {
		b.follow("1.1.0", true)
		b.must(b.Fetch("1.1.0"))
		b.wait(tick)
		b.must(b.Discard(b.t.Context()))
		b.wait(longestWait)
		b.expect("", false)
	})
}

func TestAChoiceThatCannotBeSavedIsNotMade(t *testing.T) {
	onBox(t, func(b *box) {
		b.cardFull.Store(true)
		if err := b.Choose(address, true); err == nil || b.View().Address != "" {
			t.Errorf("%v, %+v", err, b.View())
		}
	})
}

func TestAnUploadThatBreaksSaysWhyAndLetsTheNextIn(t *testing.T) {
	onBox(t, func(b *box) {
		bundle, broke := b.publisher.Bundle("1.1.0"), errors.New("the cable was pulled")
		if err := b.Upload(b.t.Context(), io.MultiReader(bytes.NewReader(bundle[:len(bundle)/2]), iotest.ErrReader(broke)), 0); !errors.Is(err, broke) {
			t.Error(err)
		}
		b.must(b.Upload(b.t.Context(), bytes.NewReader(bundle), 0))
		b.wait(time.Hour)
		b.expect("1.1.0", false)
	})
}

// plug gives the stick as a person has it, and as the box's other parts do.
func (b *box) plug(files map[string][]byte) (in *hwtest.Stick, shared hw.Stick) {
	root := b.t.TempDir()
	for name, content := range files {
		b.must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		b.must(os.WriteFile(filepath.Join(root, name), content, 0o600))
	}
	var board hwtest.Board
	in = board.Plug("", root)
	ended, end := context.WithCancel(context.Background())
	end()
	board.Hardware("").Sticks.Watch(ended, func(s hw.Stick) { shared = b.Arrived(s) })
	synctest.Wait()
	return in, shared
}

func TestTheNewestBundleOnAStickIsOfferedAndReadWhileItIsEjected(t *testing.T) {
	onBox(t, func(b *box) {
		in, shared := b.plug(map[string][]byte{
			"z" + updates.Extension:                        b.publisher.Bundle("1.9.0"),
			"BOX (1)" + strings.ToUpper(updates.Extension): b.publisher.Bundle("1.10.0"),
			"old" + updates.Extension:                      b.publisher.Bundle("0.9.0"),
			"folder/deep" + updates.Extension:              b.publisher.Bundle("2.0.0"),
		})
		if v := b.wait(time.Hour); v.OnStick != "1.10.0" {
			t.Fatalf("%+v", v)
		}
		b.expect("", false)
		b.gate <- struct{}{}
		b.must(b.Copy("1.10.0"))
		synctest.Wait()
		if b.must(shared.Eject()); in.Ejected() || b.View().Job.Task != Copying {
			t.Error("it was unmounted while it was read")
		}
		<-b.gate
		v := b.wait(time.Hour)
		if b.expect("1.10.0", false); !in.Ejected() || in.Writes() != 0 || v.OnStick != "" {
			t.Errorf("ejected: %t, written %d times, %+v", in.Ejected(), in.Writes(), v)
		}
	})
}

func TestAFileThatIsNotOfferedIsExplainedUnlessItIsATwin(t *testing.T) {
	onBox(t, func(b *box) {
		name := "box" + updates.Extension
		b.plug(map[string][]byte{"._" + name: make([]byte, 4096)})
		if v := b.View(); v.Refused != (Refusal{}) {
			t.Fatalf("%+v", v)
		}
		in, _ := b.plug(map[string][]byte{"._" + name: make([]byte, 4096), name: b.publisher.Bundle("1.0.0")})
		if v := b.View(); v.Refused.File != name || !strings.Contains(v.Refused.Why, updates.NotNewer) {
			t.Fatalf("%+v", v)
		}
		in.Pull()
		if v := b.wait(0); v.Refused != (Refusal{}) || !errors.Is(b.Copy("1.0.0"), errPulled) {
			t.Errorf("%+v", v)
		}
	})
}

// stoppedLate has the owner press Stop when the slots have the whole bundle.
type stoppedLate struct {
	updates.Updater
	stop func()
}

func (s stoppedLate) Install(ctx context.Context, r io.Reader) (updates.Release, error) {
	defer s.stop()
	return s.Updater.Install(ctx, r)
}

func TestAnUpdateThatIsStoppedWhileItIsWrittenIsNotTried(t *testing.T) {
	onBox(t, func(b *box) {
		b.o.Updater = stoppedLate{b.slots, b.Stop}
		if err := b.Upload(b.t.Context(), bytes.NewReader(b.publisher.Bundle("1.1.0")), -1); !errors.Is(err, errStopped) {
			b.t.Fatal(err)
		}
		b.expect("", false)
		if b.start(); b.View().Running.Version != "1.0.0" {
			b.t.Fatalf("%+v", b.View())
		}
	})
}
