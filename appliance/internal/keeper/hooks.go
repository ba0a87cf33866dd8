package keeper

import (
	"context"
	"errors"
	"fmt"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

// Hook has a desk take the keeper's chains before each sync, which publishes a new level, and tell the keeper of the dates afterwards.
func Hook(d *desk.Desk) {
	// before gives the published level of the keys whose chains were taken. Hooks run one at a time.
	before := map[keys.Public]ripen.Level{}
	d.BeforeSync(func(ctx context.Context, r *desk.Round) (problems error) {
		for _, id := range r.Identities {
			key := id.Key.Public()
			chain, err := chainCall.Ask(ctx, d, key)
			if err == nil && len(chain) > 0 {
				before[key] = publishedIn(d.Vault(), key)
				err = takeChain(ctx, d.Vault(), d.Note, key, chain)
			}
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("the ripening of %q could not be taken from the keeper (%w); dock again later", id.Name, err))
			}
		}
		return problems
	})
	d.AfterSync(func(ctx context.Context, r *desk.Round) (problems error) {
		for _, id := range r.Identities {
			v := VisitOf(d.Vault(), id)
			if was, taken := before[v.Key]; taken && v.Published > was {
				d.Tell(id.Name, fmt.Sprintf("Its key has ripened to level %s. %s", v.Published, Saving(was, v.Published)))
			}
			if _, err := dockedCall.Ask(ctx, d, v); err != nil {
				problems = errors.Join(problems, fmt.Errorf("the keeper could not note the dates of %q (%w); check the card, and dock again", id.Name, err))
			}
		}
		return problems
	})
}

// takeChain verifies outside change, which holds up all else that reads the vault.
func takeChain(ctx context.Context, v *vault.Vault, change func(func(*vault.Vault) error) error, key keys.Public, chain ripen.Chain) error {
	held := v.Chain(key)
	if chain.End().T <= held.End().T {
		return nil
	}
	if !chain.Extends(held) {
		held = nil
	}
	if err := ripen.Verify(ctx, key, chain, len(held)); err != nil {
		return err
	}
	return change(func(v *vault.Vault) error { v.OfferChain(key, chain); return nil })
}

// Saving says in a sentence what a key gains from one level to a higher (UN-RFC 0025 sections 4 and 5).
func Saving(from, to ripen.Level) string {
	times := 1 << max(from.Surcharge()-to.Surcharge(), 0)
	switch {
	case times == 1:
		return "That lets it post on the many nodes that refuse an unripe key."
	case from == ripen.Unripe:
		return fmt.Sprintf("That lets it post on the many nodes that refuse an unripe key, and cuts its postage to 1/%d.", times)
	}
	return fmt.Sprintf("That cuts its postage to 1/%d.", times)
}
