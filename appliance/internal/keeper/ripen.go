package keeper

import (
	"context"
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// roundPause parts two rounds of turns, so that a prover which fails at once does not spin.
const roundPause = time.Minute

// takePublished makes the chain go on from the one that nodes know, whoever extended that (UN-RFC 0025 section 3.3).
func (k *Keeper) takePublished(ctx context.Context, id *identity, m *manifest.Manifest) error {
	if m == nil || m.ID == id.looks.chain {
		return nil
	}
	err := id.chains.Adopt(ctx, id.key, keybound.ChainIn(m.Fields))
	if err == nil {
		id.looks.chain = m.ID
	}
	return err
}

// goOnFrom spares the work that a stick has done and not published.
func (id *identity) goOnFrom(ctx context.Context, chain ripen.Chain) error {
	held, err := id.chains.Chain(id.key)
	if err != nil || !chain.Extends(held) || ripen.Verify(ctx, id.key, chain, len(held)) != nil {
		return err
	}
	return id.chains.Adopt(ctx, id.key, chain)
}

// SetHot is told whether the prover rests for heat, which the page then says.
func (k *Keeper) SetHot(hot bool) { k.hot.Store(hot) }

func (k *Keeper) wakeRipening() {
	select {
	case k.newWork <- struct{}{}:
	default:
	}
}

// ripenAll gives the keys their turns until ctx ends. It begins
// anywhere, or a box that is often restarted would favour the first.
func (k *Keeper) ripenAll(ctx context.Context) {
	start, _ := keybound.Wait(k.o.Random, time.Hour)
	for ctx.Err() == nil {
		began, list, worked := time.Now(), k.all(), false
		first := int(start/time.Second) % max(len(list), 1)
		for _, id := range slices.Concat(list[first:], list[:first]) {
			worked = k.giveTurn(ctx, id) || worked
		}
		pause := lookEvery
		if worked {
			pause = roundPause - time.Since(began)
		}
		select {
		case <-ctx.Done():
		case <-k.newWork:
		case <-time.After(pause):
		}
	}
}

func (k *Keeper) giveTurn(ctx context.Context, id *identity) (worked bool) {
	// This waits for a docking, which may be bringing the chain to go on from.
	err := k.with(ctx, id.key, func(context.Context, *identity) error { return machine.MakeFolder(id.chains.Dir) })
	var chain ripen.Chain
	if err == nil {
		chain, err = id.chains.Chain(id.key)
	}
	ctx, stop := id.whileKept(ctx)
	defer stop()
	if worked = err == nil && chain.NextLength(ripen.Top) > 0; worked {
		err = k.o.Turn(ctx, id.chains, id.key, ripen.Top)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrNotKept) {
		k.o.Log.Warn("a kept key could not be ripened, and gets another turn later; check the card", "error", err)
	}
	return worked && err == nil
}

// chain gives a key's finished segments.
func (k *Keeper) chain(ctx context.Context, key keys.Public) (chain ripen.Chain, err error) {
	err = k.with(ctx, key, func(ctx context.Context, id *identity) error {
		k.lookForDocking(ctx, id)
		chain, err = id.chains.Chain(key)
		return err
	})
	return chain, err
}
