package home

import (
	"context"
	"fmt"
	"math"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// Publish makes body a group's manifest, and gives it as the node then serves it. Its serial
// is raised above the highest that was seen. The owner's key is ripened first if it must be.
func (c *Client) Publish(ctx context.Context, group string, body canon.Value, owner Signer) (*manifest.Manifest, error) {
	k, err := c.lookUp(ctx, group, false)
	if err != nil {
		return nil, err
	}
	t, err := c.termsOf(ctx, k.served)
	if err != nil {
		return nil, err
	}
	// The group key is seldom at hand, so this is also when its ripe@ is renewed.
	chain, err := c.showChain(ctx, owner, t.level, false)
	if err != nil {
		return nil, err
	}
	return c.publish(ctx, group, body, owner, chain)
}

func (c *Client) publish(ctx context.Context, group string, body canon.Value, owner Signer, chain ripen.Chain) (*manifest.Manifest, error) {
	t, err := c.termsOf(ctx, nil) // a group's own price is not for its manifests (UN-RFC 0004 section 3.3)
	if err != nil {
		return nil, err
	}
	serial, _ := body.Get("serial").LooseInt()
	if highest := c.known(group).serial(); manifest.IsKeyBound(group) {
		body, _ = keybound.Renewed(body, max(serial-1, highest), c.o.Now())
	} else {
		body = body.With("serial", canon.Int(max(serial, min(highest, math.MaxInt64-1)+1)))
	}
	a, err := c.sign(ctx, withChain(manifest.Draft(group, body, c.o.Now()), chain), owner.Key, t.bits(chain.Level()))
	if err == nil {
		_, err = manifest.Parse(a)
	}
	if err == nil {
		err = c.post(ctx, a, owner)
	}
	if err != nil {
		return nil, fmt.Errorf("publishing %s: %w", group, err)
	}
	return c.readBack(ctx, a)
}

// readBack is needed because a node also answers 240 to a manifest that loses (UN-RFC 0004 section 3.2).
func (c *Client) readBack(ctx context.Context, sent *article.Article) (*manifest.Manifest, error) {
	k, err := c.lookUp(ctx, sent.Group, false)
	if err != nil {
		return nil, err
	} else if k.served == nil || k.served.ID != sent.ID {
		return nil, fmt.Errorf("the node does not serve the manifest of %s that was sent to it; see that nobody else uses the key, and try again", sent.Group)
	}
	return k.served, nil
}
