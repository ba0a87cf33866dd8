package ripen

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/keys"
	samples "unseenet-box/internal/vectors"
)

func cancelled(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestVerifyTrustsOnlyWhatCameBefore(t *testing.T) {
	key, c := load(t).Ripe.parse()
	c[1].T++
	for already, bad := range map[int]bool{-1: true, 1: true, 2: false, len(c): false, len(c) + 1: false} {
		err := Verify(t.Context(), key, c, already)
		if (err != nil) != bad || bad && !strings.HasPrefix(err.Error(), "segment 2 does not verify") {
			t.Errorf("from %d: %v", already, err)
		}
	}
}

func TestVerifyStopsWithItsContext(t *testing.T) {
	key, c := load(t).Ripe.parse()
	if err := Verify(cancelled(t), key, c, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// With the context ended, any search for a prime would give its error instead.
func TestCheapChecksComeFirst(t *testing.T) {
	key, good := load(t).Ripe.parse()
	for name, spoil := range map[string]func(*Segment){
		"no iterations": func(s *Segment) { s.T = 0 },
		"all zeros":     func(s *Segment) { s.Y = Form{} },
		"unknown flag":  func(s *Segment) { s.Y[0] |= 0x10 },
		"g too long":    func(s *Segment) { s.Pi[1] = 32 },
		"t is 0":        func(s *Segment) { clear(s.Pi[66:98]) },
		"g is 0":        func(s *Segment) { s.Pi[98] = 0 },
		"common factor": func(s *Segment) { s.Pi[2], s.Pi[66] = 2, 2 },
	} {
		c := slices.Clone(good)
		spoil(&c[len(c)-1])
		if err := Verify(cancelled(t), key, c, 0); err == nil || errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := Verify(cancelled(t), key, slices.Repeat(good[:1], MaxSegments+1), 0); !errors.Is(err, errTooLong) {
		t.Errorf("too long: %v", err)
	}
}

func TestSieveFindsJustTheSmallPrimes(t *testing.T) {
	s := newSieve()
	prime := must(s.discriminant(t.Context(), quickKey()))
	prime.Neg(prime)
	for n := int64(1); n < sieveDepth*1024; n += 2 * int64(samples.Stride()) {
		if got := s.findsFactor(new(big.Int).Mul(prime, big.NewInt(n))); got != (n > 1) {
			t.Fatalf("a large prime times %d: %t", n, got)
		}
	}
}

func TestIncrementCarries(t *testing.T) {
	for before, want := range map[[3]byte][3]byte{{7, 255, 255}: {8, 0, 0}, {255, 255, 255}: {}} {
		got := before
		if increment(got[:]); got != want {
			t.Errorf("after %v comes %v", before, got)
		}
	}
}

// The first two benchmarks have their peers in "testdata/generate.py speed".

func BenchmarkDiscriminant(b *testing.B) {
	const seeds = 50
	for b.Loop() {
		for i := range byte(seeds) {
			must(newSieve().discriminant(b.Context(), keys.Public{i}))
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(seeds*b.N), "ms/key")
}

func BenchmarkSegment(b *testing.B) {
	key, c := load(b).Ripe.parse()
	v := must(newVerifier(b.Context(), key))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		at := 1 + i%(len(c)-1)
		x, _ := v.group.Decode(c[at-1].Y)
		y, _ := v.group.Decode(c[at].Y)
		pi, _ := v.group.Decode(c[at].Pi)
		if !must(v.proves(b.Context(), pi, x, y, c[at].T)) {
			b.Fatal("refused")
		}
	}
}

func BenchmarkLongestChain(b *testing.B) {
	chains := load(b).Chains
	key, c := chains[slices.IndexFunc(chains, func(v chainVector) bool { return v.Name == "64 segments" })].parse()
	b.ReportAllocs()
	for b.Loop() {
		if err := Verify(b.Context(), key, c, 0); err != nil {
			b.Fatal(err)
		}
	}
}
