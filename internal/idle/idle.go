// Package idle lets goroutines sleep, and wake one another.
package idle

import (
	"context"
	"time"
)

// Sleep waits for d, and tells whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool { return SleepOr(ctx, d, nil) }

// SleepOr is Sleep that a signal cuts short.
func SleepOr(ctx context.Context, d time.Duration, signal <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// Wake sends a signal unless one is pending.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
