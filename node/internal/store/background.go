package store

import (
	"context"
	"time"

	"unseenet-box/internal/idle"
)

const (
	syncDelay = 2 * time.Second
	// Unsynced frames stay in memory. At the first size the timer is cut short; at the second, Update waits.
	earlyBacklog = 1 << 20
	maxBacklog   = 4 << 20

	// A store that has gone quiet gives back the overlay's memory, if that is enough to be worth the wear.
	quietDelay   = time.Minute
	quietOverlay = 1.0 / 16

	// retryDelay spaces out work that a failing or full disk would otherwise ask for without end.
	retryDelay = 10 * time.Second
)

// wanted wakes the background. Nothing ticks, so an idle store does nothing at all.
type wanted struct {
	sync, syncNow, checkpoint, cleaning, mending chan struct{}
}

func newWanted() wanted {
	signal := func() chan struct{} { return make(chan struct{}, 1) }
	return wanted{signal(), signal(), signal(), signal(), signal()}
}

// schedule follows each commit. The caller holds the lock.
func (s *Store) schedule() {
	idle.Wake(s.wanted.sync)
	if s.log.Backlog() > earlyBacklog {
		idle.Wake(s.wanted.syncNow)
	}
	if s.due(1) {
		idle.Wake(s.wanted.checkpoint)
	}
}

// await reports whether the signal came, or the delay passed, before the store closed. Either may be nil.
func await(ctx context.Context, signal <-chan struct{}, delay <-chan time.Time) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-delay:
	}
	return ctx.Err() == nil
}

func (s *Store) syncInBackground(ctx context.Context) {
	failing := false
	for await(ctx, s.wanted.sync, nil) && await(ctx, s.wanted.syncNow, time.After(syncDelay)) {
		err := s.Sync()
		if err != nil && !failing {
			s.logger.Error("the store could not be synced; nothing is acknowledged until it can", "error", err)
		}
		if failing = err != nil; failing {
			idle.Wake(s.wanted.sync)
			await(ctx, nil, time.After(retryDelay))
		} else if s.overlayAbove(quietOverlay) {
			idle.Wake(s.wanted.checkpoint)
		}
	}
}

func (s *Store) checkpointInBackground(ctx context.Context) {
	var quiet <-chan time.Time
	for {
		share := 1.0
		select {
		case <-ctx.Done():
			return
		case <-s.wanted.checkpoint:
			quiet = time.After(quietDelay)
		case <-quiet:
			share = quietOverlay
		}
		if s.checkpointIf(share) != nil {
			await(ctx, nil, time.After(retryDelay))
		}
	}
}

func (s *Store) repairInBackground(ctx context.Context) {
	var pause <-chan time.Time
	for cleaning, failing := s.wanted.cleaning, false; ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-pause:
			cleaning = s.wanted.cleaning
			continue
		case <-s.wanted.mending:
			err = s.mend()
		case <-cleaning:
			if s.upkeep.TryLock() { // otherwise Expire is at it
				err = s.clean(ctx)
				s.upkeep.Unlock()
			}
			cleaning, pause = nil, time.After(retryDelay)
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.logger.Warn("the store could not be cleaned or repaired", "error", err)
		}
		failing = err != nil
	}
}
