package ripening

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

func sealed(t *testing.T, lacking uint64) Chains {
	c := nearlyRipe(t, lacking)
	c.Seal = &Seal{keys.Secret{1}, rand.Reader}
	claimed := ripen.Chain{{T: ripen.Level(0).Threshold() - lacking, Y: ripen.Chain{}.End().Y}}
	if err := c.replace(quick(), claimed, func(ripen.Chain) bool { return true }); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSealedFilesGiveNoKeyAway(t *testing.T) {
	c := sealed(t, left)
	done := step(t, c)
	if s := must(c.Status(quick(), 0)); s.Begun != done || done == 0 {
		t.Errorf("%d of %d iterations are kept", s.Begun, done)
	}
	p := must(ripen.NewProver(t.Context(), quick(), must(c.Chain(quick())), left))
	if err := p.Step(t.Context()); err != nil {
		t.Fatal(err)
	}
	checkpoint := p.Checkpoint()
	var names []string
	for _, entry := range must(os.ReadDir(c.Dir)) {
		names = append(names, entry.Name())
		file := must(os.ReadFile(filepath.Join(c.Dir, entry.Name())))
		if bytes.Contains(file, []byte(quick().String())) || bytes.Contains(file, []byte("segments")) || bytes.Contains(file, checkpoint) {
			t.Errorf("%s is not sealed", entry.Name())
		}
	}
	if !slices.Equal(names, []string{"chain", "chain.previous", "work"}) {
		t.Error(names)
	}
	// Whoever knows the chain's end from the network must not find that the checksums fit.
	work := must(os.Open(c.path(quick(), "work")))
	defer work.Close()
	readJournal(work, nil, must(c.Chain(quick())).End(), left, func(entry) bool {
		t.Error("a checkpoint was read without the secret")
		return false
	})
	q := NewQueue(nearlyRipe(t, 0), process(os.Args[0], childWord))
	if err := q.Turn(t.Context(), c, quick(), 0); err != nil {
		t.Fatal(err)
	}
	wantRipe(t, c, quick())
}

func TestAProverMakesNoSealedFolderAgain(t *testing.T) {
	c := sealed(t, 300)
	err := c.ProveSegment(t.Context(), quick(), 0, func(Status) { _ = os.RemoveAll(c.Dir) })
	if _, statErr := os.Stat(c.Dir); !errors.Is(err, fs.ErrNotExist) || statErr == nil {
		t.Errorf("%v, and the folder: %v", err, statErr)
	}
}

// standIn is a queue whose prover notes its name, fails if another is running, and works until it is stopped.
func standIn(c Chains, name, notes string) *Queue {
	const prover = `mkdir "$1.running" || exit 1; printf %s "$0" >>"$1"; cat >/dev/null; rmdir "$1.running"`
	q := NewQueue(c, process("sh", "-c", prover, name, notes))
	q.turn, q.poll = 20*time.Millisecond, time.Millisecond
	return q
}

func awaitFile(t *testing.T, path string, ready func(content []byte, err error) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ready(os.ReadFile(path)); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", filepath.Base(path))
		}
	}
}

func TestRFC0025Section7TwoQueuesShareOneProverInTurns(t *testing.T) {
	c, notes := nearlyRipe(t, left, quick()), filepath.Join(t.TempDir(), "notes")
	ctx, stop := context.WithCancel(t.Context())
	var both sync.WaitGroup
	defer both.Wait()
	defer stop()
	for _, name := range []string{"a", "b"} {
		q := standIn(c, name, notes)
		both.Go(func() {
			if _, err := q.Ripen(ctx, quick(), 0); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
			q.first <- struct{}{} // a slow prover outlives Ripen, and would write into a folder that is being removed
		})
	}
	awaitFile(t, notes, func(turns []byte, _ error) bool { return bytes.Contains(turns, []byte("ababab")) })
}

func TestAPauseStopsAnotherQueuesProver(t *testing.T) {
	c, notes := nearlyRipe(t, left, quick()), filepath.Join(t.TempDir(), "notes")
	q := standIn(c, "a", notes)
	q.turn = time.Hour
	ended := make(chan error)
	go func() { ended <- q.Turn(t.Context(), c, quick(), 0) }()
	awaitFile(t, notes, func(turns []byte, _ error) bool { return len(turns) > 0 })
	resume := must(standIn(c, "b", notes).Pause(t.Context()))
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer stop()
	if _, err := q.enter(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("during the pause: %v", err)
	}
	resume()
	must(q.enter(t.Context()))()
}

func TestTheProverRestsUntilTheBoardHasCooled(t *testing.T) {
	q := NewQueue(nearlyRipe(t, 0), nil)
	synctest.Test(t, func(t *testing.T) {
		var degrees atomic.Int64
		var told atomic.Bool
		go q.MindHeat(t.Context(), func() (float64, error) {
			if degrees.Load() < 0 {
				return 99, errors.New("the sensor is gone")
			}
			return float64(degrees.Load()), nil
		}, told.Store)
		for _, c := range []struct {
			degrees int64
			paused  bool
		}{{74, false}, {75, true}, {66, true}, {65, false}, {74, false}, {90, true}, {-1, false}} {
			degrees.Store(c.degrees)
			time.Sleep(heatEvery)
			if synctest.Wait(); q.paused() != c.paused || told.Load() != c.paused {
				t.Errorf("at %d °C paused is %t", c.degrees, q.paused())
			}
		}
	})
}
