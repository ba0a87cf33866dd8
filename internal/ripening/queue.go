package ripening

import (
	"cmp"
	"context"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

const (
	// busyPause is the wait before another look at a key that somebody else is ripening.
	busyPause = 10 * time.Second
	// stopPatience is what a prover is given for its last checkpoint. On a busy machine it
	// needs minutes, and the node would be killed for waiting, with its store still open.
	stopPatience = 2 * time.Second
)

// Queue has keys ripened by a process of its own, one at a time (UN-RFC 0025 section 7).
// Those that wait take turns, also with the queues of other processes on the same Chains.
type Queue struct {
	Chains
	run Runner
	// first is held by the one of this process's keys that is at work, or is next.
	first chan struct{}
	// turn is the longest that a key keeps the prover, and poll the pause between two looks at a lock.
	turn, poll time.Duration
}

// NewQueue starts no process yet.
func NewQueue(chains Chains, run Runner) *Queue {
	return &Queue{Chains: chains, run: run, first: make(chan struct{}, 1), turn: 30 * time.Minute, poll: time.Second}
}

// Ripen returns once the key has reached goal, with its chain.
func (q *Queue) Ripen(ctx context.Context, key keys.Public, goal ripen.Level) (ripen.Chain, error) {
	for begun := false; ; begun = true {
		status, err := q.Status(key, goal)
		if err != nil || status.Chain.Level() >= goal {
			return status.Chain, err
		}
		if !begun {
			q.Log.Info("a key is being ripened; unseenet-box ripen shows the time that is left", "to_level", goal.String())
		}
		if status.Working {
			idle.Sleep(ctx, busyPause)
			err = ctx.Err()
		} else {
			err = q.Turn(ctx, q.Chains, key, goal)
		}
		if err != nil {
			return nil, err
		}
	}
}

// Turn waits for the prover, and has it take a key in some Chains towards goal for half an hour at most.
func (q *Queue) Turn(ctx context.Context, of Chains, key keys.Public, goal ripen.Level) error {
	leave, err := q.enter(ctx)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		defer leave() // only once the prover is gone
		ended <- q.prove(ctx, of, key, goal)
	}()
	select {
	case err := <-ended:
		return cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
	}
	select {
	case <-ended:
	case <-time.After(stopPatience): // it is killed in time, or dies with this process
	}
	return ctx.Err()
}

// prove starts a process for each segment, until the turn is over.
func (q *Queue) prove(ctx context.Context, of Chains, key keys.Public, goal ripen.Level) error {
	ctx, stop := context.WithTimeout(ctx, q.turn)
	defer stop()
	go func() {
		for idle.Sleep(ctx, q.poll) && !q.paused() {
		}
		stop()
	}()
	for ctx.Err() == nil {
		status, err := of.Status(key, goal)
		if err != nil || status.Working || status.Chain.Level() >= goal {
			return err
		}
		if err := q.proveSegment(ctx, of, key, status.Chain, goal); err != nil {
			return err
		}
	}
	return nil
}
