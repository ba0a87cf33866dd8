package ripen

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen/internal/classgroup"
)

var proofsFile = flag.String("proofs", "testdata/proofs.jsonl", "chiavdf's verdicts, from testdata/generate.py")

// quickKey is the key of testdata/generate.py. Its first candidate is prime.
func quickKey() keys.Public { return keys.Public{30: 2, 31: 240} }

type chainVector struct {
	Name, Key, Verdict, Header string
	Ripening, Level            json.RawMessage
}

type vectors struct {
	Generator     string
	Discriminants []struct{ Key, Discriminant string }
	Levels        []struct {
		T     uint64
		Level json.RawMessage
	}
	Chains []chainVector
	Ripe   chainVector `json:"ripe_key"`
}

type proofVector struct {
	Name, X, Y, Pi string
	T              uint64
	Valid          bool
}

// must is for test data, which is never bad.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB) (v vectors) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/ripening.json")), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func loadProofs(t testing.TB) (proofs []proofVector) {
	t.Helper()
	for line := range bytes.Lines(must(os.ReadFile(*proofsFile))) {
		var p proofVector
		if err := json.Unmarshal(line, &p); err != nil {
			t.Fatal(err)
		}
		proofs = append(proofs, p)
	}
	return proofs
}

// chain puts the proof after a segment that stands in for the way to its start.
func (p proofVector) chain() Chain {
	form := func(text string) Form { return padded(must(keys.FromB64(text))) }
	return Chain{{T: 1, Y: form(p.X)}, {p.T, form(p.Y), form(p.Pi)}}
}

func padded(octets []byte) (f Form) {
	copy(f[:], octets)
	return f
}

func (v chainVector) parse() (keys.Public, Chain) {
	return must(keys.ParsePublic(v.Key)), must(ParseChain(must(canon.Parse(v.Ripening))))
}

// verifiers finds each key's class group once, which is most of the work for a short chain.
type verifiers map[keys.Public]verifier

func (known verifiers) verify(t *testing.T, key keys.Public, c Chain, already int) error {
	return verify(t.Context(), c, already, func() (verifier, error) {
		if _, ok := known[key]; !ok {
			known[key] = must(newVerifier(t.Context(), key))
		}
		return known[key], nil
	})
}

func (known verifiers) verdict(t *testing.T, key keys.Public, ripening canon.Value) string {
	t.Helper()
	c, err := ParseChain(ripening)
	already := 0
	if testing.Short() && len(c) == MaxSegments { // its segments are all alike
		already = MaxSegments - 4
	}
	switch {
	case err != nil:
		return "syntax"
	case known.verify(t, key, c, already) != nil:
		return "ripening"
	}
	return "valid"
}

func levelText(raw json.RawMessage) string { return strings.Trim(string(raw), `"`) }

func TestDiscriminants(t *testing.T) {
	for _, d := range load(t).Discriminants {
		got := must(newSieve().discriminant(t.Context(), must(keys.ParsePublic(d.Key))))
		if got.Text(16) != strings.Replace(d.Discriminant, "0x", "", 1) {
			t.Errorf("%s: got %x", d.Key, got)
		}
	}
}

func TestLevelOf(t *testing.T) {
	for _, l := range load(t).Levels {
		if got := LevelOf(l.T); got.String() != levelText(l.Level) {
			t.Errorf("LevelOf(%d) = %v, want %s", l.T, got, l.Level)
		}
	}
}

func TestChains(t *testing.T) {
	all, known := load(t), verifiers{}
	if end := Chain(nil).End(); end.T != 0 || keys.B64(end.Y[:]) != all.Generator {
		t.Errorf("an empty chain ends at %v", end)
	}
	for _, v := range append(all.Chains, all.Ripe) {
		t.Run(v.Name, func(t *testing.T) {
			value := must(canon.Parse(v.Ripening))
			if got := known.verdict(t, must(keys.ParsePublic(v.Key)), value); got != v.Verdict {
				t.Fatalf("got %s, want %s", got, v.Verdict)
			}
			if v.Verdict != "valid" {
				return
			}
			_, c := v.parse()
			if end := c.End(); end.String() != v.Header || LevelOf(end.T).String() != levelText(v.Level) {
				t.Errorf("ends at %v, level %v", end, LevelOf(end.T))
			}
			if !c.Has(must(ParsePoint(v.Header))) {
				t.Error("the header names no point of the chain")
			}
			if got := c.Value().Ordered(); !bytes.Equal(got, value.Ordered()) {
				t.Errorf("written back as %s", got)
			}
		})
	}
}

func TestSpellingsAgreeWithReference(t *testing.T) {
	known := verifiers{}
	for line := range bytes.Lines(must(os.ReadFile("testdata/spellings.jsonl"))) {
		v, got := must(canon.Parse(line)), ""
		if header, ok := v.Get("header").Str(); !ok {
			got = known.verdict(t, quickKey(), v.Get("ripening"))
		} else if p, err := ParsePoint(header); err == nil {
			got = p.String()
		}
		if !v.Get("verdict").Is(got) {
			t.Errorf("got %q for %s", got, line)
		}
	}
}

func TestProofsAgreeWithChiavdf(t *testing.T) {
	seen, known := map[bool]int{}, verifiers{}
	for i, p := range loadProofs(t) {
		if err := known.verify(t, quickKey(), p.chain(), 1); (err == nil) != p.Valid {
			t.Errorf("line %d, %s: valid is %t, but got %v", i+1, p.Name, p.Valid, err)
		}
		seen[p.Valid]++
	}
	if t.Logf("%d valid, %d not", seen[true], seen[false]); len(seen) != 2 {
		t.Error("want proofs of both kinds")
	}
}

func TestHonestFormsAreWrittenAsChiavdfWritesThem(t *testing.T) {
	group := must(newVerifier(t.Context(), quickKey())).group
	for _, p := range loadProofs(t) {
		if strings.Contains(p.Name, ":") {
			continue
		}
		s := p.chain()[1]
		for _, form := range []Form{s.Y, s.Pi} {
			if e, ok := group.Decode(form); !ok || classgroup.Encode(e) != form {
				t.Errorf("%s: %x is not written back", p.Name, form)
			}
		}
	}
}
