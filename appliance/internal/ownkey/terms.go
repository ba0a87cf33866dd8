package ownkey

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

// patience bounds an exchange, however the node trickles its answer. A box answers
// a post only once it has passed it on.
const patience = 3 * time.Minute

// terms are what a node says that it wants, and what it has of the key.
type terms struct {
	nodePow, groupPow int
	level             ripen.Level
	// ripe is the key's ripe@, or nil, and chain is what that holds.
	ripe  *manifest.Manifest
	chain ripen.Chain
}

func (k *Key) ripeGroup() string { return manifest.GroupID(manifest.RipeName, k.public) }

// ask makes a connection for one exchange, since ripening and postage outlast any.
func (k *Key) ask(ctx context.Context, exchange func(*onntp.Client) error) error {
	ctx, stop := context.WithTimeout(onntp.WithCircuit(ctx, k.public.String()), patience)
	defer stop()
	client, err := onntp.Dial(ctx, k.o.Dial, k.o.Node, patience)
	if err != nil {
		return fmt.Errorf("the node cannot be reached: %w", err)
	}
	defer client.Close()
	return exchange(client)
}

// look asks for the terms of a post in group, which may be the key's ripe@.
func (k *Key) look(ctx context.Context, group string) (t terms, err error) {
	served := map[string]*manifest.Manifest{}
	err = k.ask(ctx, func(c *onntp.Client) error {
		t.nodePow, t.level = c.Terms()
		found, err := c.Manifests(slices.Compact([]string{k.ripeGroup(), group}))
		if _, ok := c.Capability(onntp.NewestCapability); ok && err == nil {
			// What a box holds may be behind the network, and a serial above that could still lose.
			var newest map[string][]byte
			newest, err = c.Newest([]string{k.ripeGroup()})
			maps.Copy(found, newest)
		}
		for id, raw := range found {
			if served[id], err = keybound.Verified(raw, id); err != nil {
				return fmt.Errorf("what the node serves for %s is not genuine (%w); use another node", id, err)
			}
		}
		return err
	})
	if err != nil {
		return t, err
	}
	if t.ripe = served[k.ripeGroup()]; t.ripe != nil {
		t.chain = keybound.ChainIn(t.ripe.Fields)
	}
	switch m := served[group]; {
	case group == k.ripeGroup():
	case m == nil:
		return t, fmt.Errorf("the node does not have the group %s; it comes once the box has pulled from a source or a peer", group)
	default:
		t.groupPow, t.level = m.MinPow, ripen.Minimum(t.level, m.MinRipe)
	}
	return t, nil
}
