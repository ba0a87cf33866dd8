package networktest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

// declares fails where an adapter or its world can do what is not declared, for that would go untested.
func declares(t *testing.T, w World, can Abilities) {
	source := w.Open("ours")
	_, reacts := source.(network.Reactor)
	_, moderated := w.(ModeratedWorld)
	_, forges := w.(ForgingWorld)
	_, closes := w.(ClosingWorld)
	_, portals := w.(PortalWorld)
	has := can
	has.Edits, has.Reactions, has.Moderated, has.Locks, has.Closes, has.Portals = source.Profile().Edits, reacts, moderated, forges, closes, portals
	if has != can {
		t.Errorf("it has %+v, and declares %+v", has, can)
	}
}

func keepsDates(t *testing.T, w World) {
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	id := w.Say(Line{Text: "dated back", At: at})[0]
	r := Reader{Source: w.Open("ours")}
	if r.Must(t, id); !r.Seen[id].Time.Equal(at) {
		t.Errorf("a line of %v is listed as of %v", at, r.Seen[id].Time)
	}
}

func honoursNoArchive(t *testing.T, w World) {
	ids := w.Say(Line{Text: "for the record"}, Line{Text: "off the record", NoArchive: true})
	r := Reader{Source: w.Open("ours")}
	r.Must(t, ids...)
	if kept, brief := r.Seen[ids[0]].Expires, r.Seen[ids[1]].Expires; !kept.IsZero() || !brief.After(time.Now()) {
		t.Errorf("an ordinary line expires at %v, and one that is not to be archived at %v", kept, brief)
	}
}

func carriesEdits(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours")}
	first := w.Say(Line{Text: "at ten"})[0]
	edit := w.Say(Line{Text: "at eleven", Edits: first})[0]
	r.Must(t, first, edit)
	if m := r.Seen[edit]; m.Edits != first || m.Author != r.Seen[first].Author || strings.TrimSpace(m.Body) != "at eleven" {
		t.Errorf("the edit is %+v", m)
	}
	o := outgoing(t, "sown in June")
	o.Edits = Export(t, r.Source, outgoing(t, "sown in May"))
	sent := Export(t, r.Source, o)
	theirs := Reader{Source: w.Open("theirs")}
	if theirs.Must(t, sent.ID); theirs.Seen[sent.ID].Exported != o.ID.String() {
		t.Errorf("another gateway sees an exported edit as %+v", theirs.Seen[sent.ID])
	}
}

func carriesReactions(t *testing.T, w World) {
	const emoji = "👍"
	r, theirs := Reader{Source: w.Open("ours")}, Reader{Source: w.Open("theirs")}
	target := w.Say(Line{Text: "good news"})[0]
	given := w.Say(Line{Text: emoji, Parent: target, Reaction: true})[0]
	r.Must(t, target, given)
	if m := r.Seen[given]; m.Reaction != emoji || !slices.Equal(m.Parents, []string{target}) || m.Exported != "" || m.Author == "" {
		t.Errorf("the reaction is %+v", m)
	}
	ours := network.Reaction{ID: outgoing(t, emoji).ID, To: r.Seen[target].Place, Emoji: emoji, Now: time.Now()}
	must(t, r.Source.Join(t.Context()))
	p, err := r.Source.(network.Reactor).PrepareReaction(t.Context(), ours)
	must(t, err)
	place, err := r.Source.Send(t.Context(), p)
	must(t, err)
	if again, err := r.Source.Send(t.Context(), p); err != nil || again.ID != place.ID {
		t.Errorf("sent again, it is %+v: %v", again, err)
	}
	theirs.Must(t, place.ID)
	if m := theirs.Seen[place.ID]; m.Reaction != emoji || !slices.Equal(m.Parents, []string{target}) || m.Exported != ours.ID.String() {
		t.Errorf("another gateway sees it as %+v", m)
	}
	must(t, r.Source.Retract(t.Context(), place.ID))
	retraction(t, &theirs, place.ID)
}

// retraction lists on, and gives the one that names id.
func retraction(t *testing.T, r *Reader, id string) network.Message {
	t.Helper()
	for _, m := range r.Must(t) {
		if slices.Contains(m.Retracts, id) {
			return m
		}
	}
	t.Fatal("the retraction was not listed")
	return network.Message{}
}

// warranted judges as the engine does.
func warranted(retraction, of network.Message) bool {
	if retraction.Warrant == network.ByKey {
		return slices.ContainsFunc(retraction.Locks, func(lock string) bool { return slices.Contains(of.Locks, lock) })
	}
	return retraction.Warrant == network.BySource || retraction.Author == of.Author
}

func listsRetraction(t *testing.T, w World, retract func(id string)) {
	id := w.Say(Line{Text: "a mistake"})[0]
	r := Reader{Source: w.Open("ours")}
	r.Must(t, id)
	said := r.Seen[id]
	retract(id)
	if m := retraction(t, &r, id); !warranted(m, said) {
		t.Errorf("%+v does not hold for %+v", m, said)
	}
}

func believesNoForgery(t *testing.T, w World) {
	id := w.Say(Line{Text: "it stands"})[0]
	r := Reader{Source: w.Open("ours")}
	r.Must(t, id)
	w.(ForgingWorld).Forge(id)
	for _, m := range r.Must(t, w.Say(Line{Text: "afterwards"})...) {
		if slices.Contains(m.Retracts, id) && warranted(m, r.Seen[id]) {
			t.Errorf("the forged %+v holds", m)
		}
	}
}

func refusesClosed(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours")}
	r.Must(t)
	w.(ClosingWorld).Close()
	if _, err := r.Source.Describe(t.Context()); !errors.As(err, new(network.Refused)) {
		t.Errorf("a source that has been closed is described with %v", err)
	}
}

func foundsPortal(t *testing.T, w World) {
	group := network.Portal{Name: "dk.snak-" + outgoing(t, "").ID.String()[1:9], Title: "Snak"}
	group.Group = manifest.GroupID(group.Name, articletest.Key("owner").Public())
	var r Reader
	for range 2 { // the second start finds it made
		portal := w.(PortalWorld).Portal(group.Group)
		must(t, portal.Found(t.Context(), group))
		d, err := portal.Describe(t.Context())
		if err != nil || d.Title != group.Name+" (Unseenet)" || !strings.Contains(d.About, "unseenet:"+group.Group) {
			t.Fatalf("its description is %+v, %v", d, err)
		}
		r.Source = portal
		r.Must(t)
	}
	o := outgoing(t, "from the group")
	sent := Export(t, r.Source, o)
	holds(t, w, "from the group", 1)
	answer := w.Say(Line{Text: "from the portal", Parent: sent.ID})[0]
	r.Must(t, sent.ID, answer)
	if r.Seen[sent.ID].Exported != o.ID.String() || !slices.Contains(r.Seen[answer].Parents, sent.ID) {
		t.Errorf("it lists %+v and %+v", r.Seen[sent.ID], r.Seen[answer])
	}
}
