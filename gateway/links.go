package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
)

// link is the gateway's presence on one network. Only what takes a context does I/O, and what a network lacks is nil.
type link struct {
	name, account string
	// source is given the group's ID in Unseenet too.
	source  func(g Group, id string) (network.Source, error)
	portal  func(Portal) (network.Counterpart, error)
	invited network.Invited
	// check reaches the account's server, and signs in.
	check   func(context.Context) error
	signIn  func(ctx context.Context, password Secret) (Secret, error)
	signOut func(context.Context) error
	// resume says in r how far unseenet-gateway had read a source.
	resume func(state takeover.State, s *served, r *engine.Records)
	close  func()

	// trouble is what check last said, and nil before that.
	trouble atomic.Pointer[string]
}

func openLink(o Options, name string) (*link, error) {
	open := map[string]func(Options, dialer) (*link, error){"nostr": openNostr, "matrix": openMatrix, "usenet": openUsenet}[name]
	if open == nil {
		return nil, fmt.Errorf("the gateway knows no network %s", article.Quote(name))
	}
	dial, err := outward(o.DialOut, o.Config.Section(name).Proxy)
	if err != nil {
		return nil, fmt.Errorf("[%s] %w", name, err)
	}
	l, err := open(o, dial)
	if err != nil {
		return nil, fmt.Errorf("[%s] %w", name, err)
	}
	l.name = name
	return l, nil
}

func (g *gateway) link(name string) *link {
	for _, l := range g.links {
		if l.name == name {
			return l
		}
	}
	return nil
}

func (g *gateway) hangUp() {
	for _, l := range g.links {
		l.close()
	}
}

// serves is false for the networks that Only leaves out. They are known all the same, so that nothing of theirs is refused.
func (o Options) serves(network string) bool { return o.Only == "" || o.Only == network }

// lanes name the networks that are served, each apart from the others. The desk has one even without any.
func (g *gateway) lanes() (names []string) {
	for _, l := range g.links {
		if g.o.serves(l.name) {
			names = append(names, l.name)
		}
	}
	if names == nil {
		return []string{""}
	}
	return names
}

// keepChecking lets the status say how an account fares, also one that has no group yet.
func (g *gateway) keepChecking(ctx context.Context, l *link) {
	const whileWell = 10 * time.Minute
	for {
		trouble, pause := "", max(g.interval(), whileWell)
		if err := l.check(ctx); err != nil {
			trouble, pause = err.Error(), max(g.interval(), time.Minute)
		}
		if l.trouble.Store(&trouble); !idle.Sleep(ctx, pause) {
			return
		}
	}
}

// LogIn tries a password on a network's server, and gives the secret that is to be kept in Keys: for Matrix
// a token, and for Usenet the password itself. It needs no key, and of the settings only that network's.
func LogIn(ctx context.Context, o Options, network string, password Secret) (Secret, error) {
	o.Config.Groups, o.Config.Portals = nil, nil
	l, err := openLink(o.complete(), network)
	if err != nil {
		return "", err
	}
	defer l.close()
	if l.signIn == nil {
		return "", errors.New(config.NetworkNamed(network).Title + " has no passwords")
	}
	return l.signIn(ctx, password)
}

// account does SignIn, SignOut and Leave.
func (g *gateway) account(ctx context.Context, r Request) (Secret, error) {
	if r.Action == SignIn && r.Settings != nil {
		o := g.o
		o.Config = *r.Settings
		return LogIn(ctx, o, r.ID, r.Password)
	} else if l := g.link(r.ID); r.Action == SignOut && l != nil && l.signOut != nil {
		return "", l.signOut(ctx)
	} else if r.Action == Leave && l != nil && l.invited != nil {
		return "", l.invited.Leave(ctx, r.Group, "The gateway's operator has stopped carrying this room.")
	}
	return "", errors.New("the gateway has no such account")
}
