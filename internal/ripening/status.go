package ripening

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// Status is how far a key has come.
type Status struct {
	Chain ripen.Chain
	// Begun is the iterations that the work on the next segment is worth.
	Begun uint64
	// Speed is the iterations in a second, proof included, or 0 if that has not been measured.
	Speed uint32
	// Working is set while a process is ripening the key.
	Working bool
}

// Done counts the iterations, finished and begun.
func (s Status) Done() uint64 { return s.Chain.End().T + s.Begun }

// Left is the time to a level that the key has not reached, at Speed.
func (s Status) Left(to ripen.Level) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min((to.Threshold()-min(s.Done(), to.Threshold()))/uint64(max(s.Speed, 1)), century)) * time.Second
}

// Status is that of the last checkpoint on the way to goal, or beyond it. It writes nothing.
func (c Chains) Status(key keys.Public, goal ripen.Level) (s Status, err error) {
	if s.Chain, err = c.Chain(key); err != nil {
		return s, err
	}
	file, err := os.Open(c.path(key, "work"))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	defer file.Close()
	if s.Chain.Level() >= goal {
		goal = ripen.Top
	}
	readJournal(file, c.Seal, s.Chain.End(), s.Chain.NextLength(goal), func(e entry) bool {
		s.Begun, s.Speed = e.done, e.speed
		return true
	})
	s.Working = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
	return s, nil
}

// Measure ripens a key for a moment and keeps nothing, to learn this machine's Speed.
func Measure(ctx context.Context, key keys.Public) (speed uint32, err error) {
	p, err := ripen.NewProver(ctx, key, nil, ripen.Chain{}.NextLength(0))
	if err != nil {
		return 0, err
	}
	began := time.Now()
	for err == nil && time.Since(began) < 300*time.Millisecond {
		err = p.Step(ctx)
	}
	return uint32(float64(p.Progress()) / time.Since(began).Seconds()), err
}
