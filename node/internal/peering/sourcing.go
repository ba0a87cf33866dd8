package peering

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
)

const (
	// sourceMemory is how long a source's bookmark and refusals outlast its last use.
	sourceMemory = 30 * day
	// eagerRetry is the longest pause between tries to reach a source while none has been pulled from.
	eagerRetry = 8 * time.Second
)

// sourcing runs the jobs of the sources, as they come and go.
type sourcing struct {
	node     Options
	dice     *dice
	blobs    *blobHunt
	fetching *turn
	cover    *cover
}

func (s *sourcing) run(ctx context.Context) {
	running := map[sources.Source]func(){}
	for alive := true; alive; {
		current, changed := s.node.Sources.Current()
		for source, stop := range running {
			if !slices.Contains(current, source) {
				stop()
				delete(running, source)
			}
		}
		for _, source := range current {
			if running[source] == nil {
				running[source] = s.start(ctx, source)
			}
		}
		select {
		case <-ctx.Done():
			alive = false
		case <-changed:
		}
	}
	for _, stop := range running {
		stop()
	}
}

// start gives a source no pusher, and no key or password to show.
func (s *sourcing) start(ctx context.Context, source sources.Source) (stop func()) {
	o := s.node
	o.Log = o.Log.With("source", source.Name)
	p := &peer{
		Peer: settings.Peer{Name: source.Name, Address: source.Address, Groups: wildmat.All, Accept: wildmat.All, Pull: wildmat.All},
		node: o, dice: s.dice.fork(), source: &source,
	}
	p.troubles = &troubles{peer: p}
	ctx, cancel := context.WithCancel(ctx)
	var jobs sync.WaitGroup
	pull := newPuller(p)
	pull.turn, pull.cover = s.fetching, s.cover
	if o.Settings.Network.Watch {
		pull.watcher = newWatcher(p)
		jobs.Go(func() { pull.watcher.run(ctx) })
	}
	if o.Settings.Blobs.Enabled {
		pull.files = s.blobs.join(p)
		jobs.Go(func() { pull.files.run(ctx) })
	}
	jobs.Go(func() { pull.run(ctx) })
	return func() { cancel(); jobs.Wait() }
}

// eagerly shortens the pause after a failure to reach a source while the box has had nothing from any.
func (p *peer) eagerly(pause time.Duration, err error) time.Duration {
	if p.source != nil && errors.Is(err, errUnreachable) && !p.node.Sources.Fed() {
		return min(pause, p.dice.between(eagerRetry/2, eagerRetry))
	}
	return pause
}

// tellSources tells how a pull went, unless the trouble was ours, or it broke off after bringing something.
func (p *puller) tellSources(ctx context.Context, err error) {
	ours := ctx.Err() != nil || errors.Is(err, errFull) || errors.Is(err, errDoubt)
	if p.source != nil && !ours && (err == nil || hopeless(err) || p.tally.accepted == 0) {
		p.node.Sources.Pulled(*p.source, err)
	}
}

// A turn is waited for in spells, as long as articles come in during each, but for less than a connection may idle.
const turnSpell, maxTurnSpells = 15 * time.Second, 16

// turn has the sources fetch long lists one at a time, or a new box would get every article from each. A nil turn is always free.
type turn struct {
	taken    chan struct{}
	accepted atomic.Int64
}

func newTurn() *turn { return &turn{taken: make(chan struct{}, 1)} }

// take waits for the turn, or until whoever has it seems stuck.
func (t *turn) take(ctx context.Context, articles int) (done func()) {
	for spell := 0; t != nil && articles > fetchBatch && spell < maxTurnSpells && ctx.Err() == nil; spell++ {
		before := t.accepted.Load()
		select {
		case t.taken <- struct{}{}:
			return func() { <-t.taken }
		case <-ctx.Done():
		case <-time.After(turnSpell):
		}
		if t.accepted.Load()-before < fetchBatch {
			break
		}
	}
	return func() {}
}

func (t *turn) progress() {
	if t != nil {
		t.accepted.Add(1)
	}
}
