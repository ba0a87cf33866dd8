package dock

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/tty"
)

func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if tty.Steers(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func quoted(name string) string { return fmt.Sprintf(`"%.64s"`, harmless(name)) }

func day(t time.Time) string { return t.UTC().Format("2 January 2006") }

// noun is what a person calls a key-bound group.
func noun(name string) string {
	switch name {
	case manifest.AvatarName:
		return "picture"
	case manifest.RipeName:
		return "proof of ripening"
	case "names":
		return "list of withdrawn names"
	case "reports":
		return "spam reports"
	}
	return name
}

// JSON is the report for programs. Names are exact, with whatever could steer a terminal escaped.
func (r Report) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(tty.JSON(text), '\n'), err
}

// Text is the report for a person, less its Error.
func (r Report) Text(now time.Time) string {
	var out strings.Builder
	for _, id := range r.Identities {
		if id.Error != nil && r.Error != nil && *id.Error == *r.Error && len(id.Groups) == 0 {
			continue // nothing happened that the Error does not tell
		}
		fmt.Fprintln(&out, strings.TrimSpace("Identity "+quoted(id.Name)+" "+id.Fingerprint))
		for _, line := range slices.Concat(id.Events(), id.Problems(), id.Standing(now)) {
			fmt.Fprintln(&out, "  "+line)
		}
		fmt.Fprintln(&out)
	}
	if r.Error == nil && len(r.Identities) == 0 {
		fmt.Fprintln(&out, "This vault has no identity yet. Make one in your Unseenet program.")
	}
	if len(r.Linked) > 0 {
		var names []string
		for _, name := range r.Linked {
			names = append(names, quoted(name))
		}
		fmt.Fprintf(&out, "%s published at the same time. That links them: somebody who watches the network could guess that they are one person's.\n",
			english.WordSeries(names, "and"))
	}
	if r.SafetyCopy != "" {
		fmt.Fprintf(&out, "An encrypted copy of the vault, as it was before, is in %s.\n", harmless(r.SafetyCopy))
	}
	switch {
	case r.Written:
		fmt.Fprintln(&out, "The vault was saved and checked. You can eject the stick.")
	case r.Error == nil || r.Error.Code != CodeNotSaved && r.Vault != "":
		fmt.Fprintln(&out, "The vault was not changed. You can eject the stick.")
	}
	return out.String()
}

// list gives a sentence about the groups with each outcome, where there are any.
func (id Identity) list(formats ...outcomeWords) (lines []string) {
	for _, f := range formats {
		var nouns []string
		for _, g := range id.Groups {
			if g.Outcome == f.outcome || f.outcome == "" && g.Fetched {
				nouns = append(nouns, noun(g.Name))
			}
		}
		if len(nouns) > 0 {
			lines = append(lines, fmt.Sprintf(f.format, english.WordSeries(nouns, "and")))
		}
	}
	return lines
}

// outcomeWords without an outcome are for what was fetched.
type outcomeWords struct {
	outcome Outcome
	format  string
}

// Events are what the docking changed for the identity, in sentences.
func (id Identity) Events() []string {
	lines := id.list(
		outcomeWords{"", "Fetched: %s."},
		outcomeWords{Published, "Published: %s."},
		outcomeWords{Renewed, "Renewed: %s."},
		outcomeWords{Restored, "Given to this node, which lacked it or had an older one: %s."},
	)
	if changes := id.Received.words(); changes != "" {
		lines = append(lines, "Changed on your other devices: "+changes+".")
	}
	if changes := id.Sent.words(); changes != "" && id.State == StatePublished {
		lines = append(lines, "Sent to your other devices: "+changes+".")
	}
	return lines
}

// Problems are the identity's errors at any depth, in sentences.
func (id Identity) Problems() (lines []string) {
	for _, g := range id.Groups {
		if g.Error != nil && (id.Error == nil || *g.Error != *id.Error) {
			lines = append(lines, fmt.Sprintf("Problem with the %s: %s.", noun(g.Name), g.Error.Message))
		}
	}
	if id.Error != nil {
		lines = append(lines, "Problem: "+id.Error.Message+".")
	}
	return lines
}

// Standing is how the docking left the identity, in sentences.
func (id Identity) Standing(now time.Time) []string {
	return slices.Concat(id.list(
		outcomeWords{PutOff, "Put off: the %s may be written only once an hour. Dock again later; nothing is lost."},
		outcomeWords{NotCarried, "Not kept by this node: %s. To renew that, use a node that keeps it."},
		outcomeWords{KeptLocal, "An old %s is still in the network. It is not renewed, and will run out."},
		outcomeWords{Removed, "Removed for good by its owner, so not renewed: %s."},
	), id.stateLines(), id.dateLines(now))
}

func (id Identity) stateLines() []string {
	const what = "Your groups, contacts and settings (the state) "
	var lines []string
	if changes := id.Sent.words(); changes != "" && id.State != StatePublished {
		lines = append(lines, "Waiting to be sent to your other devices: "+changes+".")
	}
	switch id.State {
	case StateInStep, StatePublished:
		return append(lines, what+"are the same here and in the network.")
	case StatePending:
		return append(lines, what+"have changes that wait for the next docking.")
	case StateLocal:
		return append(lines, what+"stay on this stick, as you chose.")
	case StateRemoved:
		return append(lines, what+"can no longer be synced, and stay on this stick.")
	case StateOtherIdentity:
		return append(lines, what+"were last synced as another identity, so they were not copied to this one. "+
			"Opening the vault in your Unseenet program does that.")
	default:
		return lines
	}
}

func (c Counts) words() string {
	var parts []string
	for _, part := range []struct {
		count     int
		one, many string
	}{
		{c.Groups, "group", ""}, {c.People, "person followed", "people followed"}, {c.Contacts, "contact", ""},
		{c.Ignored, "ignored key", ""}, {c.Hidden, "hidden profile", ""}, {c.ClosedChats, "closed chat", ""}, {c.Settings, "setting", ""},
	} {
		if part.count > 0 {
			parts = append(parts, english.Plural(part.count, part.one, part.many))
		}
	}
	return english.WordSeries(parts, "and")
}

func (id Identity) dateLines(now time.Time) []string {
	switch {
	case id.Awaits != nil:
		return []string{fmt.Sprintf("Its key is not ripe yet, so it cannot post and has no inbox. "+
			"Have the box's keeper or your Unseenet program ripen it to level %s, and then dock again.", id.Awaits)}
	case id.Expires == nil && id.Error == nil && len(id.Groups) == 0:
		return []string{"It has nothing in the network that can expire."}
	case id.Expires == nil:
		return nil
	case !id.Expires.After(now):
		return []string{"Some of it expired on " + day(*id.Expires) + ", and comes back when it can be renewed."}
	}
	lines := []string{fmt.Sprintf("Expires on %s, in %s. Dock again before then.", day(*id.Expires),
		english.Plural(int(id.Expires.Sub(now).Round(manifest.Day)/manifest.Day), "day", ""))}
	if id.Held { // who holds it back says what comes next
		lines[0], _, _ = strings.Cut(lines[0], " Dock again")
	} else if id.RenewAt != nil && id.RenewAt.After(now) {
		const due = "It is due, and will be renewed at the first docking after "
		if overdue := id.Expires.Add(keybound.MomentWithin - keybound.DueWithin); overdue.After(now) && overdue.Before(*id.RenewAt) {
			lines = append(lines, due+day(overdue)+".")
		} else {
			lines = append(lines, due+day(*id.RenewAt)+". That day is random, so that it does not link your identities.")
		}
	}
	if !id.InUse {
		lines = append(lines, "It is new, and gets two years at a time once you have used it.")
	}
	return lines
}
