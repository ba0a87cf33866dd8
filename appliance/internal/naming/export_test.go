package naming

import (
	"context"
	"time"
)

// RunOut has the time of the first few attempts pass at once.
func (n *Names) RunOut(attempts int, pass func(time.Duration)) {
	n.withTimeout = func(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
		if attempts--; attempts >= 0 {
			pass(limit)
			limit = 0
		}
		return context.WithTimeout(ctx, limit)
	}
}
