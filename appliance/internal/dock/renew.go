package dock

import (
	"context"
	"slices"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
)

// UN-RFC 0029 section 4.1.
const (
	firstLifetime  = 60 * manifest.Day
	firstDueWithin = 30 * manifest.Day
)

// judgeUse decides which lifetime the identity's groups get (UN-RFC 0029 section 4.1).
func (v *visit) judgeUse() {
	if v.id.Default && slices.ContainsFunc(v.groups, (*group).open) {
		v.vault.CountDay(v.id, v.Now())
	}
	if v.inUse = v.vault.InUse(v.id) || slices.ContainsFunc(v.groups, v.showsUse); v.inUse {
		v.vault.MarkInUse(v.id)
	}
}

func (v *visit) showsUse(g *group) bool {
	const long = firstLifetime + manifest.Day // the first client counts from the time before rounding
	switch {
	case !g.exists():
		return false
	case g.name != manifest.InboxName && g.name != manifest.RipeName && g.name != manifest.StateName:
		return true // only these three come unasked
	case g.served != nil && g.served.Expires.Sub(g.served.Date) > long:
		return true
	}
	return g.expires().IsZero() || g.expires().Sub(v.Now()) > long
}

func (v *visit) lifetime() time.Duration {
	if v.inUse {
		return manifest.MaxLifetime
	}
	return firstLifetime
}

// runsOut tells whether an open group has less than that time left.
func (v *visit) runsOut(g *group, within time.Duration) bool {
	return g.open() && g.exists() && g.expires().Sub(v.Now()) < within
}

// overdue tells whether g is a reason to renew now. A stick is not here when its
// moment comes, so once that would have passed, it is not waited for.
func (v *visit) overdue(g *group) bool {
	if !v.inUse {
		return v.runsOut(g, firstDueWithin)
	}
	moment := v.vault.RenewAt(v.id)
	return v.runsOut(g, keybound.DueWithin-keybound.MomentWithin) || v.runsOut(g, keybound.DueWithin) && !moment.IsZero() && !moment.After(v.Now())
}

// held tells whether the plan keeps the identity from publishing something. A state's news go
// out at once, and the renewal with them, since it then shows nothing more.
func (v *visit) held() bool {
	state := v.group(manifest.StateName)
	if !slices.Contains(v.Hold, v.id.Name) || state.open() && state.edit.Exists() {
		return false
	}
	return slices.ContainsFunc(v.groups, func(g *group) bool { return v.overdue(g) || g.open() && (g.behind() || g.edit.Exists()) })
}

// publishAll posts at most one manifest for each group.
func (v *visit) publishAll(ctx context.Context) {
	// What is overdue goes first, and the others join only if some of it is taken.
	// Else a group that this node refuses would have them all renewed at every docking.
	// Before all goes a ripe@ that the node lacks, since it judges the others by that.
	renewing, together := slices.ContainsFunc(v.groups, v.overdue), false
	for _, g := range v.groups {
		overdue := v.overdue(g)
		if overdue || g.name == manifest.RipeName && g.open() && (g.behind() || g.edit.Exists()) {
			v.publish(ctx, g, renewing)
			together = together || overdue && g.outcome.posted()
		}
	}
	for _, g := range v.groups {
		if g.open() && (together || g.behind() || g.edit.Exists()) {
			v.publish(ctx, g, together)
		}
	}
	v.drawMoment(together)
}

// drawMoment gives an identity that is due a moment of its own, so that renewals
// do not link the identities on a stick (UN-RFC 0029 section 11).
func (v *visit) drawMoment(renewed bool) {
	now, moment := v.Now(), v.vault.RenewAt(v.id)
	due := v.inUse && slices.ContainsFunc(v.groups, func(g *group) bool {
		return g.exists() && g.outcome != Removed && g.outcome != KeptLocal && g.expires().Sub(now) < keybound.DueWithin
	})
	waits := slices.ContainsFunc(v.groups, func(g *group) bool {
		left := g.expires().Sub(now)
		return (g.open() || g.outcome == Restored) && keybound.DueWithin-keybound.MomentWithin <= left && left < keybound.DueWithin
	})
	switch {
	case renewed || !due:
		v.vault.SetRenewAt(v.id, time.Time{})
	case waits && (moment.IsZero() || moment.Sub(now) > keybound.MomentWithin):
		// Without randomness there is no moment, and the identity waits until it is overdue.
		if wait, err := keybound.Wait(v.Random, keybound.MomentWithin); err == nil {
			v.vault.SetRenewAt(v.id, now.Add(wait))
		}
	}
}
