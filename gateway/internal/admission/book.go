package admission

import (
	"slices"
	"time"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// remembered is how long a request or a post stays on the desk: longer than an inbox keeps it.
const remembered = 90 * manifest.Day

// book is the desk's part of the journal.
type book struct {
	session   *journal.Session
	tallies   journal.Table[tally]
	standings journal.Table[standing]
	requests  journal.Table[request]
	mail      journal.Table[mail]
	outbox    journal.Table[letter]
	refused   journal.Table[keys.Public]

	invitations journal.Table[invitation]
}

func openBook(j *journal.Journal) book {
	s := j.Session("admission")
	return book{
		s, journal.NewTable[tally](s, "tally"), journal.NewTable[standing](s, "groups"), journal.NewTable[request](s, "requests"),
		journal.NewTable[mail](s, "mail"), journal.NewTable[letter](s, "outbox"), journal.NewTable[keys.Public](s, "refused"),
		journal.NewTable[invitation](s, "invitations"),
	}
}

// tally is what is kept of the desk as a whole.
type tally struct {
	InboxAt []byte
	Dropped int
	// Questions and Refusals have the times of the letters that strangers have caused within a day.
	Questions, Refusals []time.Time
	Forwarded           time.Time
}

// standing is what is kept of a group.
type standing struct {
	// Manifest is the last body seen, for a node that loses the group.
	Manifest string
	// Settings are those that were last written to the manifest.
	Settings settings
	// Served stays set when the gateway is removed.
	Served bool
	// Asked is when a join request was last written, and Asks how many there were.
	Asked time.Time
	Asks  int
	// Refusal is the reason in the letter RefusedIn.
	Refusal   string
	RefusedIn article.ID
}

// write makes a change durable, or none of it.
func (d *Desk) write(change func()) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	return d.session.Commit()
}

func (b book) tally() tally {
	t, _ := b.tallies.Get("tally")
	return t
}

func (b book) count(change func(*tally)) {
	t := b.tally()
	change(&t)
	b.tallies.Put("tally", t)
}

// spend takes one of a day's letters, if one is left. Each costs postage, which a flood must not use up.
func spend(times *[]time.Time, now time.Time) bool {
	*times = slices.DeleteFunc(*times, func(at time.Time) bool { return now.Sub(at).Abs() >= manifest.Day })
	if len(*times) >= lettersPerDay {
		return false
	}
	*times = append(*times, now)
	return true
}

func (d *Desk) prune() {
	now := d.o.Now()
	for id, r := range d.requests.All() {
		if now.Sub(r.Date) > remembered {
			d.requests.Delete(id)
		}
	}
	for id, i := range d.invitations.All() {
		if d.configured(i.Invitation) || i.State == Declined && now.Sub(i.Date) > remembered {
			d.forget(id)
		}
	}
	for id, m := range d.mail.All() {
		if m.Dismissed && now.Sub(m.Date) > remembered {
			d.mail.Delete(id)
		}
	}
}
