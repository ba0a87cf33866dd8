package state

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"unseenet-box/internal/vectors"
)

// generator draws states from so few names and times that ties are common.
type generator struct{ *rand.Rand }

func (g generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) time() string {
	return g.one(`""`, `"2026-10-01T10:00:00Z"`, `"2026-10-02T10:00:00Z"`, `"2026-10-03T10:00:00Z"`)
}

func (g generator) anything() string {
	if g.IntN(3) > 0 {
		return g.one("null", "true", "1", "1.5", `"one"`, `"two"`, "[]", `["x"]`)
	}
	return "{" + g.members(g.anything, "p", "q") + "}"
}

// members gives about half of the names a value.
func (g generator) members(value func() string, names ...string) string {
	var members []string
	for _, name := range names {
		if g.IntN(2) == 0 {
			members = append(members, fmt.Sprintf("%q:%s", name, value()))
		}
	}
	return strings.Join(members, ",")
}

func braced(parts ...string) string {
	return "{" + strings.Join(strings.FieldsFunc(strings.Join(parts, "\n"), func(r rune) bool { return r == '\n' }), ",") + "}"
}

func (g generator) entry() string {
	return braced(`"at":`+g.time(), g.one("", "", `"removed":true`), g.members(g.anything, "name", "signature", "later"))
}

func (g generator) mark() string {
	var also []string
	for range g.IntN(50) {
		also = append(also, fmt.Sprintf(`"<%02d>"`, g.IntN(99)))
	}
	return braced(`"to":`+g.time(), `"also":[`+strings.Join(also, ",")+`]`, g.members(g.anything, "later"))
}

func (g generator) state(t *testing.T) State {
	each := func(value func() string) func() string {
		return func() string { return "{" + g.members(value, "a", "b") + "}" }
	}
	sent := func() string {
		return `[` + braced(`"msgid":`+g.one(`"<a>"`, `"<b>"`), `"at":`+g.time(), g.members(g.anything, "inbox", "later")) + `]`
	}
	return parsed(t, value(t, braced(`"v":1`, `"updated":`+g.time(), `"starter":`+g.one("0", "1", "2"),
		g.members(each(g.time), "subscribed", "unsubscribed", "unfollowed", "seen"),
		g.members(each(g.entry), "following", "contacts", "ignored", "hidden", "closed_chats", "timeline", "threads"),
		g.members(g.entry, "settings"), g.members(each(g.mark), "read"), g.members(sent, "sent"), g.members(g.anything, "x", "y"))))
}

func TestMergingIsIdempotentCommutativeAndAssociative(t *testing.T) {
	for seed := range uint64(vectors.Rounds(500)) {
		g := generator{rand.New(rand.NewPCG(seed, 44))}
		a, b, c := g.state(t), g.state(t), g.state(t)
		textA, textB, ab := text(a), text(b), Merge(a, b)
		textAB := text(ab)
		for law, sides := range map[string][2]string{
			"idempotent":       {text(Merge(a, a)), textA},
			"absorbing":        {text(Merge(ab, b)), textAB},
			"commutative":      {text(Merge(b, a)), textAB},
			"associative":      {text(Merge(ab, c)), text(Merge(a, Merge(b, c)))},
			"kept by no state": {text(Merge(a, State{})), textA},
			"kept as JSON":     {text(parsed(t, ab.Value())), textAB},
		} {
			if sides[0] != sides[1] {
				t.Fatalf("seed %d: not %s:\n%s\n%s", seed, law, sides[0], sides[1])
			}
		}
		if text(a) != textA || text(b) != textB {
			t.Fatalf("seed %d: merging changed its arguments", seed)
		}
	}
}

const (
	latest = `"at":"2026-10-09T10:00:00Z"`
	// everywhere has a field called "new" at every depth.
	everywhere = `"new":{"new":[1,{"new":null}]},"subscribed":{"a":{` + latest + `,"new":1}},"unsubscribed":{"b":{` + latest + `,"new":1}},` +
		`"following":{"a":{` + latest + `,"new":1}},"contacts":{"a":{` + latest + `,"name":"A","new":{"new":1}},"b":{` + latest + `,"removed":true,"new":1}},` +
		`"ignored":{"a":{` + latest + `,"new":1}},"hidden":{"a":{` + latest + `,"new":1}},"closed_chats":{"a":{` + latest + `,"new":1}},` +
		`"timeline":{"a":{` + latest + `,"new":1}},"threads":{"a":{` + latest + `,"new":1}},"read":{"a":{"to":"","new":1}},` +
		`"settings":{` + latest + `,"new":1,"clients":{"new":{"new":1}}},"sent":[{"msgid":"<a>",` + latest + `,"new":1}]`
)

func TestUnknownFieldsAreKeptAtEveryDepth(t *testing.T) {
	rich, want := of(t, everywhere), strings.Count(everywhere, `"new"`)
	for seed := range uint64(vectors.Rounds(200)) {
		other := generator{rand.New(rand.NewPCG(seed, 42))}.state(t)
		for how, merged := range map[string]State{
			"merged":       Merge(other, rich),
			"first synced": Device{Held: other}.Sync(rich),
			"synced again": Device{Held: other, Synced: &other}.Sync(rich),
		} {
			fitted, err := merged.Fit()
			if got := strings.Count(text(fitted), `"new"`); err != nil || got != want {
				t.Fatalf("seed %d, %s: %d of %d are left (%v) in %s", seed, how, got, want, err, text(fitted))
			}
		}
	}
}

func TestAnUnknownFieldIsAsTheNewerStateHasIt(t *testing.T) {
	older, newer := of(t, `"updated":"1","x":{"z":9}`), of(t, `"updated":"2","x":{"a":1}`)
	if got := Merge(Merge(older, of(t, `"updated":"3"`)), newer).Value().Get("x").Canonical(); string(got) != `{"a":1}` {
		t.Errorf("got %s", got)
	}
}
