package dock

import (
	"context"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

func (v *visit) servedChain() ripen.Chain {
	if served := v.group(manifest.RipeName).served; served != nil {
		return keybound.ChainIn(served.Fields)
	}
	return nil
}

// chainFor gives the chain whose end a manifest names in Key-Ripening: the one
// that the node holds, or for ripe@ its own (UN-RFC 0025 section 3.4).
func (v *visit) chainFor(g *group, body canon.Value) ripen.Chain {
	if g.name == manifest.RipeName {
		return keybound.ChainIn(body)
	}
	return v.servedChain()
}

// chooseChain edits ripe@ where its newest manifest will not do: a node takes
// only a chain that extends its own, and a new level is to be published (UN-RFC
// 0025 sections 3.3 and 3.4).
func (v *visit) chooseChain(ctx context.Context) {
	g, key := v.group(manifest.RipeName), v.id.Key.Public()
	if g.outcome != "" {
		return
	}
	body := g.newest()
	chain := keybound.ChainIn(body)
	if served := v.servedChain(); !chain.Extends(served) {
		chain, g.edit = served, body.With("ripening", served.Value())
	}
	held := v.vault.Chain(key)
	if ripen.LevelOf(held.End().T) <= ripen.LevelOf(chain.End().T) || !held.Extends(chain) || ripen.Verify(ctx, key, held, len(chain)) != nil {
		return
	}
	if !body.Exists() {
		body = keybound.FirstRipeBody(key)
	}
	g.edit = body.With("ripening", held.Value())
}

// recordChain lets no segment into the vault that does not verify.
func (v *visit) recordChain(ctx context.Context, served *manifest.Manifest) {
	key, chain := v.id.Key.Public(), keybound.ChainIn(served.Fields)
	if len(chain) > 0 && (v.vault.Chain(key).Extends(chain) || ripen.Verify(ctx, key, chain, 0) == nil) {
		v.vault.RecordChain(key, chain)
	}
}
