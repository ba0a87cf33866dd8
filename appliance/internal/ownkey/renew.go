package ownkey

import (
	"context"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/ripen"
)

func (k *Key) renewalName() string { return "renew the " + k.o.Name }

// moment draws the time of the next renewal. Each key has its own, so that
// renewals do not link them (UN-RFC 0029 sections 4 and 11).
func (k *Key) moment(now time.Time) time.Time {
	k.publishing.Lock()
	defer k.publishing.Unlock()
	return k.momentFor(k.published().load().Expires, now)
}

func (k *Key) momentFor(expires, now time.Time) time.Time {
	if due := expires.Add(-keybound.DueWithin); due.After(now) {
		return due.Add(k.wait(keybound.MomentWithin))
	}
	// A box that was off for long leaves itself time to try again.
	return now.Add(k.wait(max(min(keybound.MomentWithin, expires.Sub(now)/4), time.Hour)))
}

// wait is half way without randomness, which must not stop a renewal.
func (k *Key) wait(within time.Duration) time.Duration {
	if wait, err := keybound.Wait(k.o.Random, within); err == nil {
		return wait
	}
	return within / 2
}

// renew repeats ripe@ if that is due, and gives the next moment.
func (k *Key) renew(ctx context.Context, now time.Time) (next time.Time, err error) {
	asked := demands{level: ripen.Unripe}
	err = asked.insist(func() error {
		t, err := k.look(ctx, k.ripeGroup())
		switch {
		case err != nil:
			return err
		case t.ripe != nil && t.ripe.Expires.Sub(now) > keybound.DueWithin:
			next = k.momentFor(t.ripe.Expires, now)
			return k.remember(t)
		case t.ripe == nil && k.published().load().Expires.IsZero():
			return nil // the key has no groups yet
		}
		chain, err := k.ripen(ctx, t, &asked)
		if err == nil && len(chain) > 0 {
			err = k.publish(ctx, t, chain, &asked)
			next = k.moment(now)
		}
		return err
	})
	return next, err
}

// remember notes what the node serves, if the box has forgotten it.
func (k *Key) remember(t terms) error {
	k.publishing.Lock()
	defer k.publishing.Unlock()
	known := k.published().load()
	if !known.Expires.Before(t.ripe.Expires) {
		return nil
	}
	return k.published().save(published{max(known.Serial, t.ripe.Serial), t.ripe.Expires})
}
