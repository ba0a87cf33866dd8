// Package naming renews the registered names of a docked stick (UN-RFC 0019 section 6.3).
package naming

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

// RegistrarsCall gives the registrars' groups that the node carries, the project's first.
const RegistrarsCall desk.Call[struct{}, []string] = "names-registrars"

// Names are those of one desk.
type Names struct {
	desk *desk.Desk
	// withTimeout is context.WithTimeout.
	withTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)

	mu   sync.Mutex
	seen map[holding]sighting
}

type holding struct {
	key  keys.Public
	name string
}

// Hook has a desk learn of its names after each sync, and renew those that are due.
func Hook(d *desk.Desk) *Names {
	n := &Names{desk: d, withTimeout: context.WithTimeout, seen: map[holding]sighting{}}
	d.AfterSync(n.afterSync)
	return n
}

// Of gives an identity's names. Their stages mean nothing while the clock is in doubt.
func (n *Names) Of(id vault.Identity) (all []Standing) {
	key := id.Key.Public()
	held := n.desk.Vault().Naming().Held(key)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range held {
		all = append(all, judge(h, n.seen[holding{key, h.Name}], n.desk.Now()))
	}
	return all
}

// AskAgain forgets that a name's renewal was refused, and docks.
func (n *Names) AskAgain(id vault.Identity, name string) error {
	_, err := n.desk.Queue(desk.Work{Do: func(context.Context) error {
		for _, s := range n.Of(id) {
			if s.Name == name && s.WasRefused {
				return n.desk.Note(func(v *vault.Vault) error { v.SetNaming(v.Naming().WithoutRequest(name)); return nil })
			}
		}
		return nil
	}})
	if err != nil {
		return err
	}
	return n.desk.Dock()
}

func (n *Names) afterSync(ctx context.Context, round *desk.Round) (problems error) {
	if round.Changes {
		return nil
	}
	r, p, err := n.lookUp(ctx, round.Identities)
	for _, id := range round.Identities {
		if err != nil && len(n.Of(id)) > 0 {
			return fmt.Errorf("the registrar's group could not be read, so no name was renewed (%w); dock again later", err)
		} else if err == nil {
			problems = errors.Join(problems, n.learn(ctx, id, r, p), n.renewAll(ctx, round, id, r))
			n.tellOfLapses(id)
		}
	}
	return problems
}
