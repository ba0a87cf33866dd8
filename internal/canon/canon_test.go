package canon_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/vectors"
)

type samples struct {
	Write []struct {
		Note, Input, Canonical string
		Spaced                 string `json:"state_seen_form"`
	}
	Read []struct{ Body, Verdict string }
}

func parse(t *testing.T, text string) canon.Value {
	t.Helper()
	v, err := canon.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestVectors(t *testing.T) {
	s := vectors.Load[samples](t, "canonical.json")
	for _, w := range s.Write {
		if v := parse(t, w.Input); string(v.Canonical()) != w.Canonical || v.Spaced() != w.Spaced {
			t.Errorf("%s: %s and %s", w.Note, v.Canonical(), v.Spaced())
		}
	}
	for _, r := range s.Read {
		if _, err := canon.ParseCanonical(r.Body); (err == nil) != (r.Verdict == "accepted") {
			t.Errorf("%q should be %s: %v", r.Body, r.Verdict, err)
		}
	}
}

func TestOrderSurvivesChanges(t *testing.T) {
	before := parse(t, `{"z":1,"a":2,"z":3,"m":"\ud800"}`)
	after := before.With("a", canon.Bool(true)).With("b", canon.Array(canon.Nil(), canon.Value{})).Without("z")
	if got := string(after.Ordered()); got != `{"a":true,"m":"\ud800","b":[null]}` {
		t.Error(got)
	}
	if got := string(before.Ordered()); got != `{"z":3,"a":2,"m":"\ud800"}` {
		t.Errorf("the original became %s", got)
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := canon.Parse(nested(canon.MaxDepth)); err != nil {
		t.Error(err)
	}
	if _, err := canon.Parse(nested(canon.MaxDepth + 1)); err == nil {
		t.Error("no limit on depth")
	}
	if _, err := canon.Parse([]byte(strings.Repeat("1", 4301))); err == nil {
		t.Error("no limit on digits")
	}
}

func TestErrorsDoNotQuoteTheInput(t *testing.T) {
	_, err := canon.Parse([]byte(`{"seed":"5ec7e7" 5ec7e7}`))
	if err == nil || strings.Contains(err.Error(), "5ec7e7") || !strings.Contains(err.Error(), "octet 18") {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	for _, w := range vectors.Load[samples](f, "canonical.json").Write {
		f.Add([]byte(w.Input))
	}
	f.Add([]byte(`["\ud83d\u0041\ude00",-Infinity,1e999,[1,]]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := canon.Parse(data)
		extended := strings.Contains(string(data), "NaN") || strings.Contains(string(data), "Infinity")
		if standard := json.Valid(data) && utf8.Valid(data); standard != (err == nil) && !extended && len(data) < canon.MaxDepth {
			t.Fatalf("the standard library says %v, we say %v", standard, err)
		}
		if err != nil {
			return
		}
		for _, written := range []string{string(v.Canonical()), string(v.Ordered()), v.Spaced()} {
			if !parse(t, written).Equal(v) {
				t.Fatalf("%s does not read back", written)
			}
		}
	})
}
