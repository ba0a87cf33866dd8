package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix/id"

	"unseenet-box/gateway/internal/network"
)

// The types of events.
const (
	typeCreate     = "m.room.create"
	typeEncryption = "m.room.encryption"
	typeJoinRules  = "m.room.join_rules"
	typeMember     = "m.room.member"
	typeMessage    = "m.room.message"
	typeName       = "m.room.name"
	typeReaction   = "m.reaction"
	typeRedaction  = "m.room.redaction"
	typeTombstone  = "m.room.tombstone"
	typeTopic      = "m.room.topic"
)

const maxTitle = 255

var errUninvited = errors.New("ask the room's moderators to invite")

// Room is one that the settings name, with what the gateway's notice in it says (UN-RFC 0037 section 6).
type Room struct {
	// Address is an alias or an id. Name is as for GroupName.
	Address, Name string
	// Group is the Group ID, and Operator how people on Matrix reach the operator. Either may be empty.
	Group, Operator string
	BothWays        bool
}

// Source is a room.
type Source struct {
	account *Account
	room    Room
	group   string
	portal  bool

	changed  chan struct{}
	watching atomic.Bool
	// lost is set when the homeserver does not know the cursor's tokens.
	lost    bool
	exports exports

	mu sync.Mutex
	// pinned is the room's id, and position a sync token, as of the last listing.
	pinned, position string
	// declined is why, until the next invitation.
	declined string
}

var _ network.Source = (*Source)(nil)

// Source does no I/O. The first listing accepts the room's invitation.
func (a *Account) Source(r Room) (*Source, error) {
	group, err := GroupName(a.options.Prefix, r.Address, r.Name)
	if err != nil {
		return nil, err
	}
	return &Source{account: a, room: r, group: group, changed: make(chan struct{}, 1)}, nil
}

// Profile follows UN-RFC 0037 sections 2 and 4.2.
func (s *Source) Profile() network.Profile {
	return network.Profile{
		Network: "matrix", Source: s.room.Address, Host: s.account.options.User,
		Group: s.group, View: "chat", Kinds: []string{"chat"}, Edits: true, EditHeader: editHeader,
	}
}

func (s *Source) known() (pinned, position string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pinned, s.position
}

// locate gives the room's id, unless the alias has come to name another (UN-RFC 0037 section 3).
func (s *Source) locate(ctx context.Context) (string, error) {
	pinned, _ := s.known()
	room, err := s.account.Resolve(ctx, s.room.Address)
	switch {
	case pinned == "":
	case statusOf(err) >= http.StatusInternalServerError: // the alias's own server may be down
		return pinned, nil
	case err == nil && room != pinned:
		return "", network.Refused{Why: fmt.Sprintf("%s now names another room than the %s that was gatewayed, as after an upgrade; "+
			"to gateway the new room, have the gateway invited there and give it a group with a new name", s.room.Address, pinned)}
	}
	return room, err
}

// unfit says why a room with that state cannot be gatewayed (UN-RFC 0037 section 4.1), or nothing.
func unfit(state map[string]gjson.Result) string {
	switch {
	case state[typeEncryption].Exists():
		return "the room is encrypted, and only unencrypted rooms can be gatewayed"
	case state[typeCreate].Get("type").Str == "m.space":
		return "it is a space, and only the rooms in it can be gatewayed"
	case state[typeTombstone].Get("replacement_room").Str != "":
		return "the room has been replaced by " + network.OneLine(state[typeTombstone].Get("replacement_room").Str, maxTitle) +
			"; to gateway that one, have the gateway invited there and give it a group with a new name"
	case !isPublic(state[typeJoinRules]):
		return "the room is not public, and only rooms that anyone can join can be gatewayed"
	}
	return ""
}

func isPublic(joinRules gjson.Result) bool { return joinRules.Get("join_rule").Str == "public" }

func description(state map[string]gjson.Result, address string) network.Description {
	const maxAbout = 1024
	return network.Description{
		Title: cmp.Or(network.OneLine(state[typeName].Get("name").Str, maxTitle), address),
		About: network.OneLine(state[typeTopic].Get("topic").Str, maxAbout),
	}
}

func (a *Account) states(ctx context.Context, room string, kinds ...string) (state map[string]gjson.Result, err error) {
	state = map[string]gjson.Result{}
	for _, kind := range kinds {
		if state[kind], err = a.state(ctx, room, kind, ""); err != nil {
			return nil, err
		}
	}
	return state, nil
}

// joined tells whether the gateway is in the room. Whoever never was may not even ask.
func (a *Account) joined(ctx context.Context, room string) (bool, error) {
	own, err := a.state(ctx, room, typeMember, a.options.User)
	if statusOf(err) == http.StatusForbidden {
		return false, nil
	}
	return own.Get("membership").Str == "join", err
}

func (s *Source) refused(why string) error { return network.Refused{Why: s.room.Address + ": " + why} }

func (s *Source) fit(ctx context.Context, room string) error {
	state, err := s.account.states(ctx, room, typeEncryption, typeJoinRules, typeTombstone, typeCreate)
	if why := unfit(state); err == nil && why != "" {
		return s.refused(why)
	}
	return err
}

// consent gives the invitation to a room that the gateway is not in, and declines one that is unfit (UN-RFC 0037 section 6).
func (s *Source) consent(ctx context.Context, room string) (invitation, error) {
	i, err := s.account.invitationTo(ctx, room)
	if i.unfit != "" {
		err = s.account.Decline(ctx, room, i.unfit)
	}
	if err != nil {
		return i, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i.room != "" {
		s.declined = i.unfit
	}
	if s.declined != "" {
		return i, s.refused(s.declined)
	} else if i.room == "" {
		return i, fmt.Errorf("the gateway is not in %s, or has been removed from it; %w %s", s.room.Address, errUninvited, s.account.options.User)
	}
	return i, nil
}

// enter gives the id of the room once all holds that UN-RFC 0037 section 4.1 asks for.
func (s *Source) enter(ctx context.Context) (string, error) {
	room, err := s.locate(ctx)
	if err != nil {
		return "", err
	}
	joined, err := s.account.joined(ctx, room)
	if err == nil && !joined {
		if _, err = s.consent(ctx, room); err == nil {
			_, err = s.account.client.JoinRoomByID(ctx, id.RoomID(room))
			err = s.account.failed(err)
		}
	}
	if err != nil {
		return "", err
	}
	return room, s.fit(ctx, room)
}

// Join accepts an invitation, and never enters a room without one (UN-RFC 0037 section 5.1).
func (s *Source) Join(ctx context.Context) error {
	_, err := s.enter(ctx)
	return err
}

// preview goes by what a room shows to anybody, so that its group can be made before the invitation comes.
func (s *Source) preview(ctx context.Context, uninvited error) (network.Description, error) {
	summary, err := s.account.getIn(ctx, "v1", nil, "room_summary", s.room.Address)
	if err != nil || !summary.Get("join_rule").Exists() { // a private room shows nothing, and nor does a server before Matrix 1.15
		return network.Description{}, uninvited
	}
	state := map[string]gjson.Result{
		typeName: summary, typeTopic: summary, typeJoinRules: summary, typeEncryption: summary.Get("encryption"),
		typeCreate: summary.Get(`{"type":room_type}`),
	}
	if why := unfit(state); why != "" {
		return network.Description{}, s.refused(why)
	}
	return description(state, s.room.Address), nil
}

// Describe does not join: until the gateway has, it goes by the invitation or a preview.
func (s *Source) Describe(ctx context.Context) (network.Description, error) {
	room, err := s.locate(ctx)
	if err != nil {
		return network.Description{}, err
	}
	if joined, err := s.account.joined(ctx, room); err != nil {
		return network.Description{}, err
	} else if !joined {
		i, err := s.consent(ctx, room)
		if errors.Is(err, errUninvited) {
			return s.preview(ctx, err)
		}
		return i.Description, err
	}
	if err := s.fit(ctx, room); err != nil {
		return network.Description{}, err
	}
	state, err := s.account.states(ctx, room, typeName, typeTopic)
	return description(state, s.room.Address), err
}

// Member counts an invitation, which is how a room admits a gateway.
func (s *Source) Member(ctx context.Context, account string) (network.Membership, error) {
	if !isID(account, '@') {
		return network.Stranger, nil
	}
	room, err := s.locate(ctx)
	if err != nil {
		return network.Unknown, err
	}
	member, err := s.account.state(ctx, room, typeMember, account)
	if err != nil {
		return network.Unknown, err
	}
	if is := member.Get("membership").Str; is == "join" || is == "invite" {
		return network.Member, nil
	}
	return network.Stranger, nil
}

// Serves gives them all: a room tells of each removal by a redaction.
func (s *Source) Serves(_ context.Context, ids []string) ([]string, error) { return ids, nil }
