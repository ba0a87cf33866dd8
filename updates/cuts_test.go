package updates

import (
	"bytes"
	"io"
	"maps"
	"math/rand/v2"
	"testing"

	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/sample"
)

// The box's life: an update that is committed, one that fails its trial, and one that is committed and then keeps crashing.
func TestAMishapAtEveryWriteLeavesASlotThatStarts(t *testing.T) {
	good, bad, crashing, last := signed(t, "1.1.0"), signed(t, "1.2.0"), signed(t, "1.3.0"), signed(t, "2.0.0")
	b := newBox(t, firstList(t))
	// everywhere plays a chapter once for each mishap at each step, and then once without.
	everywhere := func(chapter func()) {
		before := maps.Clone(b.disk.kept)
		play := func(step int, kind mishap) {
			b.disk = &disk{
				kept: maps.Clone(before), cached: map[int64][512]byte{},
				failAt: step, mishap: kind, random: rand.New(rand.NewPCG(uint64(step), uint64(kind))),
			}
			b.start()
			chapter()
		}
		play(0, powerCut)
		for step := range b.disk.steps {
			for kind := powerCut; kind <= wear; kind++ {
				play(step+1, kind)
				b.recovers(last)
			}
		}
		play(0, powerCut)
	}

	b.flash()
	everywhere(func() { _ = b.install(good); b.start(); b.run(provenAfter, Health{}) })
	b.wantLast(Committed, "1.1.0")
	everywhere(func() { _ = b.install(bad); b.start(); b.run(trialFault, Health{Fault: "it is bad"}); b.start() })
	b.wantLast(FailedTrial, "it is bad", "1.2.0")
	b.update(crashing)
	for range homeStarts {
		b.powerOn()
	}
	everywhere(func() { b.run(provenAfter, Health{}) })
	b.wantLast(FellBack, "went back to version 1.1.0", "1.2.0")
}

// recovers checks that the failing release does not stay, and that the next update works.
func (b *box) recovers(next []byte) {
	b.t.Helper()
	b.disk.failAt = 0
	b.start()
	if b.running.Version == "1.2.0" {
		b.start()
	}
	if b.running.Version == "1.2.0" {
		b.t.Fatal("a release that failed was started twice more")
	}
	b.run(provenAfter, Health{})
	sample.Must(b.t, b.install(next))
	if start, release := b.powerOn(); !start.Trial || release.Version != "2.0.0" {
		b.t.Fatalf("the next update is not tried: %+v, %+v", start, release)
	}
}

func TestAWriteThatFailsHalfwayLeavesTheOldSlot(t *testing.T) {
	for _, kind := range []mishap{powerCut, refusal, lie} {
		b := newBox(t, firstList(t))
		// Five steps save the record, and two spoil the slot.
		b.disk.failAt, b.disk.mishap, b.disk.random = b.disk.steps+8, kind, rand.New(rand.NewPCG(1, 1))
		wantRefusal(t, b.install(signed(t, "1.1.0")), "new card")
		for range 2 {
			b.start()
			b.wantRunning("1.0.0", false)
			b.wantLast(Dropped, "was not installed")
		}
	}
}

func TestEitherCopyOfTheRecordIsEnough(t *testing.T) {
	b := newBox(t, firstList(t))
	b.update(signed(t, "1.1.0"))
	for _, sector := range []int64{0x800, 0x1000, 0x800} {
		delete(b.disk.kept, sector)
		b.start()
		b.wantRunning("1.1.0", false)
		b.wantLast(Committed, "")
	}
}

// The verified slot waits on the same card, which may give back something else.
func TestASlotThatRotsAfterItsCheckIsNeverStarted(t *testing.T) {
	b, rotten := newBox(t, firstList(t)), slotOf("1.1.0")
	good, err := bundle.Read(bytes.NewReader(signed(t, "1.1.0")))
	sample.Must(t, err)
	rotten[slotSize-1] ^= 1
	wantRefusal(t, b.stage(t.Context(), good.Head, io.NewSectionReader(bytes.NewReader(rotten), 0, slotSize)), "new card")
	b.start()
	b.wantRunning("1.0.0", false)
	b.wantLast(Dropped, "was not installed")
}
