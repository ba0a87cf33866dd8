package desk

import (
	"fmt"
	"slices"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/web"
)

// maxNews bounds the lines that are kept for one identity.
const maxNews = 40

// ledger is what has happened since the stick was unlocked. Desk.mu guards it.
type ledger struct {
	// news is by identity, with that of the whole stick under "". reports has each identity's last.
	news    map[string][]string
	reports map[string]dock.Identity
	// problems are those of the last docking and since, that are no one identity's.
	problems []string
	// unsaved is why the last write failed.
	unsaved *dock.Problem
	// edits counts the person's changes, and savedEdits those of them that are on the stick.
	edits, savedEdits int
	// posted names the identities that have published in a sync, and signers those that have signed a post.
	posted, signers []string
	stateWrites     []time.Time
	// unsent is set while the network lacks a change of the state.
	unsent bool
	// farewell is the news since leaving was set.
	leaving  bool
	farewell []string
}

func appendNew(lines []string, more ...string) []string {
	for _, line := range more {
		if !slices.Contains(lines, line) {
			lines = append(slices.Clip(lines), line)
		}
	}
	return lines
}

// Tell adds a sentence to what has changed for the identity of that name, or with "" for the stick.
func (d *Desk) Tell(identity, line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tell(identity, line)
}

func (l *ledger) tell(identity string, lines ...string) {
	if l.news == nil {
		l.news = map[string][]string{}
	}
	all := appendNew(l.news[identity], lines...)
	l.news[identity] = all[max(0, len(all)-maxNews):]
	if l.leaving {
		l.farewell = appendNew(l.farewell, about(identity, lines)...)
	}
}

func about(identity string, lines []string) (out []string) {
	for _, line := range lines {
		if identity != "" {
			line = fmt.Sprintf("“%.64s”: %s", identity, line)
		}
		out = append(out, line)
	}
	return out
}

func (d *Desk) enter(report dock.Report) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reports == nil {
		d.reports = map[string]dock.Identity{}
	}
	posted := d.posted
	for _, id := range report.Identities {
		if id.Error != nil && report.Error != nil && *id.Error == *report.Error {
			id.Error = nil // it is told once, for the whole stick
			if len(id.Groups) == 0 {
				continue
			}
		}
		d.reports[id.Name] = id
		d.tell(id.Name, id.Events()...)
		if id.Posted() {
			d.posted = appendNew(d.posted, id.Name)
		}
		if id.Default {
			d.unsent = id.State == dock.StatePending || id.State == dock.StateNotSynced
		}
		if id.State == dock.StatePublished {
			d.stateWrites = append(d.stateWrites, d.Now())
		}
	}
	if len(d.posted) > max(len(posted), 1) {
		d.news[""] = slices.DeleteFunc(slices.Clone(d.news[""]), func(line string) bool { return line == linkWords(posted) })
		d.tell("", linkWords(d.posted))
	}
}

func linkWords(names []string) string {
	return series(names) + " published at about the same time, so somebody who watches the network could guess that they are one person's."
}

func (l *ledger) troubled() bool {
	for _, id := range l.reports {
		if id.Failed() {
			return true
		}
	}
	return len(l.problems) > 0
}

// farewellLines needs d.mu.
func (d *Desk) farewellLines() []string {
	if !d.Attended() {
		return nil
	}
	lines := slices.Clone(d.farewell)
	for _, id := range d.Vault().Identities() {
		lines = append(lines, about(id.Name, d.reports[id.Name].Problems())...)
	}
	for _, problem := range d.problems {
		lines = append(lines, web.Sentence(problem))
	}
	if d.unsent && d.unsaved == nil {
		lines = append(lines, "Your latest changes are on the stick. They reach your other devices at its next docking, or when you next use it.")
	}
	return lines
}

// Overview is a desk at one moment.
type Overview struct {
	Phase Phase
	// Work is what is being done, or nil. Ending is set once the desk is to end after it.
	Work   *Progress
	Ending bool
	// Asks is set while identities wait to hear whether to renew now, or over a stay.
	Asks bool
	// Until is the end of a stay that has begun.
	Until          time.Time
	News, Problems []string
	Troubled       bool
	// Unwritten is set while the last write has failed.
	Unwritten  bool
	Identities []Standing
}

// Standing is one identity in an Overview.
type Standing struct {
	Name, Fingerprint string
	Default           bool
	// Report is the zero value until it has been synced.
	Report dock.Identity
	News   []string
	// Waits is set if it has something to publish that is held back, and Moment if it has been given a time.
	Waits  bool
	Moment time.Time
}

// Overview is for the screen of what changed.
func (d *Desk) Overview() Overview {
	v := d.Vault()
	d.mu.Lock()
	defer d.mu.Unlock()
	o := Overview{Phase: d.phase(), Ending: d.ending, Asks: d.unanswered(), News: d.news[""], Problems: slices.Clone(d.problems), Troubled: d.troubled()}
	if d.staying() {
		o.Until = d.until
	}
	if o.Unwritten = d.unsaved != nil; o.Unwritten {
		o.Problems = append(o.Problems, d.unsaved.Message)
	}
	if p := d.works[d.finished+1]; p != nil {
		o.Work = new(*p)
	}
	for _, id := range v.Identities() {
		s := Standing{Name: id.Name, Default: id.Default, Report: d.reports[id.Name], News: d.news[id.Name], Waits: slices.Contains(d.waiting, id.Name), Moment: v.RenewAt(id)}
		if !id.Damaged {
			s.Fingerprint = id.Key.Public().Fingerprint()
		}
		o.Identities = append(o.Identities, s)
	}
	return o
}
