package dock

import (
	"context"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

func chainIn(body canon.Value) ripen.Chain {
	chain, _ := ripen.ParseChain(body.Get("ripening"))
	return chain
}

func (v *visit) servedChain() ripen.Chain {
	if served := v.group(manifest.RipeName).served; served != nil {
		return chainIn(served.Fields)
	}
	return nil
}

// chainFor gives the chain whose end a manifest names in Key-Ripening: the one
// that the node holds, or for ripe@ its own (UN-RFC 0025 section 3.4).
func (v *visit) chainFor(g *group, body canon.Value) ripen.Chain {
	if g.name == manifest.RipeName {
		return chainIn(body)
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
	chain := chainIn(body)
	if served := v.servedChain(); !chain.Extends(served) {
		chain, g.edit = served, body.With("ripening", served.Value())
	}
	held := v.vault.Chain(key)
	if ripen.LevelOf(held.End().T) <= ripen.LevelOf(chain.End().T) || !held.Extends(chain) || ripen.Verify(ctx, key, held, len(chain)) != nil {
		return
	}
	if !body.Exists() {
		const days = 7 // it has no articles to keep
		body = v.firstBody(g, manifest.Channel).With("view", canon.String("data")).
			With("min_pow", canon.Int(0)).With("retention_days", canon.Int(days))
	}
	g.edit = body.With("ripening", held.Value())
}

// firstBody begins the manifest of a group that has none yet.
func (v *visit) firstBody(g *group, of manifest.Type) canon.Value {
	return canon.Object().With("v", canon.Int(1)).With("name", canon.String(g.name)).
		With("type", canon.String(string(of))).With("owner", canon.String(v.id.Key.Public().String()))
}

// recordChain lets no segment into the vault that does not verify.
func (v *visit) recordChain(ctx context.Context, served *manifest.Manifest) {
	key, chain := v.id.Key.Public(), chainIn(served.Fields)
	if len(chain) > 0 && (v.vault.Chain(key).Extends(chain) || ripen.Verify(ctx, key, chain, 0) == nil) {
		v.vault.RecordChain(key, chain)
	}
}
