package ripening

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
)

// The time between checkpoints doubles from the first to the longest: a short run
// keeps half its work or more, and a long one spares the card.
const (
	firstPause   = time.Second
	longestPause = 5 * time.Minute
)

// errFull is a chain that can take no more segments.
var errFull = fmt.Errorf("the key's chain has all its %d segments, so it can ripen no further; use another key", ripen.MaxSegments)

// ProveSegment adds one segment to a key's chain on the way to goal, in this
// process, and goes on from where any earlier run stopped. It calls report often.
func (c Chains) ProveSegment(ctx context.Context, key keys.Public, goal ripen.Level, report func(Status)) error {
	file, err := c.open(key, "work", os.O_RDWR|os.O_CREATE, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return err
	}
	defer file.Close()
	chain, err := c.Chain(key)
	if err != nil || chain.Level() >= goal {
		return err
	}
	length := chain.NextLength(goal)
	if length == 0 {
		return errFull
	}
	// Steps are short, and one that is cut off would be lost.
	p, err := ripen.NewProver(context.WithoutCancel(ctx), key, chain, length)
	if err != nil {
		return err
	}
	w := &work{Chains: c, key: key, chain: chain, prover: p}
	w.journal = readJournal(file, c.Seal, chain.End(), length, func(e entry) bool { return p.Resume(e.checkpoint) })
	if err = w.run(ctx, report); err == nil && p.Finished() {
		err = w.record(ctx)
	}
	if err == nil || errors.Is(err, ripen.ErrMiscomputed) {
		err = errors.Join(err, file.Truncate(0))
	}
	return err
}

// work is one run on one segment.
type work struct {
	Chains
	key     keys.Public
	chain   ripen.Chain
	prover  *ripen.Prover
	journal *journal
}

// run steps until the segment is finished, or another chain has been adopted meanwhile.
func (w *work) run(ctx context.Context, report func(Status)) error {
	began, resumedAt := time.Now(), w.prover.Progress()
	for saved, pause := began, firstPause; !w.prover.Finished(); {
		if err := w.prover.Step(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		done := w.prover.Progress()
		speed := uint32(float64(done-resumedAt) / max(time.Since(began), time.Millisecond).Seconds())
		report(Status{Chain: w.chain, Begun: done, Speed: speed, Working: true})
		if ctx.Err() == nil && time.Since(saved) < pause {
			continue
		}
		if err := errors.Join(w.journal.add(entry{done, speed, w.prover.Checkpoint()}), ctx.Err()); err != nil {
			return err
		}
		if held, err := w.Chain(w.key); err != nil || !slices.Equal(held, w.chain) {
			return err
		}
		saved, pause = time.Now(), min(2*pause, longestPause)
	}
	return nil
}

func (w *work) record(ctx context.Context) error {
	segment, err := w.prover.Segment(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	return w.replace(w.key, append(w.chain, segment), func(held ripen.Chain) bool { return slices.Equal(held, w.chain) })
}
