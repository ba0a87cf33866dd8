package desk

import (
	"context"
	"slices"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/vault"
)

// Hook runs at a sync. It changes the vault with Note, since that is saved afterwards. A docking may have
// several rounds, so a hook does only what is still to be done. Its error is shown, and stops nothing else.
type Hook func(context.Context, *Round) error

// Round is one sync of some identities. There is none while the clock is in doubt.
type Round struct {
	// Identities are those that are synced now. A hook asks the network about no other.
	Identities []vault.Identity
	// Changes is true if the round only sends what the person has just changed.
	Changes bool
	// Report is what the sync did, for AfterSync.
	Report dock.Report

	hold, held []string
}

// MayPublish tells an AfterSync hook whether it may now post for the identity. If not, that would link it to
// another on the stick, and it gets a round of its own: at its moment, or when the person says "Renew now".
func (r *Round) MayPublish(id vault.Identity) bool {
	if !slices.Contains(r.hold, id.Name) || slices.ContainsFunc(r.Report.Identities, func(o dock.Identity) bool { return o.Name == id.Name && o.Posted() }) {
		return true
	}
	r.held = append(r.held, id.Name)
	return false
}

// BeforeSync adds a hook.
func (d *Desk) BeforeSync(h Hook) { d.before = append(d.before, h) }

// AfterSync adds a hook. It also runs after a sync that failed.
func (d *Desk) AfterSync(h Hook) { d.after = append(d.after, h) }

// AtEject adds a hook that runs before the last sync and write, however the desk is ended but for a pulled stick or a stopping box.
func (d *Desk) AtEject(h func(context.Context) error) { d.atEject = append(d.atEject, h) }

// sync runs one round, and saves. What went wrong is in the ledger.
func (d *Desk) sync(ctx context.Context, plan dock.Plan, changes bool) {
	r := &Round{Changes: changes, hold: plan.Hold}
	r.Identities = slices.DeleteFunc(d.Identities(), func(id vault.Identity) bool { return plan.Only != nil && !slices.Contains(plan.Only, id.Name) })
	var problems []string
	try := func(f func() error) bool {
		err := d.shielded(f)
		if err != nil {
			problems = append(problems, err.Error())
		}
		return err == nil
	}
	if try(func() error { return d.Clock(ctx) }) {
		for _, hook := range d.before {
			try(func() error { return hook(ctx, r) })
		}
		r.Report = d.docked.Sync(ctx, plan)
		d.enter(r.Report)
		// A hook may take minutes, and what has been published should not wait for it.
		d.save()
		for _, hook := range d.after {
			try(func() error { return hook(ctx, r) })
		}
	}
	if r.Report.Error != nil {
		problems = append(problems, r.Report.Error.Message)
	}
	d.mu.Lock()
	d.noteWaiting(r)
	if !changes {
		d.problems = nil
	}
	d.problems = appendNew(d.problems, problems...)
	d.mu.Unlock()
	d.save()
}

func (d *Desk) save() {
	if d.docked.Unsaved() {
		d.Step("Saving the vault")
	}
	_ = d.Save() // its failure is in the ledger
}

// maxWrites is how often a day the state goes out before ejecting (UN-RFC 0044 section 7.1).
const maxWrites = 3

// syncChanges saves what the person has changed, and sends it. The state is the default identity's.
func (d *Desk) syncChanges(ctx context.Context, last bool) error {
	d.mu.Lock()
	due := !d.changed.IsZero() || last && d.unsent && d.Attended()
	d.changed, d.unsent = time.Time{}, d.unsent || due
	d.stateWrites = slices.DeleteFunc(d.stateWrites, func(at time.Time) bool { return d.Now().Sub(at) > 24*time.Hour })
	due = due && (last || len(d.stateWrites) < maxWrites)
	d.mu.Unlock()
	d.save()
	for _, id := range d.Identities() {
		switch {
		case !id.Default:
		case id.Local: // nothing waits to be sent
			d.mu.Lock()
			d.unsent = false
			d.mu.Unlock()
		case due && !d.holdsState(id, last):
			d.sync(ctx, dock.Plan{Only: []string{id.Name}, Hold: d.holdable()}, true)
		}
	}
	return nil
}

// finish is a desk's last work.
func (d *Desk) finish(ctx context.Context) error {
	d.mu.Lock()
	d.leaving = true
	d.mu.Unlock()
	for _, hook := range d.atEject {
		if err := d.shielded(func() error { return hook(ctx) }); err != nil {
			d.Tell("", "Problem: "+err.Error()+".")
		}
	}
	err := d.syncChanges(ctx, true)
	d.leaveNothingWaiting(ctx)
	return err
}

// conclude saves whatever there is, also when the work was dropped.
func (d *Desk) conclude() Outcome {
	d.over.Store(true)
	d.save()
	var out Outcome
	d.concludeStay(&out)
	d.mu.Lock()
	defer d.mu.Unlock()
	cutShort := d.added > d.finished || d.dropped || !d.ending
	out.Problem, out.Ejected, out.Farewell = d.unsaved, d.ejecting && out.Until.IsZero(), d.farewellLines()
	if d.unsaved != nil && d.savedEdits < d.edits {
		out.Problem = &dock.Problem{Code: d.unsaved.Code, Message: d.unsaved.Message + ". The last changes made on the page were not saved: unlock the stick, and check them"}
	}
	out.Trouble = d.unsaved != nil || d.troubled() || cutShort
	out.Paired, out.Unsent = d.paired != nil, d.unsent
	return out
}
