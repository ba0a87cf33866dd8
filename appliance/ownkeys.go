package appliance

import "context"

// tendKeys ripens, renews and announces the box's own keys, until ctx ends.
func (b *Box) tendKeys(ctx context.Context, r *running) {}
