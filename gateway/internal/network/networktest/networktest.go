// Package networktest is the suite that every adapter passes, against the real servers of its network.
package networktest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
)

// World is one new and empty source on a server, with people in it.
type World interface {
	// Open makes an adapter as a new start of the gateway does. Each name is another gateway's account:
	// "ours" or "theirs", who have both been let in before the first line.
	Open(gateway string) network.Source
	// Say writes as a person, and gives the Origin-IDs once the server has the lines.
	Say(lines ...Line) []string
	// TakeBack retracts a line as its author, and Drop makes the server stop serving it, where the profile has Authority.
	TakeBack(id string)
	Drop(id string)
	// Texts gives the text of every message that the server holds, with the name of its author on Unseenet.
	Texts() []string

	// Trouble lasts until another, or None.
	Trouble(Trouble)
}

// Abilities are what a network has besides what its profile says. The suite holds an adapter to each, and
// checks that it claims none that is not declared.
type Abilities struct {
	// Dates has people choose the date on a line, and Pages has the server cut its answers short.
	Dates, Pages bool
	// Edits, Reactions and NoArchive have the world heed those fields of a Line.
	Edits, Reactions, NoArchive bool
	// Moderated, Closes and Portals have the world be a ModeratedWorld, a ClosingWorld and a PortalWorld.
	Moderated, Closes, Portals bool
	// Locks has lines locked and retractions keyed, and the world be a ForgingWorld.
	Locks bool
}

// ModeratedWorld has somebody who retracts the lines of others.
type ModeratedWorld interface{ Moderate(id string) }

// ForgingWorld lets a stranger retract a line in its author's name, with a wrong key.
type ForgingWorld interface{ Forge(id string) }

// ClosingWorld makes the source one that must not be gatewayed: private, or encrypted.
type ClosingWorld interface{ Close() }

// HurriedWorld has the adapters that it opens from now on soon give up on a silent server.
// Only the cases that wait for that ask for it, since a busy machine can look like silence.
type HurriedWorld interface{ Hurry() }

func hurry(w World) {
	if hurried, can := w.(HurriedWorld); can {
		hurried.Hurry()
	}
}

// PortalWorld gives the counterpart, not yet made, of a Group ID. Once it is made, Say and Texts are about it.
type PortalWorld interface {
	Portal(group string) network.Counterpart
}

// Line is what a person says.
type Line struct {
	Text string
	// At is the date on it, where people choose that, or the nearest that the server takes. Zero is now.
	At time.Time
	// Parent is the Origin-ID that it answers.
	Parent string
	// Edits is the Origin-ID of a line that gets this Text. With Reaction, Text is an emoji that is given to Parent.
	Edits               string
	Reaction, NoArchive bool
}

// Trouble is something wrong between the gateway and the server, which people do not notice.
type Trouble int

// The troubles.
const (
	None Trouble = iota
	// Down hangs up, and takes no connection.
	Down
	// Silent leaves the open connections open, and passes nothing on them ever again.
	Silent
	// ShortPages gives at most PageCap messages at once.
	ShortPages
	// RateLimit refuses every message for now.
	RateLimit
	// LostAnswer takes a message, and hangs up before it says so.
	LostAnswer
)

// PageCap is the size of ShortPages.
const PageCap = 20

// Run runs the suite, with a new world for each case. It logs the cases for which the network lacks the ability.
func Run(t *testing.T, can Abilities, create func(*testing.T) World) {
	t.Helper()
	for _, c := range []struct {
		name    string
		applies bool
		run     func(*testing.T, World)
	}{
		{"declares what it can", true, func(t *testing.T, w World) { declares(t, w, can) }},
		{"describes its source", true, describes},
		{"lists a conversation", true, listsConversation},
		{"lists a backlog", !can.Pages, func(t *testing.T, w World) { pagesBacklog(t, w, None) }},
		{"pages a backlog to its end", can.Pages, func(t *testing.T, w World) { pagesBacklog(t, w, ShortPages) }},
		{"keeps the dates that people choose", can.Dates, keepsDates},
		{"misses nothing for its date", true, missesNoDate},
		{"leaves out for good what is before the start", true, leavesOutOld},
		{"gives again a page that was not stored", true, repeatsLostPage},
		{"tells of news", true, tellsOfNews},
		{"outlasts an outage", true, func(t *testing.T, w World) { outlasts(t, w, Down) }},
		{"outlasts silence", true, func(t *testing.T, w World) { outlasts(t, w, Silent) }},
		{"lists a retraction", true, func(t *testing.T, w World) { listsRetraction(t, w, w.TakeBack) }},
		{"lists a moderator's retraction", can.Moderated, func(t *testing.T, w World) { listsRetraction(t, w, w.(ModeratedWorld).Moderate) }},
		{"believes no forged retraction", can.Locks, believesNoForgery},
		{"tells a removal from trouble", true, tellsRemoval},
		{"honours a request not to archive", can.NoArchive, honoursNoArchive},
		{"refuses a source that is closed", can.Closes, refusesClosed},
		{"sends once", true, sendsOnce},
		{"sends through trouble", true, sendsThroughTrouble},
		{"keeps text text", true, keepsText},
		{"threads replies", true, threadsReplies},
		{"retracts its own alone", true, retractsOwn},
		{"carries edits", can.Edits, carriesEdits},
		{"carries reactions", can.Reactions, carriesReactions},
		{"founds a portal", can.Portals, foundsPortal},
	} {
		if !c.applies {
			t.Logf("not for this network, as declared: %s", c.name)
			continue
		}
		t.Run(c.name, func(t *testing.T) { c.run(t, create(t)) })
	}
}

// Reader lists a source as the engine does.
type Reader struct {
	Source network.Source
	Since  time.Time
	Cursor []byte
	// Seen has every message by its ID.
	Seen map[string]network.Message
}

// Pass lists to the end, and gives what came.
func (r *Reader) Pass(t *testing.T) (messages []network.Message, err error) {
	t.Helper()
	if r.Seen == nil {
		r.Seen = map[string]network.Message{}
	}
	for {
		page, err := r.Source.List(t.Context(), r.Cursor, r.Since)
		if err != nil {
			return messages, err
		}
		for _, m := range page.Messages {
			r.Seen[m.ID] = m
		}
		if messages, r.Cursor = append(messages, page.Messages...), page.Cursor; !page.More {
			return messages, nil
		}
	}
}

// Must is a Pass that has to work, and after which the ids have been seen.
func (r *Reader) Must(t *testing.T, ids ...string) []network.Message {
	t.Helper()
	messages, err := r.Pass(t)
	must(t, err)
	if missing := r.missing(ids); len(missing) > 0 {
		t.Fatalf("%d of %d messages were missed, such as number %d", len(missing), len(ids), slices.Index(ids, missing[0]))
	}
	return messages
}

// Await passes until the ids have been seen. Where the source tells of news, it passes only when told, or after a failure.
func (r *Reader) Await(t *testing.T, ids ...string) {
	t.Helper()
	var err error
	for deadline := time.After(time.Minute); len(r.missing(ids)) > 0; {
		var poll <-chan time.Time
		if err != nil || r.Source.Changed() == nil {
			poll = time.After(50 * time.Millisecond)
		}
		select {
		case <-r.Source.Changed():
		case <-poll:
		case <-deadline:
			t.Fatalf("%d of %d messages never came; the last error: %v", len(r.missing(ids)), len(ids), err)
		}
		_, err = r.Pass(t)
	}
}

func (r *Reader) missing(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.Seen[id].ID != "" })
}

// Backlog makes n lines of the last day, three to a second.
func Backlog(n int) (lines []Line) {
	start := time.Now().Add(-24 * time.Hour)
	for i := range n {
		lines = append(lines, Line{Text: fmt.Sprint("line ", i), At: start.Add(time.Duration(i/3) * time.Second)})
	}
	return lines
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
