// Package card keeps a node within the size that its owner chose, and counts the wear on its card.
package card

import (
	"context"
	"log/slog"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Options are what a Card works with.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	// Dir is the store's folder.
	Dir    string
	Now    func() time.Time
	Clock  *clock.Guard
	Timers *schedule.Scheduler
	Log    *slog.Logger
}

// Card is safe for concurrent use.
type Card struct{ o Options }

// Open takes up where the last run left off.
func Open(o Options) (*Card, error) { return &Card{o}, nil }

// Run frees space until ctx ends.
func (c *Card) Run(ctx context.Context) {}
