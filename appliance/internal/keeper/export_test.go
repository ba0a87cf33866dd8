package keeper

import (
	"context"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// Tend is one minute of Run, for a test that moves the clock by days.
func (k *Keeper) Tend(ctx context.Context) { k.tend(ctx) }

// SetRoom changes the quota, and what is left free of the disk.
func (k *Keeper) SetRoom(quota, reserve int64) { k.quota, k.reserve = quota, reserve }

// Ripened does the prover's work for a key at once.
func (k *Keeper) Ripened(ctx context.Context, key keys.Public, chain ripen.Chain) error {
	return k.with(ctx, key, func(ctx context.Context, id *identity) error { return id.chains.Adopt(ctx, key, chain) })
}

// RipeKey has a chain of level 0.
func RipeKey() (keys.Private, ripen.Chain) { r := ripeKey(); return r.Private, r.chain }
