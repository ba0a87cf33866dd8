package matrix

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/id"

	"unseenet-box/gateway/internal/network"
)

// Retract redacts every version of an event of the gateway's own, or the room would go on showing an earlier one.
// One that is redacted needs nothing.
func (s *Source) Retract(ctx context.Context, target string) error {
	room, _, err := s.here(ctx)
	if err != nil {
		return err
	}
	a := s.account
	e, err := a.event(ctx, room, target)
	switch {
	case err != nil:
		return err
	case e.id == "":
		return network.Refused{Why: "the gateway cannot see that message in " + s.room.Address + "; ask the room's moderators to remove it"}
	case e.sender != a.options.User:
		return network.Refused{Why: "another account sent that message to Matrix, and only it or the room's moderators can remove it"}
	case e.isRedacted():
		return nil
	}
	var versions []string
	if s.portal { // nowhere else are edits sent
		if versions, err = a.versions(ctx, room, cmp.Or(related(e.content, "m.replace"), target)); err != nil {
			return err
		}
	}
	// The target goes last, since a second attempt finds the others by it.
	for _, version := range append(slices.DeleteFunc(versions, func(v string) bool { return v == target }), target) {
		_, err := a.client.RedactEvent(ctx, id.RoomID(room), id.EventID(version), mautrix.ReqRedact{TxnID: transaction(room, "redact "+version)})
		if err != nil {
			return s.verdict(ctx, room, a.failed(err))
		}
	}
	return nil
}

// versions gives the gateway's edits of an event, and then the event. Anybody can send what claims to be an edit.
func (a *Account) versions(ctx context.Context, room, first string) (ids []string, err error) {
	const maxPages, perPage = 100, 20 // which fit one answer
	query := map[string]string{"limit": strconv.Itoa(perPage)}
	for range maxPages {
		page, err := a.getIn(ctx, "v1", query, "rooms", room, "relations", first, "m.replace")
		if err != nil {
			return nil, err
		}
		for _, raw := range page.Get("chunk").Array() {
			if e := parseEvent(raw); e.sender == a.options.User {
				ids = append(ids, e.id)
			}
		}
		if query["from"] = page.Get("next_batch").Str; query["from"] == "" {
			break
		}
	}
	return append(ids, first), nil
}
