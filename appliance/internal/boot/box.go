package boot

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
	"unseenet-box/hw/board"
	"unseenet-box/updates"
)

// box is init's state.
type box struct {
	// These are set early in the start, and stay.
	start         start
	card          disk
	model         string
	statusAtStart []byte
	// knownErrors are those that the data partition had counted when it was mounted.
	knownErrors uint64
	// bitten is true if the watchdog says that it caused this start.
	bitten bool

	family          family
	lan, run        job
	hardware        context.Context
	releaseHardware func()
	statusKept      sync.Once
	ended           chan ending
	slots           atomic.Pointer[updates.Slots]
	watchdog        atomic.Pointer[board.Watchdog]
	dataOpen        atomic.Bool
	leastMiB        atomic.Uint64

	// writing is held while the boot partition is written to.
	writing sync.Mutex
	// saving is held while the memory is, and guards what was last saved.
	saving sync.Mutex
	saved  []byte

	// mu guards the rest, and is never held over I/O.
	mu       sync.Mutex
	memory   memory
	vigil    *vigil
	deadline time.Time
	network  lan.Status
	notes    []string
	// failure is init's own, and lanFault that of the network's process.
	failure, lanFault string
	halting           bool
	endRun            func(why error)

	led      *board.LED
	closeLED func()
	// said is what the page's process would have the light say.
	said      hw.Pattern
	hasButton bool
	listeners int
}

func newBox(s start) *box {
	now := time.Now()
	b := &box{
		start: s, family: family{own: map[int]bool{}}, ended: make(chan ending, 1),
		vigil: newVigil(0, now), deadline: now.Add(longestStep), endRun: func(error) {}, closeLED: func() {},
	}
	b.hardware, b.releaseHardware = context.WithCancel(context.Background())
	return b
}

// ending is why this start ends: an error, or how the kernel is to go on.
type ending struct {
	err error
	how int
	// asked is true if the owner wanted it.
	asked bool
}

// end takes the first of several.
func (b *box) end(e ending) {
	select {
	case b.ended <- e:
	default:
	}
}

// spawn turns a panic into a failure that the owner is told of. The channel is closed when work has ended.
func (b *box) spawn(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if fault := recover(); fault != nil {
				toConsole(debug.Stack())
				b.end(ending{err: fmt.Errorf("its system crashed (%v); if this goes on, flash a newer release", fault)})
			}
		}()
		work()
	}()
	return done
}

// job is work that can be stopped and waited for.
type job struct{ stop atomic.Pointer[func()] }

func (j *job) begin(b *box, work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := b.spawn(func() { work(ctx) })
	j.stop.Store(new(func() { cancel(); <-done }))
}

func (j *job) end() {
	if stop := j.stop.Load(); stop != nil {
		(*stop)()
	}
}

// change is the only way to the guarded state, so that the light always follows it.
func (b *box) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	switch {
	case b.led == nil:
	case b.halting:
		b.led.Show(hw.Starting)
	default:
		b.led.Show(b.sceneNow().light(b.said))
	}
}

// note adds a sentence for the owner, once.
func (b *box) note(sentence string) {
	fresh := false
	b.change(func() {
		if fresh = sentence != "" && !slices.Contains(b.notes, sentence); fresh {
			b.notes = append(b.notes, sentence)
		}
	})
	if fresh {
		say("%s", sentence)
	}
}

func (b *box) scene() (s scene) {
	b.change(func() { s = b.sceneNow() })
	return s
}

func (b *box) sceneNow() scene {
	s := scene{network: b.network, failure: b.failure, up: b.vigil.up(), notes: slices.Clip(b.notes)}
	switch {
	case s.failure != "":
	case b.vigil.failing() && !b.vigil.damaged.IsZero():
		s.failure = "The data on the card has a fault. The box restarts to mend it; or unplug it, and plug it in again."
	case b.vigil.failing():
		s.failure = "The box's program keeps stopping: " + b.vigil.why + ".\n" + lastResort(b.hasButton)
	case b.lanFault != "":
		s.failure = "The box cannot be reached, because " + b.lanFault + ". Flash a newer release."
	}
	if !b.memory.OwnCode {
		s.code = b.memory.Code
	}
	return s
}

func lastResort(button bool) string {
	way := "flash the card anew"
	if button {
		way = "hold the box's button for 15 seconds and let go, or " + way
	}
	return "It is started again and again. If that does not help, " + way + ". That erases the box; then restore a backup."
}
