package ripening

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

const (
	// left is what the tests' chains lack for level 0.
	left      = 14_000
	childWord = "prove-as-child"
)

// quick has a discriminant that is soon found.
func quick() keys.Public { return keys.Public{30: 2, 31: 240} }

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, childWord) {
		order, _ := bufio.NewReader(os.Stdin).ReadBytes('\n')
		// Not Child, which on a busy machine would get no time.
		if follow(context.Background(), order, func(result string) { fmt.Print(result) }) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// process runs a command, whose input ends when it is to stop.
func process(name string, args ...string) Runner {
	return func(ctx context.Context, order []byte, journal *os.File) (string, error) {
		cmd := exec.CommandContext(ctx, name, args...)
		in := must(cmd.StdinPipe())
		cmd.ExtraFiles, cmd.Cancel = []*os.File{journal}, in.Close
		if _, err := fmt.Fprintf(in, "%s\n", order); err != nil {
			return "", err
		}
		result, err := cmd.Output()
		return string(result), err
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// nearlyRipe saves a first segment that only claims its length, which a prover takes on trust.
func nearlyRipe(t testing.TB, lacking uint64, list ...keys.Public) Chains {
	t.Helper()
	c := Chains{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	claimed := ripen.Chain{{T: ripen.Level(0).Threshold() - lacking, Y: ripen.Chain{}.End().Y}}
	for _, key := range list {
		if err := c.replace(key, claimed, func(ripen.Chain) bool { return true }); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// step runs a prover that is stopped after one step, and gives what that had come to.
func step(t testing.TB, c Chains) (done uint64) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := c.ProveSegment(ctx, quick(), 0, func(s Status) { done = s.Begun; stop() }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	return done
}

func finish(t *testing.T, c Chains) {
	t.Helper()
	if err := c.ProveSegment(t.Context(), quick(), 0, func(Status) {}); err != nil {
		t.Fatal(err)
	}
	wantRipe(t, c, quick())
}

func wantRipe(t *testing.T, c Chains, key keys.Public) {
	t.Helper()
	s := must(c.Status(key, ripen.Top))
	if err := ripen.Verify(t.Context(), key, s.Chain, 1); err != nil || s.Done() != ripen.Level(0).Threshold() || s.Chain.Level() != 0 || s.Working {
		t.Errorf("%d segments up to %d, working %t: %v", len(s.Chain), s.Done(), s.Working, err)
	}
}

func TestAStoppedProverLosesNothing(t *testing.T) {
	c := nearlyRipe(t, left, quick())
	var before uint64
	for range 5 { // the last is in the proof
		done := step(t, c)
		if s := must(c.Status(quick(), ripen.Unripe)); done < before || s.Begun != done || s.Working {
			t.Fatalf("from %d to %d, saved as %+v", before, done, s.Begun)
		}
		before = done
	}
	if before < left/2 {
		t.Errorf("five steps came to %d", before)
	}
	finish(t, c)
}

func TestADamagedCheckpointCostsOnlyItsTime(t *testing.T) {
	c := nearlyRipe(t, left, quick())
	first, second := step(t, c), step(t, c)
	path := c.path(quick(), "work")
	whole := must(os.ReadFile(path))
	flipped := func(at int) []byte { return slices.Concat(whole[:at], []byte{^whole[at]}, whole[at+1:]) }
	for name, damage := range map[string]struct {
		file []byte
		kept uint64
	}{
		"torn":            {whole[:len(whole)-1], first},
		"zeros after it":  {slices.Concat(whole, make([]byte, 4096)), second},
		"last is spoilt":  {flipped(len(whole) - 100), first},
		"first is spoilt": {flipped(100), 0},
		"a huge size":     {flipped(len(journalFormat)), 0},
		"another version": {flipped(len(journalFormat) - 2), 0},
	} {
		if err := os.WriteFile(path, damage.file, 0o600); err != nil {
			t.Fatal(err)
		}
		if s := must(c.Status(quick(), 0)); s.Begun != damage.kept || len(s.Chain) != 1 {
			t.Errorf("%s: %d of %d iterations and %d segments are kept", name, s.Begun, damage.kept, len(s.Chain))
		}
		if done := step(t, c); done <= damage.kept || must(c.Status(quick(), 0)).Begun != done {
			t.Errorf("%s: it went on to %d", name, done)
		}
	}
	finish(t, c)
}

func TestASegmentThatCameOutWrongIsBegunAgain(t *testing.T) {
	c, other := nearlyRipe(t, 3000, quick()), ripen.Chain{{T: 1, Y: ripen.Form{4}}} // the identity
	wrong := must(ripen.NewProver(t.Context(), quick(), other, 3000))
	file := must(os.Create(c.path(quick(), "work")))
	j := readJournal(file, nil, must(c.Chain(quick())).End(), 3000, nil)
	if err := errors.Join(wrong.Step(t.Context()), j.add(entry{checkpoint: wrong.Checkpoint()}), file.Close()); err != nil {
		t.Fatal(err)
	}
	if err := c.ProveSegment(t.Context(), quick(), 0, func(Status) {}); !errors.Is(err, ripen.ErrMiscomputed) || len(must(c.Chain(quick()))) != 1 {
		t.Fatalf("got %v", err)
	}
	finish(t, c)
}

func TestEitherCopyOfTheChainHasEverySegment(t *testing.T) {
	c := nearlyRipe(t, 300, quick())
	finish(t, c)
	for _, name := range []string{"chain", "chain.previous"} {
		whole := must(os.ReadFile(c.path(quick(), name)))
		if err := os.WriteFile(c.path(quick(), name), whole[:200], 0o600); err != nil {
			t.Fatal(err)
		}
		wantRipe(t, c, quick())
		if err := os.WriteFile(c.path(quick(), name), whole, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Rename(c.path(quick(), ""), c.path(keys.Public{1}, "")); err != nil {
		t.Fatal(err)
	}
	if len(must(c.Chain(keys.Public{1}))) > 0 || !slices.Equal(must(c.Keys()), []keys.Public{{1}}) {
		t.Error("another key's chain was taken, or its folder not listed")
	}
}

func TestTwoProversNeverShareAKey(t *testing.T) {
	c := nearlyRipe(t, 300, quick())
	err := c.ProveSegment(t.Context(), quick(), 0, func(Status) {
		if err := c.ProveSegment(t.Context(), quick(), 0, nil); !errors.Is(err, ErrBusy) || !must(c.Status(quick(), 0)).Working {
			t.Errorf("the second got %v", err)
		}
	})
	if wantRipe(t, c, quick()); err != nil {
		t.Error(err)
	}
}

func TestAChainThatIsAdoptedMeanwhileIsNotOverwritten(t *testing.T) {
	c, p := nearlyRipe(t, 300, quick()), must(ripen.NewProver(t.Context(), quick(), nil, 10))
	for !p.Finished() && p.Step(t.Context()) == nil {
	}
	theirs := ripen.Chain{must(p.Segment(t.Context()))}
	if c.Adopt(t.Context(), quick(), ripen.Chain{{T: 11, Y: theirs[0].Y, Pi: theirs[0].Pi}}) == nil {
		t.Error("a false chain was adopted")
	}
	err := c.ProveSegment(t.Context(), quick(), 0, func(Status) {
		if err := c.Adopt(t.Context(), quick(), theirs); err != nil {
			t.Error(err)
		}
	})
	if got := must(c.Chain(quick())); err != nil || !slices.Equal(got, theirs) {
		t.Errorf("%d segments: %v", len(got), err)
	}
}

func TestRFC0025Section7TheQueueRipensOneKeyAtATime(t *testing.T) {
	list := []keys.Public{quick(), {1}}
	c := nearlyRipe(t, 300, list...)
	// A second prover at the same time could not make the folder.
	const alone = `mkdir "$1" && "$0" ` + childWord + ` && rmdir "$1"`
	q := NewQueue(c, process("sh", "-c", alone, os.Args[0], filepath.Join(t.TempDir(), "running")))
	var waiting sync.WaitGroup
	for _, key := range append(list, list...) {
		waiting.Go(func() {
			if chain, err := q.Ripen(t.Context(), key, 0); err != nil || chain.Level() != 0 {
				t.Errorf("level %s: %v", chain.Level(), err)
			}
		})
	}
	waiting.Wait()
	for _, key := range list {
		wantRipe(t, c, key)
	}
}

func FuzzJournal(f *testing.F) {
	file := must(os.Create(filepath.Join(f.TempDir(), "work")))
	if err := readJournal(file, nil, ripen.Point{}, 1, nil).add(entry{1, 2, []byte("first")}); err != nil {
		f.Fatal(err)
	}
	f.Add(must(os.ReadFile(file.Name())))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(file.Name(), data, 0o600); err != nil {
			t.Fatal(err)
		}
		var before, after []string
		j := readJournal(file, nil, ripen.Point{}, 1, func(e entry) bool { before = append(before, string(e.checkpoint)); return true })
		if err := j.add(entry{checkpoint: []byte("next")}); err != nil {
			t.Fatal(err)
		}
		readJournal(file, nil, ripen.Point{}, 1, func(e entry) bool { after = append(after, string(e.checkpoint)); return true })
		if !slices.Equal(after, append(before, "next")) {
			t.Errorf("%q became %q", before, after)
		}
	})
}
