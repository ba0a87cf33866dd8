package ripen

import (
	"slices"
	"testing"

	"unseenet-box/internal/canon"
	samples "unseenet-box/internal/vectors"
)

func FuzzParseLevel(f *testing.F) {
	f.Add("-")
	f.Add("4")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := ParseLevel(text); err == nil && (l < Unripe || l > Top || l.String() != text) {
			t.Errorf("read as %v", l)
		}
	})
}

func FuzzParsePoint(f *testing.F) {
	f.Add(load(f).Ripe.Header)
	f.Fuzz(func(t *testing.T, header string) {
		p, err := ParsePoint(header)
		if err != nil {
			return
		}
		if again, err := ParsePoint(p.String()); err != nil || again != p {
			t.Errorf("%v came back as %v, %v", p, again, err)
		}
	})
}

// FuzzParseChain reaches ParseSegments too.
func FuzzParseChain(f *testing.F) {
	f.Add(sample().Value().Canonical())
	f.Add([]byte(load(f).Ripe.Ripening))
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := canon.Parse(text)
		if err != nil {
			return
		}
		c, err := ParseChain(v)
		if err != nil {
			return
		}
		if again, err := ParseChain(c.Value()); err != nil || !slices.Equal(again, c) || !c.Has(c.End()) {
			t.Errorf("%d segments came back as %d, %v", len(c), len(again), err)
		}
	})
}

// FuzzVerify holds that a proof that passes stops passing for another t.
func FuzzVerify(f *testing.F) {
	for proofs := range slices.Chunk(loadProofs(f), 8*samples.Stride()) {
		c := proofs[0].chain()
		f.Add(c[0].Y[:], c[1].Y[:], c[1].Pi[:], c[1].T)
	}
	group := must(newVerifier(f.Context(), quickKey())).group
	f.Fuzz(func(t *testing.T, x, y, pi []byte, iterations uint64) {
		c := Chain{{Y: padded(x)}, {iterations, padded(y), padded(pi)}}
		if Verify(t.Context(), quickKey(), c, 1) != nil {
			return
		}
		// Squaring leaves the identity where it is, but no chain ever reaches it.
		if start, _ := group.Decode(c[0].Y); start.Equal(group.Identity()) {
			return
		}
		if c[1].T++; Verify(t.Context(), quickKey(), c, 1) == nil {
			t.Error("one proof passes for two numbers of iterations")
		}
	})
}
