package state

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

func value(t testing.TB, text string) canon.Value {
	t.Helper()
	v, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

func load(t testing.TB, name string) canon.Value {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return value(t, string(text))
}

func parsed(t testing.TB, doc canon.Value) State {
	t.Helper()
	s, err := Parse(doc)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// of makes a state from its members, like `"starter":2`.
func of(t testing.TB, members string) State {
	t.Helper()
	return parsed(t, value(t, "{"+members+"}").With("v", canon.Int(1)))
}

func text(s State) string { return string(s.Value().Canonical()) }

func str(v canon.Value) string {
	s, _ := v.Str()
	return s
}

func TestSealedVectors(t *testing.T) {
	file := load(t, "state.json")
	seed, _ := hex.DecodeString(str(file.Get("seed_hex")))
	owner := keys.FromSeed([32]byte(seed))
	if secret := secretOf(owner); hex.EncodeToString(secret[:]) != str(file.Get("state_key_hex")) || !file.Get("group_id").Is(Group(owner.Public())) {
		t.Fatal("the state key or the Group ID is not the vector's")
	}
	for _, c := range file.Get("cases").Items() {
		t.Run(str(c.Get("note")), func(t *testing.T) {
			s, err := Open(str(c.Get("blob")), owner)
			if c.Get("note").Is("base64url") { // the text's alphabet, which the first client cannot read
				if err != nil {
					t.Fatal(err)
				}
				return
			}
			if unreadable := c.Get("verdict").Is("unreadable"); unreadable || err != nil {
				if unreadable != errors.Is(err, ErrUnreadable) {
					t.Fatalf("got %v", err)
				}
				return
			}
			want := value(t, str(c.Get("plaintext")))
			if settings := want.Get("settings"); settings.Len() == 0 {
				want = want.With("settings", settings.With("at", canon.String("")))
			}
			field, err := s.Seal(rand.Reader, owner)
			if err != nil {
				t.Fatal(err)
			}
			sealed, err := base64.StdEncoding.Strict().DecodeString(field)
			if err != nil {
				t.Fatal(err)
			}
			plaintext, _ := secretOf(owner).Decrypt(sealed, []byte(Group(owner.Public())))
			if size, _ := c.Get("padded_to").Int64(); len(plaintext) != max(int(size), minSize) {
				t.Errorf("padded to %d, want %d", len(plaintext), size)
			}
			if got := strings.TrimRight(string(plaintext), " "); got != string(want.Canonical()) {
				t.Errorf("wrote %.300s\nwant  %.300s", got, want.Canonical())
			}
		})
	}
}

func TestMergeVectors(t *testing.T) {
	for _, c := range load(t, "merge.json").Items() {
		t.Run(str(c.Get("note")), func(t *testing.T) {
			a, b := parsed(t, c.Get("a")), parsed(t, c.Get("b"))
			got, want := text(Merge(a, b)), text(parsed(t, c.Get("a_then_b")))
			switch {
			case c.Get("note").Is("unknown fields"): // the first client drops them
				want = text(a)
			case c.Get("departs_from_text").Exists(): // a vault that has never synced yields
				got, want = text(Device{Held: a}.Sync(b)), text(b)
			case c.Get("b_then_a").Exists() && got != want:
				want = text(parsed(t, c.Get("b_then_a")))
			}
			if got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			if text(Merge(a, b)) != text(Merge(b, a)) {
				t.Error("the order matters")
			}
		})
	}
}

func TestAKnownFieldInAnUnknownFormIsUnreadable(t *testing.T) {
	for _, members := range []string{
		`"v":2`, `"updated":1`, `"starter":"2"`, `"starter":-1`, `"settings":[]`, `"settings":{"at":1}`, `"subscribed":[]`,
		`"subscribed":{"a":"t","g":1,"z":"t"}`, `"contacts":{"k":"t"}`, `"contacts":null`, `"following":{"f":"t"}`, `"read":{"g":"t"}`,
		`"read":{"g":{"also":[1]}}`, `"read":{"g":{"also":"x"}}`, `"read":{"g":{"to":1}}`, `"seen":{"g":{}}`, `"sent":{}`,
		`"sent":[{"at":"t"}]`, `"threads":{"t":{"at":null}}`,
	} {
		if _, err := Parse(value(t, `{"v":1,`+members+`}`)); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%s: got %v", members, err)
		}
	}
}

func TestAPlainTimeInHiddenIsWrittenAsTheFirstClientReadsIt(t *testing.T) {
	got := of(t, `"hidden":{"k":"2026-10-01T10:00:00Z"}`).Value().Get("hidden").Canonical()
	if string(got) != `{"k":{"at":"2026-10-01T10:00:00Z"}}` {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range load(f, "merge.json").Items() {
		f.Add(c.Get("a").Canonical(), c.Get("b").Canonical())
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var states []State
		for _, input := range [][]byte{first, second} {
			doc, _ := canon.Parse(input)
			s, err := Parse(doc)
			if err != nil {
				return
			}
			if again := parsed(t, s.Value()); text(again) != text(s) {
				t.Fatalf("%s\nis read back as\n%s", text(s), text(again))
			}
			states = append(states, s)
		}
		a, b := states[0], states[1]
		if text(Merge(a, b)) != text(Merge(b, a)) || Merge(a, a).HasNews(a) {
			t.Fatal("the order matters, or a state is news to itself")
		}
		parsed(t, Device{Held: a, Synced: &b, Extras: a}.Sync(b).Value())
	})
}

func FuzzOpen(f *testing.F) {
	owner := keys.FromSeed([32]byte{1})
	field, _ := New().Seal(rand.Reader, owner)
	f.Add(field)
	f.Fuzz(func(t *testing.T, field string) {
		if s, err := Open(field, owner); err == nil && text(s) != text(New()) || err != nil && !errors.Is(err, ErrUnreadable) {
			t.Fatalf("got %s, %v", text(s), err)
		}
	})
}
