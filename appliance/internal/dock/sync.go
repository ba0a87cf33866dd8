package dock

import (
	"errors"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// stateSync is a merge that waits to hear whether it was published.
type stateSync struct {
	// skipped says why there was no merge, if there was none.
	skipped StateOutcome
	device  state.Device
	// network is all that is known to have been published, and current the newest manifest's part of it.
	network, current, merged state.State
	news                     bool
	err                      error
}

// mergeState merges the default identity's state, and edits state@ if that is
// worth a write. One manifest then serves as both write and renewal.
func (v *visit) mergeState() stateSync {
	g := v.group(manifest.StateName)
	if g.served != nil && g.fetched && v.id.Default && v.Now().Sub(g.served.Date) < manifest.StateInterval && g.served.Date.After(v.vault.StateWritten()) {
		v.vault.SetStateWritten(g.served.Date) // the first client heeds only this, and would be refused
	}
	switch {
	case v.id.Local:
		return stateSync{skipped: StateLocal}
	case !v.id.Default:
		return stateSync{skipped: StateNotDefault}
	case g.outcome == Removed:
		return stateSync{skipped: StateRemoved}
	case g.outcome != "":
		return stateSync{skipped: StateNotSynced}
	}
	var s stateSync
	served, ours, err := v.openStates(g)
	if err != nil {
		return stateSync{skipped: StateNotSynced, err: failure(CodeUnreadable, "%w; it was left as it is, and a newer unseenet-box may read it", err)}
	}
	switch s.device, err = v.vault.Device(v.id, v.key.OpenCache(v.stick.cache(), v.SpareKiB), v.editedBy()); {
	case errors.Is(err, vault.ErrOtherState):
		return stateSync{skipped: StateOtherIdentity}
	case err != nil:
		return stateSync{skipped: StateNotSynced, err: failure(CodeDamaged, "%w, so the state was not synced; use another copy of the vault", err)}
	}
	if s.network, s.current = served, served; g.behind() {
		s.network, s.current = state.Merge(served, ours), ours
	}
	// The vault's copy may have fields which the first client has since dropped.
	held, _ := v.openState(g.held)
	s.device.Extras, s.device.Published = state.Merge(s.device.Extras, held), held.Settings
	s.merged = s.device.Sync(s.network)
	s.err = v.editState(g, &s)
	return s
}

func (v *visit) openState(body canon.Value) (state.State, error) {
	field, _ := body.Get("state").Str()
	return state.Open(field, v.id.Key)
}

// openStates gives the served state and our own copy, each empty if there is
// none. A copy that cannot be read counts only while it is the newer.
func (v *visit) openStates(g *group) (served, ours state.State, err error) {
	if g.served != nil {
		if served, err = v.openState(g.served.Fields); err != nil {
			if g.behind() { // not even the vault's later one replaces it
				g.fail(failure(CodeUnreadable, "the node's cannot be read, and is older than the vault's; dock at another node"))
			}
			return served, ours, err
		}
	}
	if ours, err = v.openState(g.ours()); !g.behind() {
		err = nil
	}
	return served, ours, err
}

// editedBy is the latest time at which the vault can have been edited. Dating
// edits now would let one from a year in a drawer beat yesterday's removal.
func (v *visit) editedBy() time.Time {
	const farthestZone = 14 * time.Hour // FAT keeps local time
	latest := v.stick.info.ModTime().Add(farthestZone)
	if v.edited.After(latest) {
		latest = v.edited
	}
	if latest.Before(v.Now()) {
		return latest
	}
	return v.Now()
}

func (v *visit) editState(g *group, s *stateSync) error {
	fitted, err := s.merged.Fit()
	if err != nil {
		s.news = true
		return failure(CodeTooLarge, "%w; this stick has everything, but your other devices get its changes only once you have fewer contacts and groups", err)
	}
	s.news = !g.exists() || fitted.HasNews(s.current)
	fitted.Updated = max(fitted.Updated, state.Time(v.Now()))
	field, err := fitted.Seal(v.Random, v.id.Key)
	if err != nil {
		return err
	}
	body := g.newest()
	if !body.Exists() {
		body = keybound.FirstBody(v.id.Key.Public(), g.name, manifest.State)
	}
	// Read marks are no reason to write, but go along with a renewal.
	if g.renewal = body.With("state", canon.String(field)); s.news {
		g.edit = g.renewal
	}
	return nil
}

// mayWriteState applies the one-hour rule (UN-RFC 0044 section 7.1). A node that
// lacks the vault's last state may still have that one at once.
func (v *visit) mayWriteState(g *group, renew bool) bool {
	const rounding = 20 * time.Minute // of Date, and the time that postage takes
	now, written := v.Now(), v.vault.StateWritten()
	justWritten := v.id.Default && now.Sub(written).Abs() < manifest.StateInterval
	switch {
	case g.served != nil && article.Rounded(now).Sub(g.served.Date) < manifest.StateInterval:
		return false
	case g.behind() && justWritten:
		g.edit = canon.Value{}
		return !renew
	}
	return g.served == nil || !justWritten || written.Sub(g.served.Date) > rounding
}

// settleState puts the merge into the vault, once a node has been seen to hold a
// state. What was not published stays newer than the network's, and so pending.
func (v *visit) settleState(s stateSync) (StateOutcome, Changes) {
	g := v.group(manifest.StateName)
	switch {
	case s.skipped != "":
		return s.skipped, Changes{}
	case g.outcome == Removed:
		return StateRemoved, Changes{}
	case g.served == nil:
		return StateNotSynced, Changes{}
	}
	v.vault.SetState(v.id, s.merged, s.network.Read)
	changes := Changes{Received: difference(s.device.Held, s.merged), Sent: difference(s.current, s.merged)}
	switch {
	case !s.news:
		return StateInStep, changes
	case g.outcome == Published:
		return StatePublished, changes
	}
	return StatePending, changes
}

// difference counts the entries and settings in which merged is not as before.
func difference(before, merged state.State) (count Counts) {
	tally := func(list state.List) (n int) {
		for id, e := range merged.Lists[list] {
			if was, had := before.Lists[list][id]; had && !was.Says(e, list.BasicFields()) || !had && !e.Gone {
				n++
			}
		}
		return n
	}
	count = Counts{
		Groups: tally(state.Subscribed), People: tally(state.Following), Contacts: tally(state.Contacts),
		Ignored: tally(state.Ignored), Hidden: tally(state.Hidden), ClosedChats: tally(state.ClosedChats),
	}
	for _, name := range state.BasicSettings() {
		if !before.Settings.Fields.Get(name).Equal(merged.Settings.Fields.Get(name)) {
			count.Settings++
		}
	}
	return count
}
