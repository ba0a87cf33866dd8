package matrix

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"unseenet-box/gateway/internal/network"
)

const parcelVersion = 1

var _ network.Reactor = (*Source)(nil)

// parcel is an event that waits to be sent.
type parcel struct {
	V          int
	Room, Type string
	// Key is what makes it the same again. Since is a sync token from before any attempt to send it.
	Key, Since string
	Content    json.RawMessage
}

func (p parcel) prepared() network.Prepared {
	p.V = parcelVersion
	stored, _ := json.Marshal(p) // its content is JSON
	return network.Prepared{Bytes: stored}
}

// transaction gives the id under which a homeserver takes a request once (UN-RFC 0037 section 5.2).
func transaction(room, key string) string {
	return fmt.Sprintf("unseenet-%.16x", sha256.Sum256([]byte(room+" "+key)))
}

// here gives the room's id and a sync token that is not in the future.
func (s *Source) here(ctx context.Context) (room, position string, err error) {
	if room, position = s.known(); position != "" {
		return room, position, nil
	}
	if room, err = s.locate(ctx); err != nil {
		return "", "", err
	}
	now, err := s.account.sync(ctx, room, "", 0)
	return room, now.next, err
}

// event gives one without an id if the gateway cannot see it.
func (a *Account) event(ctx context.Context, room, id string) (roomEvent, error) {
	raw, err := a.get(ctx, nil, "rooms", room, "event", id)
	if isMissing(err) {
		err = nil
	}
	return parseEvent(raw), err
}

// original gives the event itself, or the one that it edits: clients show nothing under an edit.
func (a *Account) original(ctx context.Context, room, id string) (roomEvent, error) {
	e, err := a.event(ctx, room, id)
	if edited := related(e.content, "m.replace"); edited != "" {
		return a.event(ctx, room, edited)
	}
	return e, err
}

// answered asks the homeserver where the last of the parents stands.
func (a *Account) answered(ctx context.Context, room string, parents []network.Place) (answered, error) {
	if len(parents) == 0 {
		return answered{}, nil
	}
	parent, err := a.original(ctx, room, parents[len(parents)-1].ID)
	if err != nil || parent.id == "" {
		return answered{id: parents[len(parents)-1].ID}, err
	}
	to := answered{id: parent.id}
	if !parent.content.Get(markerPath).Exists() && parent.sender != a.options.User && isID(parent.sender, '@') {
		to.author = parent.sender
	}
	if id := related(parent.content, "m.thread"); id != "" {
		// A homeserver refuses a thread whose root it lacks, or whose root is in one.
		root, err := a.event(ctx, room, id)
		if !root.content.Get(relationPath + ".rel_type").Exists() {
			to.root = root.id
		}
		return to, err
	}
	return to, nil
}

// Prepare follows UN-RFC 0037 section 5.2.
func (s *Source) Prepare(ctx context.Context, o network.Outgoing) (network.Prepared, error) {
	room, position, err := s.here(ctx)
	if err != nil {
		return network.Prepared{}, err
	}
	to, err := s.account.answered(ctx, room, o.Parents)
	if err != nil {
		return network.Prepared{}, err
	}
	if o.Edits.ID != "" {
		if first, err := s.account.event(ctx, room, o.Edits.ID); err != nil {
			return network.Prepared{}, err
		} else if first.isRedacted() {
			return network.Prepared{}, network.Refused{Why: "it is an edit of a message that has been removed from the room"}
		}
	}
	c, err := compose(o, to, s.portal)
	if err != nil {
		return network.Prepared{}, err
	}
	return parcel{Room: room, Type: typeMessage, Key: c.Marker, Since: position, Content: c.json()}.prepared(), nil
}

// PrepareReaction follows UN-RFC 0048 section 9.
func (s *Source) PrepareReaction(ctx context.Context, r network.Reaction) (network.Prepared, error) {
	room, position, err := s.here(ctx)
	if err != nil {
		return network.Prepared{}, err
	}
	target, err := s.account.original(ctx, room, r.To.ID)
	if err != nil {
		return network.Prepared{}, err
	} else if target.id == "" {
		return network.Prepared{}, network.Refused{Why: "the room does not have the message that it is a reaction to"}
	}
	c := content{Marker: r.ID.String(), Relation: &relation{Type: "m.annotation", Event: target.id, Key: r.Emoji}}
	return parcel{Room: room, Type: typeReaction, Key: c.Marker, Since: position, Content: c.json()}.prepared(), nil
}

// notice is the one that follows the gateway's joining.
func (s *Source) notice(room, joining, position string) network.Prepared {
	c := content{Type: "m.notice", Body: noticeText(s.room, s.group), Notice: true, Mentions: &mentions{}}
	return parcel{Room: room, Type: typeMessage, Key: joining, Since: position, Content: c.json()}.prepared()
}

// Send checks the room once more. A transaction id counts for one login and a short time, so it first looks for the event too.
func (s *Source) Send(ctx context.Context, prepared network.Prepared) (network.Place, error) {
	var p parcel
	if json.Unmarshal(prepared.Bytes, &p) != nil || p.V != parcelVersion {
		return network.Place{}, network.Stale{Why: "it was not prepared for Matrix by this version of the gateway"}
	}
	room, err := s.locate(ctx)
	if err == nil && room != p.Room {
		return network.Place{}, network.Stale{Why: "it was prepared for another room"}
	} else if err == nil {
		err = s.fit(ctx, room)
	}
	if closed, ok := errors.AsType[network.Refused](err); ok {
		return network.Place{}, errors.New(closed.Why) // which is no verdict on the message
	} else if err != nil {
		return network.Place{}, err
	}
	a := s.account
	if place, err := a.sent(ctx, p); err != nil || place.ID != "" {
		return place, err
	}
	answer, err := a.client.SendMessageEvent(ctx, id.RoomID(room), event.Type{Type: p.Type}, p.Content, mautrix.ReqSendEvent{TransactionID: transaction(room, p.Key)})
	if err == nil && (answer == nil || !isID(answer.EventID.String(), '$')) {
		err = errNotMatrix
	}
	if err != nil {
		return network.Place{}, s.verdict(ctx, room, a.failed(err))
	}
	return network.Place{ID: answer.EventID.String(), Author: a.options.User}, nil
}

// sent finds what an earlier attempt has left in the room.
func (a *Account) sent(ctx context.Context, p parcel) (place network.Place, err error) {
	ours := gjson.ParseBytes(p.Content)
	filter := `{"types":[` + quote(p.Type) + `],"senders":[` + quote(a.options.User) + `]}`
	err = a.walk(ctx, stretch{room: p.Room, from: p.Since, filter: filter}, func(events []gjson.Result) bool {
		for _, raw := range events {
			e := parseEvent(raw)
			marked := e.content.Get(markerPath).Exists() || e.content.Get(noticePath).Exists()
			if marked && e.sender == a.options.User && e.content.Get(markerPath).Str == ours.Get(markerPath).Str {
				place = network.Place{ID: e.id, Author: e.sender}
			}
		}
		return place.ID == ""
	})
	if statusOf(err) == http.StatusBadRequest { // the token is another homeserver's
		return place, nil
	}
	return place, err
}
