package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/matrix"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/internal/article"
)

// CheckHomeserver says what is wrong with a homeserver's address.
func CheckHomeserver(url string) error { return matrix.CheckURL(url) }

// CheckMatrixUser says what is wrong with a user id.
func CheckMatrixUser(user string) error { return matrix.CheckUser(user) }

func openMatrix(o Options, dial dialer) (*link, error) {
	c := o.Config
	how := matrix.Options{Homeserver: c.Matrix.Homeserver, User: c.Matrix.User, Token: string(o.Keys.MatrixToken), Dial: dial, Prefix: c.Matrix.Prefix, Now: o.Now}
	account, err := matrix.NewAccount(how)
	if err != nil {
		return nil, err
	}
	rooms := unknownRooms{Account: account}
	for _, g := range config.GroupsOn(c, "matrix") {
		rooms.known = append(rooms.known, g.ID)
	}
	for _, p := range c.Portals {
		if p.Network == "matrix" {
			rooms.known = append(rooms.known, p.ID)
		}
	}
	return &link{
		account: c.Matrix.User, invited: rooms, check: account.Check, signOut: account.Logout, close: account.Close,
		source: func(g Group, id string) (network.Source, error) {
			return account.Source(matrix.Room{Address: g.ID, Name: config.SourceName(g), Group: id, Operator: cmp.Or(c.Abuse, c.Contact), BothWays: g.Direction == config.Both})
		},
		portal: func(p Portal) (network.Counterpart, error) { return account.Portal(p.ID, p.Admins) },
		signIn: func(ctx context.Context, password Secret) (Secret, error) { return signInToMatrix(ctx, how, password) },
		resume: func(state takeover.State, s *served, r *engine.Records) {
			if room := state.Rooms[s.entry.ID]; room != "" {
				r.Since, r.Cursor = state.Matrix[room], matrix.Resume(room, state.Matrix[room])
			}
		},
	}, nil
}

// signInToMatrix refuses a user that the homeserver spells otherwise: it forgives that in a login, and nowhere else.
func signInToMatrix(ctx context.Context, how matrix.Options, password Secret) (Secret, error) {
	user, token, err := matrix.Login(ctx, how, string(password))
	if err != nil || user == how.User {
		return Secret(token), err
	}
	how.Token = token
	if unwanted, err := matrix.NewAccount(how); err == nil {
		defer unwanted.Close()
		_ = unwanted.Logout(ctx) // nobody has the token
	}
	return "", fmt.Errorf("the homeserver calls that account %s; write it just so, and sign in again", article.Quote(user))
}

// unknownRooms keeps the desk from the rooms of the settings, by whichever alias those name them.
type unknownRooms struct {
	*matrix.Account
	known []string
}

// knownIDs leaves it to a room's own listing to tell of a failure.
func (u unknownRooms) knownIDs(ctx context.Context) (ids []string) {
	for _, address := range u.known {
		if room, err := u.Resolve(ctx, address); err == nil {
			ids = append(ids, room)
		}
	}
	return ids
}

func (u unknownRooms) Invitations(ctx context.Context) ([]network.Invitation, error) {
	open, err := u.Account.Invitations(ctx)
	if len(open) == 0 {
		return nil, err
	}
	known := u.knownIDs(ctx)
	return slices.DeleteFunc(open, func(i network.Invitation) bool { return slices.Contains(known, i.ID) }), err
}

func (u unknownRooms) Leave(ctx context.Context, address, why string) error {
	room, err := u.Resolve(ctx, address)
	if err != nil || slices.Contains(u.knownIDs(ctx), room) {
		return err
	}
	return u.Account.Leave(ctx, room, why)
}
