package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"unseenet-box/gateway/internal/network"
)

const (
	// A pass that is asked to do all it can waits out rate limits of up to shortLimit, and gives up
	// after maxWaits of them in a row with nothing sent.
	shortLimit = time.Minute
	maxWaits   = 5
)

// Limits has the rate limits that the gateway's accounts have met in sending, so that one group's wait is that
// of the account's others too. Its zero value is ready.
type Limits struct {
	mu  sync.Mutex
	met map[account]limit
}

type account struct{ network, name string }

type limit struct {
	network.Later
	at time.Time
}

func (l *Limits) check(a account, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	met := l.met[a]
	if passed := now.Sub(met.at); passed >= 0 && passed < met.After {
		return network.Later{Why: met.Why, After: met.After - passed}
	}
	return nil
}

func (l *Limits) note(a account, now time.Time, err error) {
	wait := limitOf(err)
	if wait == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.met == nil {
		l.met = map[account]limit{}
	}
	l.met[a] = limit{network.Later{Why: err.Error(), After: wait}, now}
}

// limitOf gives the wait that a failure asks for, or zero.
func limitOf(err error) time.Duration {
	asked, _ := errors.AsType[network.Later](err)
	return min(max(asked.After, 0), patience)
}

// sendOut journals all that has changed, and sends.
func (e *Engine) sendOut(ctx context.Context, prepared network.Prepared) (network.Place, error) {
	if err := e.commit(); err != nil {
		return network.Place{}, err
	}
	a := account{e.profile.Network, e.profile.Host}
	if err := e.o.Limits.check(a, e.o.Now()); err != nil {
		return network.Place{}, err
	}
	place, err := e.o.Source.Send(ctx, prepared)
	if e.o.Limits.note(a, e.o.Now(), err); err == nil {
		e.waits = 0
	}
	return place, err
}

// waitOut sleeps until the first short rate limit has passed, and tells whether there was one.
func (e *Engine) waitOut(ctx context.Context) bool {
	var until time.Time
	for _, t := range e.troubles {
		if wait := limitOf(t.err); wait > 0 && wait <= shortLimit {
			until = earlier(until, t.until)
		}
	}
	if e.waits++; until.IsZero() || e.waits > maxWaits {
		return false
	}
	e.o.Sleep(ctx, min(max(until.Sub(e.o.Now()), 0), shortLimit))
	e.next = time.Time{}
	return true
}
