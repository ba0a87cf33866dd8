package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"unseenet-box/gateway/internal/control"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/idle"
)

// breath is the least time between two passes, so that a lively source shares their cost among its messages.
const breath = 200 * time.Millisecond

// ErrInUse is what Run, Once and Do give while another gateway has the journal, and takes requests.
var ErrInUse = journal.ErrInUse

// Run serves the groups until ctx ends, and then gives nil. It fails only where waiting would not help.
func Run(ctx context.Context, o Options) error {
	err := serve(ctx, o, func(ctx context.Context, g *gateway) error {
		g.o.Log.Info("the gateway is running", "count", len(g.groups()))
		var parts sync.WaitGroup
		parts.Go(func() { g.node.Tend(ctx) })
		g.startAll(func(s *served) {
			if !g.o.serves(s.entry.Network) {
				return
			}
			ctx, cancel := context.WithCancel(ctx)
			ended := make(chan struct{})
			s.stop = func() { cancel(); <-ended }
			parts.Go(func() { defer close(ended); g.keepServing(ctx, s) })
		})
		parts.Go(func() { g.keepOffice(ctx) })
		for _, l := range g.links {
			if l.check != nil && g.o.serves(l.name) {
				parts.Go(func() { g.keepChecking(ctx, l) })
			}
		}
		for idle.Sleep(ctx, time.Minute) {
			g.keepTally()
		}
		g.startAll(nil)
		parts.Wait()
		return nil
	})
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil // stopped while it was starting
	}
	return err
}

// startAll has start run what is served now and what is approved later. With nil, nothing more is started.
func (g *gateway) startAll(start func(*served)) {
	g.following.Lock()
	defer g.following.Unlock()
	if g.start = start; start != nil {
		for _, s := range g.groups() {
			start(s)
		}
	}
}

// together works on all items at once, and gives all their errors.
func together[T any](items []T, work func(T) error) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { errs[i] = work(item) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// Once does all that is due, and tries again what failed before. Its error has all that is left undone.
func Once(ctx context.Context, o Options) error {
	return serve(ctx, o, func(ctx context.Context, g *gateway) error {
		upkeep := g.node.Upkeep(ctx)
		if g.node.Standing().Unreachable != "" {
			return upkeep
		}
		lanes := g.lanes()
		opened := make(chan struct{}, len(lanes))
		var announcing error
		var announcer sync.WaitGroup
		announcer.Go(func() {
			awaitDesk(ctx, opened)
			_, announcing = g.announcer.Pass(ctx, true)
		})
		passes := together(lanes, func(lane string) error {
			desk := g.deskOnce(ctx, lane)
			opened <- struct{}{}
			groups := slices.DeleteFunc(slices.Clone(g.groups()), func(s *served) bool { return s.entry.Network != lane })
			return errors.Join(desk, together(groups, func(s *served) error { return g.passOnce(ctx, s) }))
		})
		announcer.Wait()
		return errors.Join(upkeep, passes, announcing)
	})
}

func (g *gateway) passOnce(ctx context.Context, s *served) error {
	_, err := s.engine.Pass(ctx, true)
	if errors.Is(err, engine.ErrNotAdmitted) { // nothing is due from a gateway that is none
		g.o.Log.Warn("the gateway writes nothing to a group", "group", s.id, "error", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", s.id, err)
	}
	status := s.engine.Status()
	g.o.Log.Debug("pass done", "group", s.id, "imported", status.Imported, "exported", status.Exported, "waiting", status.Imports+status.Exports)
	return nil
}

// serve takes requests for as long as use runs.
func serve(ctx context.Context, o Options, use func(context.Context, *gateway) error) error {
	if err := cmp.Or(o.Config.Check(), o.checkGroupKey(o.GroupKey)); err != nil {
		return err
	} else if o.Only != "" && !o.Config.Uses(o.Only) {
		return fmt.Errorf("the settings have nothing on %s; add it there, or name another network", o.Only)
	}
	return with(ctx, o, func(ctx context.Context, g *gateway) error {
		socket, err := control.Listen(o.Config.Socket())
		if err != nil {
			return err
		}
		var listening sync.WaitGroup
		defer listening.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		listening.Go(func() { control.Serve(ctx, socket, g.do) })
		return use(ctx, g)
	})
}

// keepServing leaves failures to the engine, which logs them and says when to come again.
func (g *gateway) keepServing(ctx context.Context, s *served) {
	for retryNow := false; ; {
		next, _ := s.engine.Pass(ctx, retryNow)
		if retryNow = false; !idle.Sleep(ctx, breath) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			retryNow = true
		case <-s.source.Changed():
		case <-s.engine.Ordered():
		case <-time.After(min(next.Sub(g.o.Now()), g.interval())): // the clock may have been set back
		}
	}
}
