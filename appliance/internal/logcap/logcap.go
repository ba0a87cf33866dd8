// Package logcap keeps a fault that repeats from filling the disk with its log.
package logcap

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// In each window a message is written burst times, and then only counted.
const (
	window = 10 * time.Minute
	burst  = 10
	// Beyond maxKinds different messages in a window, the rest are counted as one.
	maxKinds = 100
	// maxValue cuts a value short, in characters.
	maxValue = 1000
)

// New gives a log, and a function that writes the counts not yet written.
// Debugging lines, which only verbose lets through, are never held back.
func New(w io.Writer, verbose bool) (log *slog.Logger, flush func()) {
	options := &slog.HandlerOptions{ReplaceAttr: shorten}
	if verbose {
		options.Level = slog.LevelDebug
	}
	text := slog.NewTextHandler(w, options)
	t := &tally{log: slog.New(text), counts: map[string]int64{}}
	return slog.New(handler{text, t}), t.flush
}

func shorten(_ []string, a slog.Attr) slog.Attr {
	if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		if text := a.Value.String(); len(text) > maxValue {
			return slog.String(a.Key, fmt.Sprintf("%.*s…", maxValue, text))
		}
	}
	return a
}

type handler struct {
	slog.Handler
	tally *tally
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	if r.Level > slog.LevelDebug && !h.tally.admit(r.Message) {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.tally}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.tally}
}

// tally counts the messages of one window, which the first of them opens.
type tally struct {
	log *slog.Logger

	mu     sync.Mutex
	counts map[string]int64
	timer  *time.Timer
}

func (t *tally) admit(message string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.counts) == 0 {
		t.timer = time.AfterFunc(window, t.flush)
	}
	if t.counts[message] == 0 && len(t.counts) >= maxKinds {
		message = "other messages"
	}
	t.counts[message]++
	return t.counts[message] <= burst
}

func (t *tally) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	for _, message := range slices.Sorted(maps.Keys(t.counts)) {
		if more := t.counts[message] - burst; more > 0 {
			t.log.Warn("repeats were left out of the log", "of", message, "count", more)
		}
	}
	clear(t.counts)
}
