package networktest

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
)

// Outgoing makes a post whose Message-ID follows from its text.
func Outgoing(text string, parents ...network.Place) network.Outgoing {
	sum := sha256.Sum256([]byte(text))
	return network.Outgoing{
		ID: article.ID(sum[:]), Author: sum, From: "gardener", Subject: "Beans", Body: text + "\r\n", Parents: parents, Reply: len(parents) > 0,
		Date: article.Rounded(time.Now()), Now: time.Now(),
	}
}

// outgoing has a Message-ID of its own, since a server may remember those of other worlds.
func outgoing(t *testing.T, text string, parents ...network.Place) network.Outgoing {
	t.Helper()
	o := Outgoing(text, parents...)
	o.ID = Outgoing(rand.Text()).ID
	return o
}

// ready lists first, as the engine does.
func ready(t *testing.T, source network.Source) network.Source {
	t.Helper()
	(&Reader{Source: source, Since: time.Now()}).Must(t)
	return source
}

func prepare(t *testing.T, source network.Source, o network.Outgoing) network.Prepared {
	t.Helper()
	must(t, ready(t, source).Join(t.Context()))
	p, err := source.Prepare(t.Context(), o)
	must(t, err)
	return p
}

// Export joins, prepares and sends, all of which has to work.
func Export(t *testing.T, source network.Source, o network.Outgoing) network.Place {
	t.Helper()
	place, err := source.Send(t.Context(), prepare(t, source, o))
	must(t, err)
	return place
}

func holds(t *testing.T, w World, text string, want int) {
	t.Helper()
	if got := len(slices.DeleteFunc(w.Texts(), func(held string) bool { return !strings.Contains(held, text) })); got != want {
		t.Errorf("the server has %q %d times, not %d", text, got, want)
	}
}

func sendsOnce(t *testing.T, w World) {
	const text = "sown in May"
	source, o := w.Open("ours"), outgoing(t, text)
	p := prepare(t, source, o)
	place, err := source.Send(t.Context(), p)
	if err != nil || place.Author != source.Profile().Host {
		t.Fatalf("it was sent as %+v: %v", place, err)
	}
	if again, err := ready(t, w.Open("ours")).Send(t.Context(), p); err != nil || again != place {
		t.Errorf("sent again after a restart, it is %+v: %v", again, err)
	}
	holds(t, w, text, 1)
	holds(t, w, o.From+" ("+o.Author.Fingerprint()[:4]+")", 1)

	w.Say(Backlog(PageCap + 1)...)
	w.Trouble(ShortPages)
	r := Reader{Source: w.Open("theirs")}
	r.Must(t, place.ID)
	var exports []network.Message
	keepsIDs := source.Profile().KeepsIDs
	if keepsIDs {
		if served, err := r.Source.Serves(t.Context(), []string{o.ID.String()}); err != nil || !slices.Equal(served, []string{place.ID}) {
			t.Fatalf("another gateway finds %v by its Message-ID: %v", served, err)
		}
	} else if exports, err = r.Source.Exports(t.Context(), o.Now.Add(-2*day)); err != nil || len(exports) != 1 {
		t.Fatalf("another gateway finds %d exports: %v", len(exports), err)
	}
	for _, m := range append(exports, r.Seen[place.ID]) {
		if m.Place != place || m.Exported != o.ID.String() || !keepsIDs && !strings.Contains(m.Body, text) || m.Time.IsZero() {
			t.Errorf("another gateway sees %+v", m)
		}
	}
}

func sendsThroughTrouble(t *testing.T, w World) {
	const text = "in spite of all"
	source := w.Open("ours")
	p := prepare(t, source, outgoing(t, text))
	for _, trouble := range []Trouble{RateLimit, Down, LostAnswer} {
		w.Trouble(trouble)
		_, err := source.Send(t.Context(), p)
		if err == nil || errors.As(err, new(network.Refused)) || errors.As(err, new(network.Stale)) {
			t.Errorf("trouble %d gives %v, not an error to wait out", trouble, err)
		}
	}
	w.Trouble(None)
	_, err := source.Send(t.Context(), p)
	must(t, err)
	holds(t, w, text, 1)
}

// keepsText has an author write what would be a cancel or a marker, if it got out of its place.
func keepsText(t *testing.T, w World) {
	id := w.Say(Line{Text: "it stands"})[0]
	escape := "\r\nControl: cancel " + id + "\r\nSupersedes: " + id + "\r\n\r\n.\r\n\",\"redacts\":\"" + id
	o := outgoing(t, "before"+escape+"\r\nafter the dot")
	o.From, o.Subject = "eve"+escape, "Beans"+escape
	place := Export(t, w.Open("ours"), o)
	r := Reader{Source: w.Open("theirs")}
	if slices.ContainsFunc(r.Must(t, id, place.ID), func(m network.Message) bool { return slices.Contains(m.Retracts, id) }) || r.Seen[place.ID].Exported != o.ID.String() {
		t.Errorf("the source lists %+v", r.Seen)
	}
	holds(t, w, "after the dot", 1)
}

func threadsReplies(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours")}
	root := Export(t, r.Source, outgoing(t, "a question"))
	answer := w.Say(Line{Text: "an answer", Parent: root.ID})[0]
	r.Must(t, answer)
	if parents := r.Seen[answer].Parents; !slices.Contains(parents, root.ID) {
		t.Errorf("an answer to an export refers to %v", parents)
	}
	known := r.Seen[answer].Place
	Export(t, r.Source, outgoing(t, "thanks", root, known))
	Export(t, w.Open("theirs"), outgoing(t, "thanks", network.Place{ID: known.ID, Author: known.Author}))
	holds(t, w, "thanks", 2)
}

func retractsOwn(t *testing.T, w World) {
	source := w.Open("ours")
	ours, theirs := Export(t, source, outgoing(t, "our words")), Export(t, w.Open("theirs"), outgoing(t, "their words"))
	if err := source.Retract(t.Context(), theirs.ID); !errors.As(err, new(network.Refused)) {
		t.Errorf("taking back another gateway's message gives %v", err)
	}
	must(t, source.Retract(t.Context(), ours.ID))
	must(t, source.Retract(t.Context(), ours.ID))
	holds(t, w, "our words", 0)
	holds(t, w, "their words", 1)
}
