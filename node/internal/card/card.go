// Package card keeps a node within the size that its owner chose, and counts the wear on its card.
package card

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Options are what a Card works with.
type Options struct {
	Store *store.Store
	Judge *rules.Judge
	// Settings are changed by Open if they have forgotten that the store is an archive, or a long retention.
	Settings *settings.Settings
	// Meter reads what has been written so far.
	Meter  func() Reading
	Now    func() time.Time
	Timers schedule.Adder
	Log    *slog.Logger
}

// Card is safe for concurrent use.
type Card struct {
	o Options

	tending sync.Mutex    // taken first; guards told
	told    time.Duration // a window shorter than this is news

	mu       sync.Mutex // guards the rest
	ledger   ledger
	size     int64 // 0 until Start
	pressure store.Pressure
}

// Open takes up where the last run left off. Until Start nothing is removed and no size
// holds, so a store can be opened for an operator's command or an import.
func Open(o Options) (*Card, error) {
	c := &Card{o: o}
	if err := errors.Join(c.ledger.load(o.Store, o.Meter(), o.Now()), c.recallArchive(), c.recallRetention()); err != nil {
		return nil, fmt.Errorf("reading what the store remembers of its card: %w", err)
	}
	o.Store.SetArchive(o.Settings.Card.Archive)
	o.Store.SetRetention(o.Settings.Retention)
	c.told = o.Settings.Retention
	return c, nil
}

// Start makes the size hold, and sets the hourly timer. Run must follow.
func (c *Card) Start() {
	c.settleArchive()
	c.settleRetention()
	if !c.doubtsSize() {
		c.report(c.resize())
	}
	if c.o.Timers == nil {
		return
	}
	c.o.Timers.Add(schedule.Timer{
		Name: "upkeep of the store",
		// What has expired is hidden meanwhile, so a start need not hurry to delete it.
		First: func(now time.Time) time.Time { return now.Add(10 * time.Minute) },
		Run: func(ctx context.Context, now time.Time) (time.Time, error) {
			c.tend(ctx)
			return now.Add(time.Hour), nil
		},
	})
}

// Run makes room whenever it is wanted, until ctx ends. Where none can be had, it
// tries for up to a twentieth of the time.
func (c *Card) Run(ctx context.Context) {
	defer func() { c.report(c.saveLedger(worthSavingAtStop)) }()
	for {
		diskFull := false
		select {
		case <-ctx.Done():
			return
		case <-c.o.Store.RoomWanted():
		case <-c.o.Judge.RoomWanted():
			diskFull = true
		}
		began := time.Now()
		if made := c.tend(ctx); !made || diskFull {
			idle.Sleep(ctx, min(5*time.Second+20*time.Since(began), time.Hour))
		}
	}
}

// tend frees what has expired, then what does not fit, and tells whether that was enough.
func (c *Card) tend(ctx context.Context) bool {
	c.tending.Lock()
	defer c.tending.Unlock()
	before := c.o.Store.Floors()
	err := errors.Join(c.o.Judge.Maintain(ctx), c.resize())
	pressure, roomErr := c.o.Judge.MakeRoom(ctx)
	if ctx.Err() != nil {
		return false
	}
	if c.o.Store.Floors().Posts.After(before.Posts) {
		c.tellShortened()
	}
	if c.report(errors.Join(err, roomErr, c.saveLedger(worthSaving))); roomErr == nil {
		c.tellPressure(pressure)
	}
	return pressure == store.Roomy && roomErr == nil
}

func (c *Card) report(err error) {
	switch {
	case errors.Is(err, store.ErrFull):
		c.o.Log.Warn("the disk is too full to be tidied; free some space")
	case err != nil:
		c.o.Log.Error("the store could not be tidied; check the disk", "error", err)
	}
}

// tellShortened speaks when the window first shrinks and whenever it has lost another fifth, or an archive gives up history.
func (c *Card) tellShortened() {
	switch window := c.o.Judge.Retention(); {
	case window < c.told:
		c.told = window - window/5
		c.o.Log.Warn("retention is shortened to stay within the size; to keep more, raise [card] size or carry fewer groups",
			"days", int64(window/manifest.Day))
	case c.o.Judge.Archives():
		c.o.Log.Warn("the archive has given up its oldest posts to stay within the size; to keep more, raise [card] size",
			"up_to", c.o.Store.Floors().Posts.Format(time.DateOnly))
	}
}

func (c *Card) tellPressure(pressure store.Pressure) {
	c.mu.Lock()
	changed := pressure != c.pressure
	c.pressure = pressure
	c.mu.Unlock()
	if changed && pressure != store.Roomy {
		c.o.Log.Warn(causeOf(pressure))
	}
}

// causeOf says why a store is full, and what helps.
func causeOf(pressure store.Pressure) string {
	switch pressure {
	case store.OfState:
		return "group state and local groups fill the store's size, so new articles are put off and nothing is deleted; " +
			"raise [card] size, use a larger card, or carry fewer groups or less of the key space"
	case store.OfRecent:
		return "the newest posts fill the store's size, so new ones are put off until those are [card] min_days old; " +
			"raise [card] size, use a larger card, or carry fewer groups"
	case store.OfDoubt:
		return "the store has reached its size, and no room is made while the clock is in doubt; set or confirm the clock"
	default:
		return "the disk is full, so new articles are put off; free some space, or set a smaller [card] size"
	}
}
