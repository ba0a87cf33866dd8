package desk

import (
	"context"
	"errors"
	"slices"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/vault"
)

// Identities that publish at one time are seen to share a stick, so each is given a moment of its own
// (UN-RFC 0029 section 11). The moments are kept in the vault, where the first client also honours them.

// MaxStay is the time within which UN-RFC 0029 section 4 wants a moment.
const MaxStay = keybound.MomentWithin

// renewals is who waits, and for how long. Desk.mu guards it.
type renewals struct {
	// waiting names the identities that have something to publish, and were held back.
	waiting []string
	// until is the end of the stay, or zero if none was named.
	until time.Time
}

// staying and unanswered need d.mu.
func (d *Desk) staying() bool    { return d.until.After(d.Now()) }
func (d *Desk) unanswered() bool { return len(d.waiting) > 0 && !d.staying() }

func (r *renewals) noteWaiting(round *Round) {
	for _, id := range round.Report.Identities {
		waits := id.Held || slices.Contains(round.held, id.Name)
		if waits {
			r.waiting = appendNew(r.waiting, id.Name)
		} else if id.Error == nil && !round.Changes {
			r.waiting = slices.DeleteFunc(slices.Clone(r.waiting), func(name string) bool { return name == id.Name })
		}
	}
}

func (d *Desk) beginDocking() {
	d.mu.Lock()
	d.until = d.order.Until
	if stay := d.usualStay(); stay > 0 && !d.staying() {
		d.until = d.Now().Add(stay)
	}
	switch {
	case d.order.Ejecting:
	case d.order.Waking:
		d.add(Work{Do: d.wake})
	default:
		d.add(Work{Title: "Syncing your stick", Do: d.dock})
	}
	d.mu.Unlock()
	if !d.Attended() {
		d.end(d.order.Ejecting)
	}
}

// usualStay is how long a stick is taken to stay when nobody is there to say. It needs d.mu.
func (d *Desk) usualStay() (stay time.Duration) {
	if d.Attended() || d.order.Waking || d.order.Ejecting || d.paired == nil {
		return 0
	}
	if d.order.LeftIn {
		stay = 24 * time.Hour
	}
	return max(stay, d.paired.Stay)
}

// holdable names the identities that can be made to wait.
func (d *Desk) holdable() (names []string) {
	d.mu.Lock()
	staying := d.staying()
	d.mu.Unlock()
	v, all := d.Vault(), d.Identities()
	if len(all) < 2 || !d.Attended() && !staying {
		return nil
	}
	for _, id := range all {
		// A stick that is always pulled before its stay is over must not be put off for ever.
		if moment := v.RenewAt(id); d.Attended() || moment.IsZero() || moment.After(d.Now()) {
			names = append(names, id.Name)
		}
	}
	return names
}

// Dock syncs every identity again, as at unlocking.
func (d *Desk) Dock() error {
	_, err := d.Queue(Work{Title: "Syncing your stick", Do: d.dock})
	return err
}

func (d *Desk) dock(ctx context.Context) error {
	d.sync(ctx, dock.Plan{Hold: d.holdable()}, false)
	d.mu.Lock()
	waiting, staying := d.waiting, d.staying()
	alone := len(waiting) == 1 && len(appendNew(waiting, slices.Concat(d.posted, d.signers)...)) == 1
	d.mu.Unlock()
	switch {
	case alone && (!staying || !d.Attended()): // it is linked to nobody
		d.sync(ctx, dock.Plan{Only: waiting}, false)
	case staying:
		return d.drawMoments(d.due(!d.order.LeftIn))
	}
	return nil
}

// due names those that wait, and if asked also those that have a moment in the coming weeks.
func (d *Desk) due(withMoment bool) []string {
	d.mu.Lock()
	names := d.waiting
	d.mu.Unlock()
	v := d.Vault()
	for _, id := range d.Identities() {
		if withMoment && !v.RenewAt(id).IsZero() {
			names = appendNew(names, id.Name)
		}
	}
	return names
}

// drawMoments gives each a moment in the rest of the stay, unless it has one there.
func (d *Desk) drawMoments(names []string) error {
	d.mu.Lock()
	now, until := d.Now(), d.until
	within := map[string]time.Duration{}
	for _, name := range names {
		within[name] = until.Sub(now)
		// What runs out does not wait until it has, and what has run out does not wait long.
		if expires := d.reports[name].Expires; expires != nil && expires.After(now) {
			within[name] = min(within[name], expires.Sub(now)/2)
		} else if expires != nil {
			within[name] = min(within[name], time.Hour)
		}
	}
	d.mu.Unlock()
	err := d.Note(func(v *vault.Vault) error {
		for _, id := range v.Identities() {
			limit, named := within[id.Name]
			if moment := v.RenewAt(id); !named || moment.After(now) && moment.Sub(now) <= limit {
				continue
			}
			wait, err := keybound.Wait(d.Random(), max(limit, time.Second))
			if err != nil {
				return err
			}
			v.SetRenewAt(id, now.Add(wait))
		}
		return nil
	})
	d.save()
	return err
}

// Stay gives each identity that is due a random moment within that time, and locks the desk. The box opens the stick again for each.
func (d *Desk) Stay(ctx context.Context, stay time.Duration) error {
	if stay <= 0 || stay > MaxStay {
		return errors.New("a stay lasts 30 days at most; choose a shorter one")
	}
	if err := errors.Join(d.Clock(ctx), d.issueTicket()); err != nil {
		return err
	}
	_, err := d.Queue(Work{Title: "Choosing the moments", Do: func(context.Context) error {
		d.mu.Lock()
		d.until = d.Now().Add(stay)
		d.mu.Unlock()
		return d.drawMoments(d.due(true))
	}})
	if err == nil {
		d.end(false)
	}
	return err
}

// RenewNow renews every identity that is due, at once.
func (d *Desk) RenewNow() error {
	_, err := d.Queue(Work{Title: "Renewing", Do: func(ctx context.Context) error { d.renew(ctx, d.due(true)); return nil }})
	return err
}

// renew makes it the moment of those named. One that fails keeps that, and so is first in line next time.
func (d *Desk) renew(ctx context.Context, names []string) {
	if len(names) == 0 {
		return
	}
	now := d.Now().Truncate(time.Second)
	bringForward := func(names []string) {
		_ = d.Note(func(v *vault.Vault) error { // it fails only once the desk has ended
			for _, id := range v.Identities() {
				if moment := v.RenewAt(id); slices.Contains(names, id.Name) && (moment.IsZero() || moment.After(now)) {
					v.SetRenewAt(id, now)
				}
			}
			return nil
		})
	}
	if d.Clock(ctx) == nil {
		bringForward(names)
	}
	d.sync(ctx, dock.Plan{Only: names}, false)
	d.mu.Lock()
	failed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(d.problems) == 0 && !d.reports[name].Failed() })
	d.mu.Unlock()
	if len(failed) > 0 && d.Clock(ctx) == nil {
		bringForward(failed)
		d.save()
	}
}

// wake renews the identity whose moment has just come. Others whose moments have passed, because the
// box was busy or cut off, get new ones while the stay lasts.
func (d *Desk) wake(ctx context.Context) error {
	v := d.Vault()
	come := slices.DeleteFunc(d.Identities(), func(id vault.Identity) bool { return v.RenewAt(id).IsZero() || v.RenewAt(id).After(d.Now()) })
	slices.SortFunc(come, func(a, b vault.Identity) int { return v.RenewAt(b).Compare(v.RenewAt(a)) })
	var names []string
	for _, id := range come {
		names = append(names, id.Name)
	}
	d.mu.Lock()
	staying := d.staying()
	d.mu.Unlock()
	if len(names) < 2 || !staying || d.Clock(ctx) != nil {
		d.renew(ctx, names)
		return nil
	}
	d.renew(ctx, names[:1])
	return d.drawMoments(names[1:])
}

// leaveNothingWaiting renews what was held back, unless the stick stays for it. A link is less harm than a lapse.
func (d *Desk) leaveNothingWaiting(ctx context.Context) {
	d.mu.Lock()
	waiting, until, stays := d.waiting, d.until, d.staying() && !d.ejecting
	if d.ejecting {
		d.until = time.Time{}
	}
	ejecting := d.ejecting
	d.mu.Unlock()
	if stays {
		v := d.Vault()
		unplanned := slices.DeleteFunc(slices.Clone(waiting), func(name string) bool {
			id, _ := d.Identity(name)
			return inStay(v.RenewAt(id), until)
		})
		_ = d.drawMoments(unplanned) // the next docking finds those without a moment still due
		return
	}
	v := d.Vault()
	for _, id := range d.Identities() {
		if ejecting && inStay(v.RenewAt(id), until) {
			waiting = appendNew(waiting, id.Name)
		}
	}
	d.renew(ctx, waiting)
}

// inStay allows for a moment being kept in whole seconds.
func inStay(moment, until time.Time) bool {
	return !moment.IsZero() && !moment.After(until.Add(time.Second))
}

// concludeStay says when the box is to open the stick again, and takes the ticket back if there is no need.
func (d *Desk) concludeStay(out *Outcome) {
	d.mu.Lock()
	until, troubled := d.until, d.troubled()
	d.mu.Unlock()
	v := d.Vault()
	for _, id := range d.Identities() {
		moment := v.RenewAt(id)
		// A moment may have come while the desk was busy. One that failed is for the box to try again.
		if !moment.IsZero() && (moment.After(d.Now()) || !troubled) && (out.Next.IsZero() || moment.Before(out.Next)) {
			out.Next = moment
		}
		if inStay(moment, until) {
			out.Until = until
		}
	}
	if out.Until.IsZero() {
		d.voidTicket()
	}
	out.Ticket = d.currentTicket()
}
