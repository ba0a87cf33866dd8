package engine

import (
	"context"
	"errors"
	"fmt"

	"unseenet-box/gateway/internal/network"
)

// sayNotices sends the gateway's own words, which a listing asked for (UN-RFC 0037 section 6).
func (e *Engine) sayNotices(ctx context.Context) error {
	for key, prepared := range e.notices.All() {
		if _, err := e.sendOut(ctx, network.Prepared{Bytes: prepared}); isRefused(err) || errors.As(err, new(network.Stale)) {
			e.setAside(aside{Aside: Aside{ID: "notice", Author: e.profile.Host, Why: "the source does not take the gateway's notice: " + err.Error()}})
		} else if err != nil {
			return fmt.Errorf("sending the gateway's notice: %w", err)
		}
		e.notices.Delete(key)
	}
	return nil
}
