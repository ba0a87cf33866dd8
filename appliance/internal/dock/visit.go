package dock

import (
	"context"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

// visit is the docking of one identity.
type visit struct {
	*docking
	id   vault.Identity
	node link
	// groups has one for each key-bound name, ripe@ first.
	groups []*group
	inUse  bool
}

func (d *docking) visit(ctx context.Context, id vault.Identity) (Identity, error) {
	out := Identity{Name: id.Name, Default: id.Default, State: StateNotSynced, Groups: []Group{}}
	if id.Damaged {
		return out, failure(CodeDamaged, "its key in the vault is damaged, so it was left as it is; take the identity from another copy of the vault")
	}
	out.Fingerprint, out.InUse = id.Key.Public().Fingerprint(), d.vault.InUse(id)
	v := &visit{docking: d, id: id, node: link{Options: &d.Options, circuit: "identity " + out.Fingerprint}}
	defer v.node.close()
	d.say("Looking up", id.Name)
	if err := v.fetch(ctx); err != nil {
		return out, err
	}
	if err := v.checkClock(ctx); err != nil {
		return out, err
	}
	for _, g := range v.groups {
		v.record(ctx, g)
	}
	v.judgeUse()
	v.chooseChain(ctx)
	sync := v.mergeState()
	if out.Awaits = v.beginInbox(); out.Awaits == nil {
		if out.Held = v.held(); !out.Held {
			v.publishAll(ctx)
		}
	}
	v.settleInbox()
	out.State, out.Changes = v.settleState(sync)
	v.describe(&out)
	if v.node.lost != nil {
		return out, v.node.lost
	}
	return out, sync.err
}

func (v *visit) group(name string) *group {
	return v.groups[slices.IndexFunc(v.groups, func(g *group) bool { return g.name == name })]
}

// fetch asks for every name, since a vault need not know what other devices made.
func (v *visit) fetch(ctx context.Context) error {
	var ids []string
	for _, name := range manifest.KeyBoundNames() {
		id := manifest.GroupID(name, v.id.Key.Public())
		v.groups, ids = append(v.groups, &group{name: name, id: id, held: v.vault.Manifest(id)}), append(ids, id)
	}
	found, err := v.node.newest(ctx, ids...)
	var own map[string][]byte
	if err == nil && v.node.isBox {
		own, err = v.node.manifests(ctx, ids...)
	}
	if err != nil {
		return err
	}
	for _, g := range v.groups {
		if m, err := verified(own[g.id], g.id); err == nil {
			g.boxed = m.Fields
		}
		isState := g.name == manifest.StateName
		raw, served := found[g.id]
		if served {
			g.served, err = verified(raw, g.id)
		}
		switch {
		case served && err == nil:
		case served && !lacksLifetime(raw):
			g.fail(err)
		case g.held.Exists() || isState && v.id.Default && !v.id.Local:
			if removed, err := v.node.removed(ctx, g.id); err != nil {
				return err
			} else if removed {
				g.outcome = Removed
			}
		}
		if isState && v.id.Local && g.open() {
			g.outcome = KeptLocal
		}
	}
	return nil
}

// checkClock keeps a board that has lost the time from signing anything.
func (v *visit) checkClock(ctx context.Context) error {
	latest := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) // before the network began
	for _, g := range v.groups {
		if g.served != nil && g.served.Date.After(latest) {
			latest = g.served.Date
		}
	}
	const layout = "2 January 2006 15:04 MST"
	now := v.Now().UTC()
	if now.Add(article.MaxAhead).Before(latest) {
		return failure(CodeClock, "this machine's clock says %s, which is too early; set it, and dock again", now.Format(layout))
	}
	// What is dated ahead would be taken once its time came, and undo later edits.
	theirs, err := v.node.date(ctx)
	if !theirs.IsZero() && now.After(theirs.Add(article.MaxAhead)) {
		return failure(CodeClock, "this machine's clock says %s, and the node's %s; set the one that is wrong, and dock again", now.Format(layout), theirs.Format(layout))
	}
	return err
}

// record takes the node's manifest into the vault, unless that has a newer one.
func (v *visit) record(ctx context.Context, g *group) {
	if g.served == nil || g.behind() || g.outcome == KeptLocal {
		return
	}
	g.fetched = g.fetched || g.outcome == "" && !g.held.Equal(g.served.Fields)
	v.vault.Record(g.served)
	if g.name == manifest.RipeName {
		v.recordChain(ctx, g.served)
	}
}

func (v *visit) describe(out *Identity) {
	out.InUse, out.RenewAt = v.inUse, optionalTime(v.vault.RenewAt(v.id))
	for _, g := range v.groups {
		if !g.exists() && g.outcome == "" {
			continue
		}
		r := g.report()
		out.Groups = append(out.Groups, r)
		if r.Expires != nil && g.outcome != KeptLocal && (out.Expires == nil || r.Expires.Before(*out.Expires)) {
			out.Expires = r.Expires
		}
	}
}
