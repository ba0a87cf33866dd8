package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
)

// gateway is all the parts, put together.
type gateway struct {
	o       Options
	node    *home.Client
	journal *journal.Journal
	links   []*link
	limits  engine.Limits
	office

	// served is replaced whole, under following. start, if it is set, keeps one running.
	served    atomic.Pointer[[]*served]
	following sync.Mutex
	start     func(*served)

	// tallying guards the file of counts, and tallied is what it holds.
	tallying sync.Mutex
	tallied  string
}

func (o Options) complete() Options {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Clock == nil {
		o.Clock = func() error { return nil }
	}
	o.Random, o.Log = cmp.Or(o.Random, rand.Reader), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	return o
}

// with hands use an open gateway, which has dialled nothing yet.
func with(ctx context.Context, o Options, use func(context.Context, *gateway) error) (err error) {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	g := &gateway{o: o.complete()}
	if !o.Keys.Gateway.IsSet() {
		return errors.New("the gateway was given no key")
	}
	if g.node, err = connect(g.o, refuse); err != nil {
		return err
	}
	defer g.node.Close()
	defer g.hangUp()
	if err := g.openSources(); err != nil {
		return err
	}
	if err := g.openJournal(ctx); err != nil {
		return err
	}
	defer func() { _ = g.journal.Close() }() // all that matters was committed
	g.openOffice()
	if err := cmp.Or(g.restore(), g.carryOver(ctx)); err != nil {
		return err
	}
	for _, s := range g.groups() {
		s.engine = g.newEngine(s)
	}
	if _, err := g.follow(); err != nil {
		return err
	}
	g.keepTally()
	defer g.keepTally()
	if err = use(ctx, g); errors.Is(context.Cause(ctx), errHidden) {
		return errHidden
	}
	return err
}

func (g *gateway) openJournal(ctx context.Context) (err error) {
	path, key := g.o.Config.Journal(), keys.Secret(g.o.JournalKey)
	if !g.o.JournalKey.IsSet() {
		key = journal.KeyOf(g.o.Keys.Gateway.private())
	}
	if err := machine.MakeFolder(filepath.Dir(path)); err != nil {
		return fmt.Errorf("the folder of [gateway] state cannot be made: %w", err)
	}
	if g.journal, err = g.awaitJournal(ctx, path, key, journalPatience); err != nil {
		return err
	}
	if g.journal.State() == journal.SetAside {
		g.o.Log.Warn("the gateway's journal was damaged or is another key's; it is set aside, and rebuilt from the groups and the other networks")
	}
	return nil
}

func (g *gateway) interval() time.Duration {
	return time.Duration(max(g.o.Config.Interval, 1)) * time.Second
}
