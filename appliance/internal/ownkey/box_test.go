package ownkey

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/schedule"
	"unseenet-box/internal/vectors"
)

const (
	day   = manifest.Day
	onion = "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion"
	// ripeningTakes is about what level 0 does on a slow board.
	ripeningTakes = 90 * time.Minute
)

// box has the real clock guard and scheduler, on a card whose power can be cut.
// Only the prover is not real: the chain of its key was made beforehand.
type box struct {
	t      *testing.T
	key    keys.Private
	level0 ripen.Chain
	built  time.Time
	// wrongBy is the error of the machine's clock.
	wrongBy atomic.Int64

	guard  *clock.Guard
	timers *schedule.Scheduler
	stop   func()

	mu      sync.Mutex
	random  *rand.ChaCha8
	cut     bool
	records map[string]*machine.RecordInMemory
	chains  map[keys.Public]ripen.Chain
	ripened []ripen.Level
}

func newBox(t *testing.T) *box {
	sample := must(canon.Parse(vectors.File(t, "ripe-key.json")))
	seed := vectors.Load[struct {
		Seed vectors.Hex `json:"seed_hex"`
	}](t, "ripe-key.json").Seed
	b := &box{
		t: t, key: keys.FromSeed([32]byte(seed)), level0: must(ripen.ParseChain(sample.Get("ripening"))), built: trueTime().Add(-day),
		random: rand.NewChaCha8([32]byte{29}), records: map[string]*machine.RecordInMemory{}, chains: map[keys.Public]ripen.Chain{},
	}
	b.boot()
	t.Cleanup(b.cutPower)
	return b
}

func (b *box) boot() {
	log := slog.New(slog.DiscardHandler)
	b.cut = false
	b.guard = clock.Open(clock.Options{
		Machine: func() time.Time { return trueTime().Add(time.Duration(b.wrongBy.Load())) },
		Built:   b.built, Saved: record{b, "clock"}, Log: log,
	})
	b.timers = schedule.Open(schedule.Options{Now: b.guard.Now, Clock: b.guard, Saved: record{b, "timers"}, Log: log})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { b.guard.Run(ctx) })
	running.Go(func() { b.timers.Run(ctx) })
	b.stop = func() { stop(); running.Wait() }
}

// cutPower lets nothing more reach the card.
func (b *box) cutPower() {
	b.mu.Lock()
	b.cut = true
	b.mu.Unlock()
	b.stop()
}

func (b *box) own(name string, key keys.Private, n *farNode) *Key {
	return New(Options{
		Name: name, Key: key, Dial: n.dial, Ripener: b, Now: b.guard.Now, Clock: b.guard, Timers: b.timers,
		Random: b, Log: slog.New(slog.DiscardHandler),
	})
}

// forget loses all that the card holds of the keys and the timers.
func (b *box) forget() {
	b.records, b.chains = map[string]*machine.RecordInMemory{"clock": b.records["clock"]}, map[keys.Public]ripen.Chain{}
}

func (b *box) due(name string) time.Time {
	for _, timer := range b.timers.List() {
		if timer.Name == name {
			return timer.Due
		}
	}
	return time.Time{}
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *box) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.random.Read(p)
}

func (b *box) Adopt(_ context.Context, key keys.Public, chain ripen.Chain) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.chains[key].Extends(chain) {
		b.chains[key] = chain
	}
	return nil
}

func (b *box) Ripen(ctx context.Context, key keys.Public, goal ripen.Level) (ripen.Chain, error) {
	b.mu.Lock()
	chain := b.chains[key]
	if chain.Level() < goal {
		b.ripened = append(b.ripened, goal)
	}
	b.mu.Unlock()
	if chain.Level() >= goal {
		return chain, nil
	} else if goal > 0 || key != b.key.Public() {
		return nil, errors.New("no such chain was made")
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(ripeningTakes):
		return b.level0, b.Adopt(ctx, key, b.level0)
	}
}

func (b *box) Record(key keys.Public, name, _ string) machine.Record {
	return record{b, key.String() + name}
}

type record struct {
	*box
	name string
}

func (r record) held() *machine.RecordInMemory {
	if r.records[r.name] == nil {
		r.records[r.name] = &machine.RecordInMemory{}
	}
	return r.records[r.name]
}

func (r record) Load() ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.held().Load()
}

func (r record) Save(data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		return errors.New("the power is off")
	}
	return r.held().Save(data)
}
