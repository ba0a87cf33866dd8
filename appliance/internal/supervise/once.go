package supervise

import "context"

// Once runs one child to its end, and does not start it again.
func Once(ctx context.Context, o Options) error { return o.runOnce(ctx, func(string) {}) }
