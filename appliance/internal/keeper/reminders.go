package keeper

import (
	"cmp"
	"slices"
	"time"

	"unseenet-box/internal/manifest"
)

const (
	// groupsAhead of their expiry the groups of an identity in use are reminded of. Any docking then renews them.
	groupsAhead = 90 * day
	// firstAhead is when a docking renews a new identity's (UN-RFC 0029 section 4.1).
	firstAhead = 30 * day
	// nagFor is how long expired groups are reminded of. The stick can bring them back at any time.
	nagFor = 90 * day
)

// Subject is what a reminder is about.
type Subject string

// The subjects.
const (
	AboutGroups Subject = "groups"
	AboutName   Subject = "name"
	// AboutPosts is a quota that is three quarters used.
	AboutPosts Subject = "posts"
)

// Reminder asks for a stick. It is for the whole household, so it has no key and no name,
// and By is rounded: an exact date could be looked up in the network.
type Reminder struct {
	// Label may be empty.
	Label   string
	Subject Subject
	// By is zero if it is as soon as may be.
	By time.Time
	// Late is set once something has expired, or posts are being missed.
	Late bool
}

// deadline is an expiry, and the time in which a docking helps.
type deadline struct {
	subject              Subject
	from, expires, until time.Time
}

func (d deadline) shown(now time.Time) bool { return !now.Before(d.from) && now.Before(d.until) }

// groupsReminder is for the first to expire. One that is long gone must not hide the others.
func (e entry) groupsReminder(now time.Time) (d deadline, ok bool) {
	for name, expires := range e.Groups {
		if (name != manifest.StateName || !e.Local) && now.Sub(expires) < nagFor && (!ok || expires.Before(d.expires)) {
			d.expires, ok = expires, true
		}
	}
	ahead := firstAhead
	if e.InUse {
		ahead = groupsAhead
	}
	d.subject, d.from, d.until = AboutGroups, d.expires.Add(-ahead), d.expires.Add(nagFor)
	return d, ok
}

// reminder begins no sooner than the name can be renewed.
func (n Name) reminder() deadline {
	return deadline{AboutName, n.Expires.Add(-nameWindow), n.Expires, n.Expires.Add(nameGrace)}
}

// at is the name as it is best known. An answer that the box has missed must not cost next year's reminder.
func (n Name) at(now time.Time) Name {
	if now.Before(n.Expires.Add(nameGrace)) {
		return n
	}
	return n.presumed()
}

func (e entry) deadlines(now time.Time) (all []deadline) {
	if d, ok := e.groupsReminder(now); ok {
		all = append(all, d)
	}
	for _, n := range e.Names {
		if !n.Expires.IsZero() && (!n.awaited() || now.Sub(n.Asked) > answerWithin) {
			all = append(all, n.at(now).reminder())
		}
	}
	return all
}

// halfMonth gives the last 1st or 15th of a month that began by t.
func halfMonth(t time.Time) time.Time {
	year, month, date := t.UTC().Date()
	return time.Date(year, month, 1+14*min(date/15, 1), 0, 0, 0, 0, time.UTC)
}

// ClockInDoubt tells whether there can be no reminders by date.
func (k *Keeper) ClockInDoubt() bool {
	_, believed := k.o.Clock()
	return !believed
}

// Reminders gives those that are due, the most pressing first.
func (k *Keeper) Reminders() (list []Reminder) {
	now, believed := k.o.Clock()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, id := range k.kept {
		for _, d := range id.entry.deadlines(now) {
			if !believed || !d.shown(now) {
				continue
			}
			r := Reminder{Label: id.entry.Label, Subject: d.subject, Late: !now.Before(d.expires)}
			// Two days are taken off, so that the whole of that date is in time anywhere on Earth.
			if by := halfMonth(d.expires.Add(-2 * day)); now.Before(by) {
				r.By = by
			}
			list = append(list, r)
		}
		if full := id.trouble == Full; full || id.shelf.taken() >= k.quota/4*3 {
			list = append(list, Reminder{Label: id.entry.Label, Subject: AboutPosts, Late: full})
		}
	}
	late := func(r Reminder) int {
		if r.Late {
			return 0
		}
		return 1
	}
	slices.SortFunc(list, func(a, b Reminder) int {
		return cmp.Or(late(a)-late(b), a.By.Compare(b.By), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Subject, b.Subject))
	})
	return slices.Compact(list) // nor does it tell how many identities a stick has
}
