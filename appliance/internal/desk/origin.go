package desk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

// Origin is where the vault comes from, for a stick that has none.
type Origin struct {
	// Name is that of a new identity, or with Restore the one under which the box keeps copies.
	Name    string
	Restore bool
	// Back is how many copies to go back from the newest.
	Back int
}

// Copy is a vault's file that the box has kept.
type Copy struct {
	Made time.Time
	File []byte
}

// CopiesCall gives one copy of each vault that is kept under the name. Only a passphrase tells whose is meant.
const CopiesCall Call[Origin, []Copy] = "spare-copies"

// Restored tells whether the vault has just come from a copy on the box.
func (d *Desk) Restored() bool { return d.order.Origin != nil && d.order.Origin.Restore }

// furnish gives the stick its vault, if the order says so.
func (d *Desk) furnish(ctx context.Context) *dock.Problem {
	origin := d.order.Origin
	if origin == nil {
		return nil
	}
	var file []byte
	var problem *dock.Problem
	if origin.Restore {
		file, problem = d.keptVault(ctx, *origin)
	} else {
		file, problem = d.newVault(origin.Name)
	}
	if problem != nil {
		return problem
	}
	return dock.ProblemOf(dock.Place(string(d.order.Root), file, d.Writable))
}

func (d *Desk) newVault(name string) ([]byte, *dock.Problem) {
	key, err := keys.Generate(d.Random())
	if err != nil {
		return nil, dock.ProblemOf(err)
	}
	file, err := d.seal(vault.New(name, key).Plaintext())
	return file, dock.ProblemOf(err)
}

func (d *Desk) seal(plaintext []byte) ([]byte, error) {
	cost := cmp.Or(d.world.Cost, vault.DefaultCost())
	if uint64(cost.KiB) > d.world.SpareKiB {
		return nil, fmt.Errorf("a vault's lock takes %d MiB of memory, and the box has only %d MiB free; restart the box, and try again", cost.KiB>>10, d.world.SpareKiB>>10)
	}
	return vault.Seal(d.Random(), string(d.order.Passphrase), cost, plaintext)
}

// keptVault answers alike, and as slowly, whether the name or the passphrase is wrong.
func (d *Desk) keptVault(ctx context.Context, origin Origin) ([]byte, *dock.Problem) {
	copies, err := CopiesCall.Ask(ctx, d, origin)
	if err != nil {
		return nil, dock.ProblemOf(err)
	}
	if len(copies) == 0 {
		_, _ = d.seal(nil) // only for the time that it takes
	}
	for _, c := range copies {
		if _, err := vault.Unseal(c.File, string(d.order.Passphrase), d.world.SpareKiB); err == nil {
			d.Tell("", "The vault was restored from the box's copy of "+web.Date(c.Made)+".")
			return c.File, nil
		}
	}
	message := "no copy on this box opens with that name and that passphrase; check both"
	if uint64(vault.DefaultCost().KiB) > d.world.SpareKiB {
		message = "the box has too little memory free to open a vault; restart it, and try again"
	}
	return nil, &dock.Problem{Code: dock.CodePassphrase, Message: message}
}
