package keeper

import (
	"context"
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

// Visit is what a docking tells the keeper of one identity. None of it is secret.
type Visit struct {
	Key keys.Public
	// InUse is false while its groups get the short first lifetime (UN-RFC 0029 section 4.1).
	InUse bool
	// Local is set if its state stays out of the network, so that an old state@ may lapse.
	Local bool
	// Groups gives expiries by name. The box need not carry them all: few nodes keep pictures.
	Groups map[string]time.Time
	Names  []Name
	// Chain is the stick's, which may go further than the Published level.
	Chain     ripen.Chain
	Published ripen.Level
}

// VisitOf is called in the process that has the vault open.
func VisitOf(v *vault.Vault, id vault.Identity) Visit {
	key := id.Key.Public()
	visit := Visit{
		Key: key, InUse: v.InUse(id), Local: id.Local, Groups: map[string]time.Time{}, Names: namesIn(v, key), Chain: v.Chain(key),
		Published: publishedIn(v, key),
	}
	for _, name := range manifest.KeyBoundNames() {
		text, _ := v.Manifest(manifest.GroupID(name, key)).Get("expires").Str()
		if expires, ok := manifest.ParseExpires(text); ok {
			visit.Groups[name] = expires
		}
	}
	return visit
}

func publishedIn(v *vault.Vault, key keys.Public) ripen.Level {
	return keybound.ChainIn(v.Manifest(manifest.GroupID(manifest.RipeName, key))).Level()
}

// docked takes in what a docking has found, and looks at the node at once.
func (k *Keeper) docked(ctx context.Context, v Visit) error {
	defer k.wakeRipening()
	return k.with(ctx, v.Key, func(ctx context.Context, id *identity) error {
		now, believed := k.o.Clock()
		err := k.change(id, func(e *entry) {
			e.InUse, e.Local, e.Names = v.InUse, v.Local, mergeNames(e.Names, v.Names)
			for _, name := range manifest.KeyBoundNames() {
				if v.Groups[name].After(e.Groups[name]) && !slices.Contains(e.Removed, name) {
					e.Groups[name] = v.Groups[name].UTC()
				}
				// No docking brings back what expired before the stick knew of it. The inbox's date is still its posts' end.
				if believed && v.Groups[name].IsZero() && now.After(e.Groups[name]) && name != manifest.InboxName {
					delete(e.Groups, name)
				}
			}
		})
		id.looks.registrars = nil // a new name's certificates may be among those passed over
		k.lookForDocking(ctx, id)
		return errors.Join(err, id.goOnFrom(ctx, v.Chain))
	})
}
