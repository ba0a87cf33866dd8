package networktest

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const day = 24 * time.Hour

func describes(t *testing.T, w World) {
	source := w.Open("ours")
	p := source.Profile()
	_, _, valid := manifest.SplitID(manifest.GroupID(p.Group, keys.Public{}))
	if !valid || !strings.HasPrefix(p.Group, p.Network+".") || p.Source == "" || p.Host == "" {
		t.Errorf("its profile is %+v", p)
	}
	ready(t, source)
	if d, err := source.Describe(t.Context()); err != nil || d.Title == "" {
		t.Errorf("its description is %+v, %v", d, err)
	}
	w.Trouble(Down)
	if _, err := source.Describe(t.Context()); err == nil || errors.As(err, new(network.Refused)) {
		t.Errorf("a server that is down gives %v, not an error to wait out", err)
	}
}

func listsConversation(t *testing.T, w World) {
	const text = "Første linje <&>\n.\nControl: cancel"
	first := w.Say(Line{Text: text})[0]
	reply := w.Say(Line{Text: "A reply", Parent: first})[0]
	r := Reader{Source: w.Open("ours")}
	r.Must(t, first, reply)
	if m := r.Seen[first]; strings.TrimSpace(m.Body) != text || m.From == "" || m.Author == "" || m.Time.IsZero() || m.Fault != "" || m.Exported != "" {
		t.Errorf("the first is %+v", m)
	}
	person, err := r.Source.Person(r.Seen[first].Author)
	if typed, _ := r.Source.Person(" " + person + " "); err != nil || person == "" || typed != person {
		t.Errorf("its author is %q, and typed %q: %v", person, typed, err)
	}
	if person, err := r.Source.Person("no such thing"); err == nil {
		t.Errorf("words are taken for the person %q", person)
	}
	if parents := r.Seen[reply].Parents; !slices.Equal(parents, []string{first}) {
		t.Errorf("the reply refers to %v", parents)
	}
}

func pagesBacklog(t *testing.T, w World, trouble Trouble) {
	ids := w.Say(Backlog(3*PageCap + 1)...)
	w.Trouble(trouble)
	r := Reader{Source: w.Open("ours")}
	listed := slices.DeleteFunc(r.Must(t, ids...), func(m network.Message) bool { return !slices.Contains(ids, m.ID) })
	if !slices.IsSortedFunc(listed, func(a, b network.Message) int { return a.Time.Compare(b.Time) }) {
		t.Error("the backlog does not come oldest first")
	}
}

func oddDates(text string) (lines []Line) {
	for _, off := range []time.Duration{30 * time.Minute, 0, -30 * time.Second, 5 * 365 * day, -3 * day, 0} {
		lines = append(lines, Line{Text: text + strings.Repeat("!", len(lines)), At: time.Now().Add(off)})
	}
	return lines
}

func missesNoDate(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours"), Since: time.Now().Add(-7 * day)}
	r.Must(t)
	for _, line := range oddDates("while it runs") {
		r.Await(t, w.Say(line)...)
	}
	for _, line := range oddDates("between two runs") {
		ids := w.Say(line)
		r.Source = w.Open("ours")
		r.Must(t, ids...)
	}
}

func leavesOutOld(t *testing.T, w World) {
	old := w.Say(Line{Text: "old", At: time.Now().Add(-9 * day)})[0]
	r := Reader{Source: w.Open("ours"), Since: time.Now().Add(-day)}
	r.Must(t)
	_, atFirst := r.Seen[old]
	r.Await(t, w.Say(Line{Text: "new"})...)
	r.Source = w.Open("ours")
	r.Must(t)
	if _, later := r.Seen[old]; later != atFirst {
		t.Error("what the first listing left out came later, as if it were new")
	}
}

func repeatsLostPage(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours")}
	r.Must(t)
	stored := r.Cursor
	ids := w.Say(Line{Text: "once more"})
	r.Await(t, ids...)
	r.Cursor, r.Seen = stored, nil
	r.Must(t, ids...)
}

func tellsOfNews(t *testing.T, w World) {
	r := Reader{Source: w.Open("ours")}
	r.Must(t)
	r.Await(t, w.Say(Line{Text: "news"})...)
}

func outlasts(t *testing.T, w World, trouble Trouble) {
	if trouble == Silent {
		hurry(w)
	}
	r := Reader{Source: w.Open("ours")}
	r.Must(t)
	w.Trouble(trouble)
	ids := w.Say(oddDates("meanwhile")...)
	if trouble == Down {
		if _, err := r.Pass(t); err == nil || errors.As(err, new(network.Refused)) {
			t.Errorf("a server that is down gives %v, not an error to wait out", err)
		}
		w.Trouble(None)
		r.Must(t, ids...)
	}
	r.Await(t, ids...)
	r.Await(t, w.Say(Line{Text: "afterwards"})...)
}

func tellsRemoval(t *testing.T, w World) {
	hurry(w)
	source := w.Open("ours")
	if p := source.Profile(); p.Authority == 0 && !p.KeepsIDs {
		t.Log("its profile has the engine never ask what is served")
		return
	}
	ready(t, source)
	ids := w.Say(Backlog(2*PageCap + 1)...)
	if source.Profile().Authority > 0 {
		w.Drop(ids[0])
	} else {
		ids[0] = outgoing(t, "never sent").ID.String()
	}
	w.Trouble(ShortPages)
	served, err := source.Serves(t.Context(), ids)
	if err != nil || !slices.Equal(slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(ids[1:]))) {
		t.Errorf("%d are served, not all but the first of %d: %v", len(served), len(ids), err)
	}
	for _, trouble := range []Trouble{Silent, Down} {
		w.Trouble(trouble)
		if served, err := source.Serves(t.Context(), ids); err == nil && len(served) != len(ids)-1 {
			t.Errorf("trouble %d passes for the removal of %d messages", trouble, len(ids)-len(served))
		}
	}
}
