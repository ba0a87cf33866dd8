package desk

import (
	"context"
	"slices"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/vault"
)

// Used is for after a post or a new contact. A new identity's groups then get their full lifetime at once
// (UN-RFC 0029 section 4.1), since its stick may not be back within the first. What would make a link waits for a docking.
func (d *Desk) Used(id vault.Identity) {
	if d.Note(func(v *vault.Vault) error { v.MarkInUse(id); return nil }) != nil {
		return // the stick has been locked
	}
	links := d.LinkWarning(id) != ""
	d.mu.Lock()
	defer d.mu.Unlock()
	if report, synced := d.reports[id.Name]; synced && !report.InUse && (!links || slices.Contains(d.signers, id.Name)) {
		d.add(Work{Title: "Renewing your new identity", Do: func(ctx context.Context) error {
			d.sync(ctx, dock.Plan{Only: []string{id.Name}}, true)
			return nil
		}})
	}
}
