package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

const (
	typePower  = "m.room.power_levels"
	adminPower = 100
)

// Portal is a room that the gateway makes for an Unseenet group (UN-RFC 0037 section 7).
type Portal struct {
	*Source
	local  string
	admins []string
}

var _ network.Counterpart = (*Portal)(nil)

// Portal does no I/O. The admins are user ids.
func (a *Account) Portal(alias string, admins []string) (*Portal, error) {
	_, home, _ := split(a.options.User, '@')
	local, server, ok := split(alias, '#')
	if !ok || server != home {
		return nil, fmt.Errorf("a portal's room must be on the gateway's own homeserver, and %s is not; write it like #garden:%s", article.Quote(alias), home)
	}
	for _, admin := range admins {
		if err := CheckUser(admin); err != nil {
			return nil, err
		}
	}
	group, _ := GroupName(a.options.Prefix, alias, "") // the group is not named after it
	s := &Source{account: a, room: Room{Address: alias}, group: group, portal: true, changed: make(chan struct{}, 1)}
	return &Portal{Source: s, local: local, admins: admins}, nil
}

// Found touches no room that another account has made, and makes no second one when the first has lost its alias.
func (p *Portal) Found(ctx context.Context, about network.Portal) error {
	c, err := parseCursor(about.Cursor)
	if err != nil {
		return err
	}
	p.remember(c.Room, "")
	a, name := p.account, about.Name+" (Unseenet)"
	topic := "A portal to the Unseenet group " + about.Group + ". Messages are copied both ways, and arrive late on purpose. " +
		"Images and files are not carried. Its address is unseenet:" + about.Group
	if title := network.OneLine(about.Title, maxTitle); title != "" && title != about.Name {
		topic = title + " - " + topic
	}
	room, err := p.locate(ctx)
	if isMissing(err) && c.Room == "" {
		if err = p.create(ctx, name, topic); err != nil {
			return fmt.Errorf("making the room %s: %w", p.room.Address, err)
		}
		room, err = p.locate(ctx)
	}
	if err != nil {
		return err
	}
	if err := p.owned(ctx, room); err != nil {
		return err
	}
	state, err := a.states(ctx, room, typeName, typeTopic, typePower)
	if err != nil {
		return err
	}
	for _, want := range []struct{ kind, key, text string }{{typeName, "name", name}, {typeTopic, "topic", topic}} {
		if state[want.kind].Get(want.key).Str != want.text {
			if err := a.set(ctx, room, want.kind, "{"+quote(want.key)+":"+quote(want.text)+"}"); err != nil {
				return err
			}
		}
	}
	return p.appoint(ctx, room, state[typePower])
}

// create does without the directory where the homeserver keeps that to itself. Some then refuse the whole room.
func (p *Portal) create(ctx context.Context, name, topic string) error {
	request := &mautrix.ReqCreateRoom{Preset: "public_chat", Visibility: "public", RoomAliasName: p.local, Name: name, Topic: topic}
	_, err := p.account.client.CreateRoom(ctx, request)
	if err = p.account.failed(err); statusOf(err) == http.StatusForbidden {
		request.Visibility = "private"
		_, err = p.account.client.CreateRoom(ctx, request)
		err = p.account.failed(err)
	}
	return err
}

func (p *Portal) owned(ctx context.Context, room string) error {
	a := p.account
	// Older homeservers give the content alone, which names the creator in older rooms.
	made, err := a.get(ctx, map[string]string{"format": "event"}, "rooms", room, "state", typeCreate, "")
	creator := cmp.Or(made.Get("sender").Str, made.Get("creator").Str, a.options.User)
	if statusOf(err) == http.StatusForbidden || err == nil && creator != a.options.User {
		return p.refused("another account has made a room with that address; give the portal another")
	} else if err != nil {
		return err
	}
	return p.Join(ctx)
}

func (a *Account) set(ctx context.Context, room, kind, content string) error {
	_, err := a.client.SendStateEvent(ctx, id.RoomID(room), event.Type{Type: kind}, "", json.RawMessage(content))
	return a.failed(err)
}

// appoint gives the admins power, and invites those who have never been in the room.
func (p *Portal) appoint(ctx context.Context, room string, power gjson.Result) (err error) {
	a, levels := p.account, power.Raw
	// Since room version 12 the creator has more power than can be given, and is not listed.
	level := cmp.Or(power.Get("users").Map()[a.options.User].Int(), adminPower)
	for _, admin := range p.admins {
		if path := "users." + gjson.Escape(admin); admin != a.options.User && power.Get(path).Int() < level {
			if levels, err = sjson.Set(levels, path, level); err != nil {
				return err
			}
		}
	}
	if levels != power.Raw {
		if err := a.set(ctx, room, typePower, levels); err != nil {
			return err
		}
	}
	for _, admin := range p.admins {
		member, err := a.state(ctx, room, typeMember, admin)
		if err == nil && !member.Exists() {
			_, err = a.client.InviteUser(ctx, id.RoomID(room), &mautrix.ReqInviteUser{UserID: id.UserID(admin)})
			// One who cannot be invited can still join, and has the power then (Client-Server API, "Invite permission").
			if err = a.failed(err); statusOf(err) != 0 {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("inviting %s as an admin of %s: %w", admin, p.room.Address, err)
		}
	}
	return nil
}
