package ripen

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"unseenet-box/internal/ripen/internal/classgroup"
)

func finish(t testing.TB, p *Prover) Segment {
	t.Helper()
	for !p.Finished() {
		if err := p.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	s, err := p.Segment(t.Context())
	if err != nil || p.Progress() != p.length {
		t.Fatalf("%d iterations, of which %d are done: %v", p.length, p.Progress(), err)
	}
	return s
}

func TestProverMakesTheOctetsThatChiavdfMade(t *testing.T) {
	chains := load(t).Chains
	key, c := chains[slices.IndexFunc(chains, func(v chainVector) bool { return v.Name == "64 segments" })].parse()
	for i := range 4 {
		if got := finish(t, must(NewProver(t.Context(), key, c[:i], c[i].T))); got != c[i] {
			t.Errorf("segment %d differs", i+1)
		}
	}
}

// The lengths lie round the places where q gets its first bit, and the proof its second round.
func TestRFC0025Section3_2SegmentsOfAnyLengthMakeAChain(t *testing.T) {
	var c Chain
	lengths := []uint64{1, 2, 263, 264, 265, 300, 1000, 4096, 4097, 50_001}
	if testing.Short() { // the next test has several steps and rounds too
		lengths = lengths[:6]
	}
	for _, length := range lengths {
		c = append(c, finish(t, must(NewProver(t.Context(), quickKey(), c, length))))
	}
	if err := Verify(t.Context(), quickKey(), c, 0); err != nil {
		t.Error(err)
	}
	if _, err := NewProver(t.Context(), quickKey(), Chain{{T: 1}}, 1); err == nil {
		t.Error("a damaged chain was extended")
	}
}

func TestProverResumesAfterEveryStep(t *testing.T) {
	// Left to itself, a proof takes a second round only at five times the length.
	begin := func() *Prover {
		p := must(NewProver(t.Context(), quickKey(), nil, 2*stepSquarings+500))
		p.width, p.rounds = 7, 3
		return p
	}
	var checkpoints [][]byte
	var p *Prover
	inProof := false
	for steps, progress := 1, uint64(0); p == nil || !p.Finished(); steps = steps%3 + 1 {
		p = begin()
		for i, checkpoint := range checkpoints {
			if !p.Resume(checkpoint) {
				t.Fatalf("checkpoint %d was refused", i)
			}
		}
		if p.Progress() != progress {
			t.Fatalf("resumed at %d, not %d", p.Progress(), progress)
		}
		inProof = inProof || p.roundsDone > 0
		for range steps {
			if err := p.Step(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		checkpoints, progress = append(checkpoints, p.Checkpoint()), p.Progress()
	}
	if finish(t, p); !inProof {
		t.Error("the proof was never interrupted")
	}
	if begin().Resume(checkpoints[1]) {
		t.Error("a checkpoint was taken out of order")
	}
}

func TestAMiscomputedSegmentIsNotGivenOut(t *testing.T) {
	p := must(NewProver(t.Context(), quickKey(), nil, 2000))
	for !p.Finished() {
		if err := p.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
		p.kept[5] = p.kept[6]
	}
	if _, err := p.Segment(t.Context()); !errors.Is(err, ErrMiscomputed) {
		t.Errorf("got %v", err)
	}
}

func TestMemoryAndProofAreBoundedAtAnyLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(25, 3))
	for range 2000 {
		p := Prover{length: 1 + rng.Uint64N(1<<(1+rng.IntN(37)))}
		p.width, p.rounds = shape(p.length)
		work := multiplications(p.length, p.width, p.rounds)
		if p.keptAfter(p.length) > maxKept || p.width > 11 || p.length >= firstLength && work > p.length/8 {
			t.Fatalf("%d iterations keep %d forms, with %d-bit digits and %d multiplications", p.length, p.keptAfter(p.length), p.width, work)
		}
	}
}

func FuzzResume(f *testing.F) {
	begun := must(NewProver(f.Context(), quickKey(), nil, 20))
	fresh := *begun
	fresh.y = fresh.group.Generator()
	f.Add(begun.Checkpoint())
	finish(f, begun)
	f.Add(begun.Checkpoint())
	f.Fuzz(func(t *testing.T, checkpoint []byte) {
		p := fresh
		p.y, p.pi, p.kept = p.group.Generator(), p.group.Identity(), []classgroup.Packed{}
		resumed := p.Resume(checkpoint)
		for !p.Finished() && p.Step(t.Context()) == nil {
		}
		s, err := p.Segment(t.Context())
		if err == nil && s.Y != classgroup.Encode(begun.y) || err != nil && !resumed {
			t.Errorf("resumed %t, with a wrong end or %v", resumed, err)
		}
	})
}

func BenchmarkProver(b *testing.B) {
	const length = 1 << 17
	for b.Loop() {
		finish(b, must(NewProver(b.Context(), quickKey(), nil, length)))
	}
	b.ReportMetric(length*float64(b.N)/b.Elapsed().Seconds(), "iterations/s")
}
