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

// verdict says what follows from a failed send or redaction: only a no about the event drops it.
// The code counts before the status (Client-Server API, "Standard error response").
func (s *Source) verdict(ctx context.Context, room string, failure error) error {
	switch code, status := codeOf(failure), statusOf(failure); {
	case code == mautrix.MForbidden.ErrCode:
		// A filter for spam has the same code, as has a rule against reactions. To wait for those would be for good.
		if may, err := s.mayWrite(ctx, room); err != nil || !may {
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

// mayWrite tells whether the room's own rules let the gateway send messages (Client-Server API, "m.room.power_levels").
func (s *Source) mayWrite(ctx context.Context, room string) (bool, error) {
	a := s.account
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
	// Since room version 12 the creator has all power, and is not listed.
	creator := s.portal && !power.Get("users."+gjson.Escape(a.options.User)).Exists()
	return creator || level("users", a.options.User) >= level("events", typeMessage), err
}
