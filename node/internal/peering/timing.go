package peering

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

const (
	// maxDelay is the longest that an article waits before it is offered (UN-RFC 0005 section 5.5).
	maxDelay = time.Minute
	day      = 24 * time.Hour
)

// dice are one peer's random times.
type dice struct {
	secret [32]byte
	mu     sync.Mutex
	rand   *rand.Rand
}

func newDice(random io.Reader) (*dice, error) {
	var seeds [64]byte
	if _, err := io.ReadFull(random, seeds[:]); err != nil {
		return nil, fmt.Errorf("no randomness for the forwarding delay: %w", err)
	}
	return &dice{secret: [32]byte(seeds[:32]), rand: rand.New(rand.NewChaCha8([32]byte(seeds[32:])))}, nil
}

// fork gives dice of their own to another peer.
func (d *dice) fork() *dice {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &dice{secret: d.secret, rand: rand.New(rand.NewPCG(d.rand.Uint64(), d.rand.Uint64()))}
}

// between gives a time from least up to most.
func (d *dice) between(least, most time.Duration) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return least + time.Duration(d.rand.Float64()*float64(most-least))
}

// about gives t, give or take a fifth.
func (d *dice) about(t time.Duration) time.Duration { return d.between(t-t/5, t+t/5) }

// delay is how long an article waits for this peer, counted from the whole second
// of its arrival. It is the same at every call, so that no article gets two draws.
func (d *dice) delay(id article.ID) time.Duration {
	draw := sha256.Sum256(append(d.secret[:], id[:]...))
	return time.Duration(1+binary.BigEndian.Uint64(draw[:])%uint64(maxDelay/time.Second)) * time.Second
}

// backoff spaces the tries at a peer that fails.
type backoff struct{ failures int }

func (b *backoff) next(d *dice) time.Duration {
	const first, longest = 2 * time.Second, 5 * time.Minute
	b.failures++
	wait := doubled(first, b.failures-1, longest)
	return d.between(wait/2, wait)
}

// after is next, but for Tor being down: that costs the peer nothing, and is soon over at every start.
func (b *backoff) after(err error, d *dice) time.Duration {
	if errors.Is(err, onntp.ErrTorDown) {
		*b = backoff{}
		return d.between(2*time.Second, 4*time.Second)
	}
	return b.next(d)
}

func doubled(first time.Duration, times int, longest time.Duration) time.Duration {
	return min(first<<min(times, 16), longest)
}
