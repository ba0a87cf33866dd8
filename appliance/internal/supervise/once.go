package supervise

import "context"

// Once runs one child to its end, and does not start it again.
func Once(ctx context.Context, o Options) error { return o.runOnce(ctx, func(string) {}) }

// Ask is Once for a child whose work has a result, which it gives in place of an address.
func Ask(ctx context.Context, o Options) (result string, err error) {
	err = o.runOnce(ctx, func(answer string) { result = answer })
	return result, err
}
