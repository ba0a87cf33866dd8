package gateway

import (
	"cmp"
	"context"
	"slices"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/matrix"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/takeover"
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
	return &link{
		account: c.Matrix.User, invited: unknownRooms{account, c.GroupsOn("matrix")}, check: account.Check, signOut: account.Logout, close: account.Close,
		source: func(g Group, id string) (network.Source, error) {
			return account.Source(matrix.Room{Address: g.ID, Name: g.SourceName(), Group: id, Operator: cmp.Or(c.Abuse, c.Contact), BothWays: g.Direction == config.Both})
		},
		portal: func(p Portal) (network.Counterpart, error) { return account.Portal(p.ID, p.Admins) },
		signIn: func(ctx context.Context, password Secret) (Secret, error) {
			how.Token = "" // it may be another server's
			_, token, err := matrix.Login(ctx, how, string(password))
			return Secret(token), err
		},
		resume: func(state takeover.State, s *served, r *engine.Records) {
			if room := state.Rooms[s.entry.ID]; room != "" {
				r.Since, r.Cursor = state.Matrix[room], matrix.Resume(room, state.Matrix[room])
			}
		},
	}, nil
}

// unknownRooms keeps the invitations of the settings' rooms from the desk, by whichever alias those name them.
type unknownRooms struct {
	*matrix.Account
	known []Group
}

func (u unknownRooms) Invitations(ctx context.Context) ([]network.Invitation, error) {
	open, err := u.Account.Invitations(ctx)
	for _, g := range u.known {
		if len(open) > 0 {
			room, _ := u.Resolve(ctx, g.ID) // the room's own listing tells of a failure
			open = slices.DeleteFunc(open, func(i network.Invitation) bool { return i.ID == room })
		}
	}
	return open, err
}
