// Package speed measures the machine that the box runs on, and says in plain words what it can carry.
// It is safe beside a running box: it takes a small part of the free memory and of the free room, and leaves nothing behind.
package speed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
	"unseenet-box/internal/vault"
)

// Trial is the usual length of one trial. With it even a Pi 3 should be done within a minute.
const Trial = 2 * time.Second

// Options say where to measure, and for how long.
type Options struct {
	// Dir is a folder on the card.
	Dir      string
	Trial    time.Duration
	SpareKiB func() uint64
	// Say is given each finding as soon as it is known.
	Say func(Finding)
}

// Finding is a figure and what it means, or a conclusion.
type Finding struct {
	Name, Text string
	// Estimate is set for what was worked out from the figures.
	Estimate bool
}

// figures are by the clock, so whatever else the machine is doing shows in them.
type figures struct {
	cores, wordBits int
	// These are a second: the first two on all cores, and the last on one.
	signatures, hashes, squarings float64
	// chain is how long one core checks a key of level 0.
	chain time.Duration
	// unlock was scaled up from unlockKiB, which is 0 if there was too little memory even for that.
	unlock              time.Duration
	unlockKiB, spareKiB uint64
	card                card
}

// Measure fails only if ctx ends or the processor computes wrongly. Trouble with the card is a finding.
func Measure(ctx context.Context, o Options) error {
	f := &figures{cores: machine.Cores(), wordBits: strconv.IntSize}
	for _, part := range []struct {
		name    string
		measure func(context.Context, Options) error
		words   func() string
	}{
		{"Signatures", f.measureSignatures, f.ofSignatures},
		{"Postage", f.measurePostage, f.ofPostage},
		{"Ripening", f.measureRipening, f.ofRipening},
		{"Passphrases", f.measureArgon2, f.ofPassphrases},
		{"Card", f.measureCard, f.ofCard},
	} {
		if err := part.measure(ctx, o); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return fmt.Errorf("the trial of %s went wrong (%w); check the machine's power supply and its heat", strings.ToLower(part.name), err)
		}
		o.Say(Finding{Name: part.name, Text: part.words()})
	}
	for _, conclusion := range f.conclusions() {
		o.Say(conclusion)
	}
	return nil
}

// onAllCores repeats work, at least once on each core, and gives how often that was a second.
func (f *figures) onAllCores(ctx context.Context, trial time.Duration, work func(n int64) error) (float64, error) {
	var workers sync.WaitGroup
	var done atomic.Int64
	failures, began := make([]error, f.cores), time.Now()
	for i := range failures {
		workers.Go(func() {
			for again := true; again; again = failures[i] == nil && ctx.Err() == nil && time.Since(began) < trial {
				failures[i] = work(done.Add(1))
			}
		})
	}
	workers.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), errors.Join(failures...)
}

// trialKey is the same on every machine, since the work on a key depends on the key.
func trialKey(n byte) keys.Private { return keys.FromSeed([32]byte{n}) }

func (f *figures) measureSignatures(ctx context.Context, o Options) error {
	draft := article.Draft("trial", time.Unix(1<<31, 0), strings.Repeat("A line of a post of the usual size, which nobody will ever read.\n", 19))
	signed, err := article.Sign(ctx, draft.With("From", "Nobody").With("Subject", "A trial"), trialKey(0), 0)
	if err != nil {
		return err
	}
	f.signatures, err = f.onAllCores(ctx, o.Trial, func(int64) error {
		_, err := article.Read(signed.Raw)
		return err
	})
	return err
}

// measurePostage finds many small stamps, so that their luck evens out.
func (f *figures) measurePostage(ctx context.Context, o Options) error {
	stamps, err := f.onAllCores(ctx, o.Trial, func(n int64) error {
		_, err := postage.Solve(ctx, strconv.AppendInt(nil, n, 10), postage.Floor)
		return err
	})
	f.hashes = stamps * (1 << postage.Floor)
	return err
}

func (f *figures) measureRipening(ctx context.Context, o Options) error {
	speed, err := ripening.Measure(ctx, trialKey(0).Public())
	if err != nil {
		return err
	}
	f.squarings = float64(max(speed, 1))
	var checking time.Duration
	var checked byte
	for began := time.Now(); checked == 0 || checked < 16 && time.Since(began) < 2*o.Trial; checked++ {
		key := trialKey(checked).Public()
		chain, err := shortChain(ctx, key)
		if err != nil {
			return err
		}
		proved := time.Now()
		if err := ripen.Verify(ctx, key, chain, 0); err != nil {
			return err
		}
		checking += time.Since(proved)
	}
	f.chain = checking / time.Duration(checked)
	return nil
}

// shortChain costs as much to check as one of level 0: that has four segments too, and their length hardly matters.
func shortChain(ctx context.Context, key keys.Public) (chain ripen.Chain, err error) {
	for range 4 {
		p, err := ripen.NewProver(ctx, key, chain, 512)
		for err == nil && !p.Finished() {
			err = p.Step(ctx)
		}
		if err != nil {
			return nil, err
		}
		segment, err := p.Segment(ctx)
		if err != nil {
			return nil, err
		}
		chain = append(chain, segment)
	}
	return chain, nil
}

// measureArgon2 takes at most a quarter of the free memory, since a stick may be docked meanwhile. The time grows with the memory.
func (f *figures) measureArgon2(_ context.Context, o Options) error {
	full := vault.DefaultCost()
	cost := full
	for f.spareKiB = o.SpareKiB(); uint64(cost.KiB) > f.spareKiB/4; {
		if cost.KiB /= 2; cost.KiB < vault.FastCost().KiB {
			return nil
		}
	}
	began := time.Now()
	_, err := vault.Seal(rand.Reader, "a trial", cost, nil)
	f.unlock, f.unlockKiB = time.Since(began)*time.Duration(full.KiB/cost.KiB), uint64(cost.KiB)
	return err
}
