// Package throttle slows the guessing of a secret, and keeps a way open for its owner.
package throttle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// A guesser has this many tries at once. Then it waits, from a second up to maxPause.
	freeTries = 5
	maxPause  = 5 * time.Minute
	// forgetAfter is the quiet after which a guesser starts anew.
	forgetAfter = time.Hour
	// Addresses are free on a LAN, so strangers also share sharedTries, and earn one more each sharedPause.
	// The known have such an allowance of their own.
	sharedTries = 30
	sharedPause = 20 * time.Second
	maxGuessers = 1024
)

// Guesser is whoever sends a secret.
type Guesser struct {
	// Name tells guessers apart, like an address.
	Name string
	// Known is true if a stranger cannot make such names up. The strangers' failures then do not delay it.
	Known bool
}

// Wait is the error of a try that came too soon, and was not checked. It reads as a sentence for the page.
type Wait time.Duration

func (w Wait) Error() string {
	switch seconds := (time.Duration(w) + time.Second - 1) / time.Second; {
	case seconds <= 5:
		return "There were too many wrong tries. Wait a few seconds, then try again."
	case seconds <= 120:
		return fmt.Sprintf("There were too many wrong tries. Wait %d seconds, then try again.", seconds)
	default:
		return fmt.Sprintf("There were too many wrong tries. Wait %d minutes, then try again.", (seconds+59)/60)
	}
}

// ErrWrong is a try that was checked, and failed.
var ErrWrong = errors.New("the secret is wrong")

type failures struct {
	count int
	last  time.Time
}

// Throttle guards one secret. It keeps nothing on the disk.
type Throttle struct {
	now  func() time.Time
	turn chan struct{}

	mu       sync.Mutex
	guessers *simplelru.LRU[Guesser, failures]
	// paid is when the known, and the strangers, will have all their tries back.
	paid map[bool]time.Time
}

// New needs a clock that does not jump, as time.Now's readings do not.
func New(now func() time.Time) *Throttle {
	guessers, _ := simplelru.NewLRU[Guesser, failures](maxGuessers, nil) // fails only for a size of 0
	return &Throttle{now: now, turn: make(chan struct{}, 1), guessers: guessers, paid: map[bool]time.Time{}}
}

// Try runs check, one at a time, unless who must Wait. It gives ErrWrong if check says false.
// A try counts before it is checked, so that many at once gain nothing.
func (t *Throttle) Try(ctx context.Context, who Guesser, check func() (right bool, err error)) error {
	if err := t.Take(who); err != nil {
		return err
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	right, err := check()
	switch {
	case err != nil:
		return err
	case !right:
		return ErrWrong
	}
	t.Forgive(who)
	return nil
}

// Take counts a try as wrong, or gives a Wait. With Forgive it is for a check that ends after the request.
func (t *Throttle) Take(who Guesser) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	f, _ := t.guessers.Get(who)
	if now.Sub(f.last) > forgetAfter {
		f = failures{}
	}
	var wait time.Duration
	if f.count >= freeTries {
		wait = min(time.Second<<min(f.count-freeTries, 10), maxPause) - now.Sub(f.last)
	}
	owed := max(t.paid[who.Known].Sub(now), 0)
	if wait = max(wait, owed-(sharedTries-1)*sharedPause); wait > 0 {
		return Wait(wait)
	}
	t.paid[who.Known] = now.Add(owed + sharedPause)
	t.guessers.Add(who, failures{f.count + 1, now})
	return nil
}

// Forgive follows a Take whose secret was right.
func (t *Throttle) Forgive(who Guesser) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.guessers.Remove(who) {
		t.paid[who.Known] = t.paid[who.Known].Add(-sharedPause)
	}
}
