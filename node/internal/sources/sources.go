// Package sources chooses the nodes that a box reads from and posts to, as an anonymous client.
package sources

import (
	"io"
	"log/slog"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// Options are what a Set works with.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	// Own is the node's key, by which it knows itself in a list.
	Own keys.Public
	// Tor is set if Dial goes through Tor. Without, there are only the sources in Settings.
	Tor    bool
	Dial   onntp.Dialer
	Now    func() time.Time
	Clock  *clock.Guard
	Timers *schedule.Scheduler
	Random io.Reader
	Log    *slog.Logger
}

// Source is a node that the box uses as a client would.
type Source struct{ Name, Address string }

// Set is a node's sources. It is safe for concurrent use, and a nil Set has none.
type Set struct{ o Options }

// New does no I/O beyond the store.
func New(o Options) (*Set, error) { return &Set{o}, nil }

// Any tells whether the node is meant to have sources, in reach or not.
func (s *Set) Any() bool { return false }

// For lists the sources that may carry a group, the most promising first. It does not wait.
func (s *Set) For(group string) []Source { return nil }

// Report tells the set how an attempt to reach a source went.
func (s *Set) Report(source Source, err error) {}
