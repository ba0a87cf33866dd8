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
	w := work{key: key, chain: chain, file: file, seal: c.Seal, report: report, wanted: func() bool { return c.holds(key, chain) }}
	longer, err := w.extend(ctx, goal)
	if errors.Is(err, errOvertaken) {
		return file.Truncate(0)
	} else if err != nil {
		return err
	}
	return c.record(key, longer, file)
}

// holds is false once another chain has been adopted.
func (c Chains) holds(key keys.Public, chain ripen.Chain) bool {
	held, err := c.Chain(key)
	return err != nil || slices.Equal(held, chain) // saving the segment will show the error
}

// record saves a chain that is one verified segment longer than the one held, and empties the journal.
func (c Chains) record(key keys.Public, longer ripen.Chain, journal *os.File) error {
	if err := c.replace(key, longer, func(held ripen.Chain) bool { return slices.Equal(held, longer[:len(longer)-1]) }); err != nil {
		return err
	}
	return journal.Truncate(0)
}

// errOvertaken is work that is no longer wanted.
var errOvertaken = errors.New("another chain has been adopted")

// work is one run on one segment.
type work struct {
	key   keys.Public
	chain ripen.Chain
	// file is the journal, which is locked.
	file   *os.File
	seal   *Seal
	report func(Status)
	// wanted is asked at each checkpoint.
	wanted func() bool
}

// extend gives the chain with one more segment.
func (w work) extend(ctx context.Context, goal ripen.Level) (ripen.Chain, error) {
	length := w.chain.NextLength(goal)
	if length == 0 {
		return nil, errFull
	}
	// Steps are short, and one that is cut off would be lost.
	p, err := ripen.NewProver(context.WithoutCancel(ctx), w.key, w.chain, length)
	if err != nil {
		return nil, err
	}
	var segment ripen.Segment
	err = w.run(ctx, p, readJournal(w.file, w.seal, w.chain.End(), length, func(e entry) bool { return p.Resume(e.checkpoint) }))
	if err == nil {
		segment, err = p.Segment(context.WithoutCancel(ctx))
	}
	if errors.Is(err, ripen.ErrMiscomputed) {
		err = errors.Join(err, w.file.Truncate(0))
	}
	if err != nil {
		return nil, err
	}
	return append(w.chain, segment), nil
}

// run steps until the segment is finished.
func (w work) run(ctx context.Context, p *ripen.Prover, journal *journal) error {
	began, resumedAt := time.Now(), p.Progress()
	for saved, pause := began, firstPause; !p.Finished(); {
		if err := p.Step(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		done := p.Progress()
		speed := uint32(float64(done-resumedAt) / max(time.Since(began), time.Millisecond).Seconds())
		w.report(Status{Chain: w.chain, Begun: done, Speed: speed, Working: true})
		if ctx.Err() == nil && time.Since(saved) < pause {
			continue
		}
		if err := errors.Join(journal.add(entry{done, speed, p.Checkpoint()}), ctx.Err()); err != nil {
			return err
		}
		if !w.wanted() {
			return errOvertaken
		}
		saved, pause = time.Now(), min(2*pause, longestPause)
	}
	return nil
}
