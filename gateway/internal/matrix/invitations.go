package matrix

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/id"

	"unseenet-box/gateway/internal/network"
)

var _ network.Invited = (*Account)(nil)

// invitation is what the inviter's server says of a room.
type invitation struct {
	room, alias, by, unfit string
	network.Description
}

// invited is what the account knows of its invitations.
type invited struct {
	mu sync.Mutex
	// noneAt is a sync token at which there was none.
	noneAt string
	// aliases were seen to name the rooms that they are listed under.
	aliases map[string]string
}

// open spares the homeserver a full sync for as long as there is no invitation.
func (a *Account) open(ctx context.Context) (all []invitation, err error) {
	a.invited.mu.Lock()
	since := a.invited.noneAt
	a.invited.noneAt = ""
	a.invited.mu.Unlock()
	answer, err := a.sync(ctx, "", since, 0)
	if err != nil {
		return nil, err
	}
	if all = invitationsIn(answer.rooms, a.options.User); len(all) == 0 && answer.cut {
		return nil, a.failed(errTooLong)
	} else if len(all) == 0 {
		a.invited.mu.Lock()
		defer a.invited.mu.Unlock()
		a.invited.noneAt = answer.next
	}
	return all, nil
}

func invitationsIn(rooms gjson.Result, user string) (all []invitation) {
	for room, invite := range rooms.Get("invite").Map() {
		if !isID(room, '!') {
			continue
		}
		i, state := invitation{room: strings.Clone(room)}, map[string]gjson.Result{}
		for _, e := range invite.Get("invite_state.events").Array() {
			if kind, key := e.Get("type").Str, e.Get("state_key").Str; key == "" {
				state[kind] = e.Get("content")
			} else if kind == typeMember && key == user {
				i.by = network.OneLine(e.Get("sender").Str, maxTitle)
			}
		}
		if alias := state["m.room.canonical_alias"].Get("alias").Str; isAlias(alias) && CheckRoom(alias) == nil {
			i.alias = strings.Clone(alias)
		}
		if !state[typeJoinRules].Exists() { // a server need not tell, and the room is checked again once it is joined
			state[typeJoinRules] = gjson.Parse(`{"join_rule":"public"}`)
		}
		i.unfit, i.Description = unfit(state), description(state, cmp.Or(i.alias, i.room))
		if !gjson.Valid(invite.Raw) { // the answer was cut here, and declining it makes way for the rest
			i.unfit = "the invitations that wait for this gateway are more than it can read; invite it again later"
		}
		all = append(all, i)
	}
	slices.SortFunc(all, func(a, b invitation) int { return cmp.Compare(a.room, b.room) })
	return all
}

// invitationTo gives one without a room if there is none.
func (a *Account) invitationTo(ctx context.Context, room string) (invitation, error) {
	all, err := a.open(ctx)
	if i := slices.IndexFunc(all, func(i invitation) bool { return i.room == room }); i >= 0 {
		return all[i], nil
	}
	return invitation{}, err
}

// Invitations gives a room's id as ID, and its alias as Source only if that does name the room.
func (a *Account) Invitations(ctx context.Context) ([]network.Invitation, error) {
	all, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	a.invited.mu.Lock()
	known, aliases := a.invited.aliases, map[string]string{}
	a.invited.mu.Unlock()
	// Strangers choose the servers that are asked.
	brief, cancel := context.WithTimeout(ctx, 4*a.options.Patience)
	defer cancel()
	var invitations []network.Invitation
	for _, i := range all {
		if i.alias != "" && known[i.room] != i.alias {
			if room, _ := a.Resolve(brief, i.alias); room != i.room {
				i.alias = ""
			}
		}
		aliases[i.room] = i.alias
		group, _ := GroupName(a.options.Prefix, i.alias, "") // the operator names the others
		invitations = append(invitations, network.Invitation{
			ID: i.room, Source: cmp.Or(i.alias, i.room), Group: group, Title: i.Title, By: i.by, Unfit: i.unfit,
		})
	}
	a.invited.mu.Lock()
	defer a.invited.mu.Unlock()
	a.invited.aliases = aliases
	return invitations, ctx.Err()
}

// Decline shows the room's moderators why (UN-RFC 0037 section 6). It leaves no room that has been joined.
func (a *Account) Decline(ctx context.Context, room, why string) error {
	if i, err := a.invitationTo(ctx, room); i.room == "" {
		return err
	}
	return a.leave(ctx, room, why)
}

// Leave takes a room's id or its alias.
func (a *Account) Leave(ctx context.Context, address, why string) error {
	room, err := a.Resolve(ctx, address)
	if err != nil {
		return err
	}
	if joined, err := a.joined(ctx, room); !joined {
		return err
	}
	return a.leave(ctx, room, why)
}

func (a *Account) leave(ctx context.Context, room, why string) error {
	const maxWhy = 1024
	_, err := a.client.LeaveRoom(ctx, id.RoomID(room), &mautrix.ReqLeave{Reason: network.OneLine(why, maxWhy)})
	return a.failed(err)
}
