package matrix

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"

	"unseenet-box/gateway/internal/network"
)

// verdict says what follows from a failed send: only a no about the event drops it.
// The code counts before the status (Client-Server API, "Standard error response").
func (s *Source) verdict(ctx context.Context, p parcel, failure error) error {
	switch code, status := codeOf(failure), statusOf(failure); {
	case code == mautrix.MForbidden.ErrCode:
		// A filter for spam has the same code, and to wait for it would hold up all other exports for good.
		if may, err := s.account.maySend(ctx, p.Room, p.Type); err != nil || !may {
			return fmt.Errorf("%w; ask the moderators of %s to let %s write", failure, s.room.Address, s.account.options.User)
		}
	case strings.HasPrefix(code, "M_USER_"), code == "M_RESOURCE_LIMIT_EXCEEDED", code == "M_UNAUTHORIZED", code == mautrix.MUnrecognized.ErrCode:
		return failure
	case code == mautrix.MTooLarge.ErrCode, status == http.StatusRequestEntityTooLarge, status == http.StatusBadRequest && code != "":
	default:
		return failure
	}
	return network.Refused{Why: failure.Error()}
}

// maySend tells whether the room's own rules let the gateway send events of a type (Client-Server API, "m.room.power_levels").
func (a *Account) maySend(ctx context.Context, room, kind string) (bool, error) {
	if joined, err := a.joined(ctx, room); !joined {
		return false, err
	}
	power, err := a.state(ctx, room, typePower, "")
	level := func(table, key string) int64 {
		if own := power.Get(table + "." + gjson.Escape(key)); own.Exists() {
			return own.Int()
		}
		return power.Get(table + "_default").Int()
	}
	return level("users", a.options.User) >= level("events", kind), err
}
