package ownkey

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
)

// published is what the box remembers of a key's ripe@.
type published struct {
	// Serial is the highest that was ever signed (UN-RFC 0029 section 8).
	Serial int64 `json:"serial"`
	// Expires is that of the last manifest that a node was seen to serve.
	Expires time.Time `json:"expires"`
}

func (k *Key) published() note[published] {
	return note[published]{k, k.o.Ripener.Record(k.public, "published", "published 1")}
}

// note is a record in JSON, whose loss costs no more than an article too many.
type note[T published | announced] struct {
	key    *Key
	record machine.Record
}

func (n note[T]) load() (value T) {
	data, err := n.record.Load()
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.key.o.Log.Warn("a note of what a key has published cannot be read, so it is made anew; check the disk", "error", err)
	}
	return value
}

func (n note[T]) save(value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return n.record.Save(data)
}

// ripen gives a chain that extends the node's, and is as ripe as asked.
func (k *Key) ripen(ctx context.Context, t terms, asked *demands) (ripen.Chain, error) {
	if err := k.o.Ripener.Adopt(ctx, k.public, t.chain); err != nil {
		return nil, fmt.Errorf("taking over the key's published chain: %w", err)
	}
	return k.o.Ripener.Ripen(ctx, k.public, max(t.level, asked.level))
}

// showChain gives the chain that the node knows, after publishing one if it lacks
// that or the key has reached another level (UN-RFC 0025 section 3.4).
func (k *Key) showChain(ctx context.Context, t terms, asked *demands) (ripen.Chain, error) {
	chain, err := k.ripen(ctx, t, asked)
	if err != nil || chain.Level() <= t.chain.Level() && !asked.chainUnknown {
		return t.chain, err
	}
	if err := k.publish(ctx, t, chain, asked); err != nil {
		return nil, err
	}
	k.o.Timers.Wake(k.renewalName())
	return chain, nil
}

// publish posts ripe@ with the full lifetime: a key that posts is in use (UN-RFC 0029 section 4.1).
func (k *Key) publish(ctx context.Context, t terms, chain ripen.Chain, asked *demands) error {
	k.publishing.Lock()
	defer k.publishing.Unlock()
	known, body := k.published().load(), keybound.FirstRipeBody(k.public)
	if t.ripe != nil {
		known.Serial, body = max(known.Serial, t.ripe.Serial), t.ripe.Fields
	}
	bits := max(postage.Required(t.nodePow, 0, chain.Level().Surcharge()), asked.chainBits)
	a, err := k.send(ctx, func(now time.Time) (article.Message, error) {
		body, known.Serial = keybound.Renewed(body.With("ripening", chain.Value()), known.Serial, now)
		return manifest.Draft(k.ripeGroup(), body, now), k.published().save(known)
	}, chain, bits)
	if asked.learn(err, &asked.chainBits); err != nil {
		return err
	}
	// A node also answers 240 to a manifest that loses (UN-RFC 0004 section 3.2).
	if t, err = k.look(ctx, k.ripeGroup()); err != nil {
		return err
	} else if t.ripe == nil || t.ripe.ID != a.ID {
		return errors.New("the node does not serve the ripe@ that was sent to it; see that no other box has this key")
	}
	asked.chainUnknown, known.Expires = false, t.ripe.Expires
	k.o.Log.Info("a key's ripening is published", "key", k.o.Name, "level", chain.Level().String(), "until", known.Expires.Format(time.DateOnly))
	return k.published().save(known)
}
