package board

import (
	"context"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"

	"unseenet-box/hw"
)

const (
	// The line is read every sampleEvery, and a level counts once two readings agree. Not every chip reports edges.
	sampleEvery  = 20 * time.Millisecond
	longestShort = 2 * time.Second
	// A long press is let go between longFrom and longUntil, so that a line that sticks never makes one.
	// It has a calm line before and after it, which a loose wire has not.
	longFrom, longUntil   = 10 * time.Second, 20 * time.Second
	calmBefore, calmAfter = 3 * time.Second, time.Second
	// Of a longer gap between two readings only this much counts, or a short press during a stall would pass for a long one.
	longestGap = 500 * time.Millisecond
)

// hold is how far a long press has come.
type hold int

const (
	notHeld hold = iota
	nearing
	ripe
)

// OpenButton reads the button until ctx ends, and warns on led before a long press counts.
// It gives nil for a board without one.
func OpenButton(ctx context.Context, pins Pins, led *LED) (hw.Button, error) {
	if err := pins.Check(); err != nil || pins.NoButton {
		return nil, err
	} else if pins.Button == 0 && !isPi() {
		return nil, nil
	} else if pins.Button == 0 {
		pins.Button = defaultButton
	}
	line, err := headerLine(pins.Button)
	if err == nil {
		err = line.In(gpio.PullUp, gpio.NoEdge)
	}
	if err != nil {
		return nil, unusable("button", pins.Button, err)
	}
	return newButton(ctx, line, led), nil
}

type button struct {
	mu       sync.Mutex
	watchers map[chan hw.Press]bool
}

func newButton(ctx context.Context, line gpio.PinIn, led *LED) *button {
	b := &button{watchers: map[chan hw.Press]bool{}}
	go func() {
		tick := time.NewTicker(sampleEvery)
		defer tick.Stop()
		// The line counts as stuck until it has been seen open.
		f := finger{down: true, read: true, since: time.Now().Add(-longUntil)}
		for ctx.Err() == nil {
			<-tick.C
			now := time.Now()
			if press, ok := f.feel(line.Read() == gpio.Low, now); ok {
				b.tell(press)
			}
			if led != nil {
				led.warn(f.hold(now))
			}
		}
	}()
	return b
}

// tell drops a press that nobody takes: one that was kept could reset the box long after.
func (b *button) tell(press hw.Press) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for watcher := range b.watchers {
		select {
		case watcher <- press:
		default:
		}
	}
}

func (b *button) Watch(ctx context.Context, pressed func(hw.Press)) {
	presses := make(chan hw.Press, 8)
	b.mu.Lock()
	b.watchers[presses] = true
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.watchers, presses)
	}()
	for {
		select {
		case press := <-presses:
			pressed(press)
		case <-ctx.Done():
			return
		}
	}
}

// finger turns readings into presses.
type finger struct {
	// read is the last reading, and down what has counted since then.
	read, down bool
	// since is when down last changed, and felt when the line was last read.
	since, felt time.Time
	// calm is set if the line was at rest before this press, and long while a long press waits for calm after it.
	calm, long bool
}

func (f *finger) feel(down bool, now time.Time) (press hw.Press, ok bool) {
	if unseen := now.Sub(f.felt) - longestGap; unseen > 0 && !f.felt.IsZero() {
		f.since = f.since.Add(unseen)
	}
	steady, lasted := down == f.read, now.Sub(f.since)
	f.read, f.felt = down, now
	switch {
	case !steady:
	case down && !f.down:
		f.down, f.since, f.calm, f.long = true, now, lasted >= calmBefore, false
	case !down && f.down:
		f.long = f.hold(now) == ripe
		f.down, f.since = false, now
		return hw.ShortPress, lasted <= longestShort
	case f.long && lasted >= calmAfter:
		f.long = false
		return hw.LongPress, true
	}
	return 0, false
}

func (f *finger) hold(now time.Time) hold {
	switch lasted := now.Sub(f.since); {
	case !f.down || !f.calm || lasted <= longestShort || lasted >= longUntil:
		return notHeld
	case lasted < longFrom:
		return nearing
	}
	return ripe
}
