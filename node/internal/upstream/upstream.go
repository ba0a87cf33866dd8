// Package upstream deals with other nodes while a client waits: it hands on posts, and looks up what the node lacks.
package upstream

import (
	"io"
	"log/slog"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/store"
)

// Options are what an Upstream works with.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	Sources  *sources.Set
	Dial     onntp.Dialer
	Now      func() time.Time
	Random   io.Reader
	Log      *slog.Logger
}

// Upstream is safe for concurrent use.
type Upstream struct{ o Options }

// New makes no connection.
func New(o Options) *Upstream { return &Upstream{o} }

// Close ends its connections and goroutines.
func (u *Upstream) Close() {}
