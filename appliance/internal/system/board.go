package system

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"unseenet-box/hw"
	"unseenet-box/internal/idle"
)

// glance bounds the calls that have no context and touch no stick.
const glance = 10 * time.Second

// board is init's hardware, as the page's process uses it.
func (l line) board(ctx context.Context, has boardParts) hw.Board {
	b := hw.Board{Boot: has.Boot}
	if has.Sticks {
		b.Sticks = sticks{l}
	}
	if has.Button {
		b.Button = button{l}
	}
	if has.Sensors {
		b.Sensors = sensors{l}
	}
	if has.LED {
		light := &led{line: l, changed: make(chan struct{}, 1)}
		go light.follow(ctx)
		b.LED = light
	}
	return b
}

// watch hands over each answer until ctx ends. The line breaks only when the board goes down.
func (l line) watch(ctx context.Context, c call, told func(answer)) {
	if e, err := l.open(ctx, request{Call: c}); err == nil {
		defer e.close()
		for a, err := e.next(); err == nil && !a.Last; a, err = e.next() {
			told(a)
		}
	}
	<-ctx.Done()
}

type led struct {
	line
	wanted  atomic.Int64
	changed chan struct{}
}

func (l *led) Show(p hw.Pattern) {
	l.wanted.Store(int64(p))
	idle.Wake(l.changed)
}

// follow sends the latest pattern, and again until it has arrived: a stale "safe to remove" would cost a vault.
func (l *led) follow(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		case <-again:
		}
		if again = nil; l.do(ctx, request{Call: callShow, Pattern: hw.Pattern(l.wanted.Load())}) != nil {
			again = time.After(time.Second)
		}
	}
}

type button struct{ line }

func (b button) Watch(ctx context.Context, pressed func(hw.Press)) {
	b.watch(ctx, callPresses, func(a answer) { pressed(a.Press) })
}

type sensors struct{ line }

func (s sensors) Read() (hw.Reading, error) {
	ctx, cancel := context.WithTimeout(context.Background(), glance)
	defer cancel()
	a, err := s.ask(ctx, request{Call: callSense})
	return a.Reading, err
}

type sticks struct{ line }

func (s sticks) Watch(ctx context.Context, arrived func(hw.Stick)) {
	in := map[int]stick{}
	s.watch(ctx, callSticks, func(a answer) {
		if id := a.Stick.ID; a.Gone {
			close(in[id].gone)
			delete(in, id)
		} else {
			in[id] = stick{s.line, a.Stick, make(chan struct{})}
			arrived(in[id])
		}
	})
}

type stick struct {
	line
	facts stickFacts
	gone  chan struct{}
}

func (s stick) Label() string           { return s.facts.Label }
func (s stick) Root() string            { return s.facts.Root }
func (s stick) WasIn() bool             { return s.facts.WasIn }
func (s stick) Condition() hw.Condition { return s.facts.Condition }
func (s stick) Gone() <-chan struct{}   { return s.gone }

// These wait for as long as the stick takes, since giving up would call it safe too soon.

func (s stick) Eject() error {
	return s.do(context.Background(), request{Call: callEject, Stick: s.facts.ID})
}

func (s stick) Mount() error {
	return s.do(context.Background(), request{Call: callMount, Stick: s.facts.ID})
}

func (s stick) Write(save func() error) error {
	e, err := s.open(context.Background(), request{Call: callWrite, Stick: s.facts.ID})
	if err != nil {
		return err
	}
	defer e.close()
	if _, err := e.next(); err != nil {
		return err
	}
	saved := save()
	_, err = e.finish()
	return cmp.Or(saved, err)
}
