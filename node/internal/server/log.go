package server

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// sparseLog writes each message at most once a minute, so that a stranger can
// neither flood the log nor push other things out of it.
type sparseLog struct {
	log *slog.Logger

	mu    sync.Mutex
	noted map[string]noted
}

type noted struct {
	at      time.Time
	skipped int
}

func newSparseLog(log *slog.Logger) *sparseLog {
	return &sparseLog{log: log, noted: map[string]noted{}}
}

// note takes one of a fixed set of messages. Nothing in it may tell who read what.
func (l *sparseLog) note(level slog.Level, message string, attrs ...slog.Attr) {
	l.mu.Lock()
	last, known := l.noted[message]
	due := !known || time.Since(last.at) >= time.Minute
	if due {
		l.noted[message] = noted{at: time.Now()}
	} else {
		l.noted[message] = noted{last.at, last.skipped + 1}
	}
	l.mu.Unlock()
	if !due {
		return
	}
	if last.skipped > 0 {
		attrs = append(attrs, slog.Int("repeats", last.skipped))
	}
	l.log.LogAttrs(context.Background(), level, message, attrs...)
}
