package throttle

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func wrong() (bool, error) { return false, nil }
func right() (bool, error) { return true, nil }

// guessesInADay lets a guesser try every second, under whatever name it likes.
func guessesInADay(t *testing.T, th *Throttle, name func(second int) string) (checked int) {
	for second := range 24 * 60 * 60 {
		if errors.Is(th.Try(t.Context(), Guesser{Name: name(second)}, wrong), ErrWrong) {
			checked++
		}
		time.Sleep(time.Second)
	}
	return checked
}

func TestOneAddressGetsAFewHundredGuessesADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := New(time.Now)
		if n := guessesInADay(t, th, func(int) string { return "stranger" }); n < 288 || n > 310 {
			t.Errorf("%d guesses", n)
		}
		if err := th.Try(t.Context(), Guesser{Name: "neighbour"}, right); err != nil {
			t.Errorf("another address: %v", err)
		}
	})
}

func TestManyAddressesShareOneAllowanceAndDoNotLockOutTheOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := New(time.Now)
		if n := guessesInADay(t, th, strconv.Itoa); n < 4320 || n > 4350 {
			t.Errorf("%d guesses", n)
		}
		_ = th.Take(Guesser{Name: "the last"})
		if err := th.Try(t.Context(), Guesser{Name: "new"}, right); !errors.As(err, new(Wait)) {
			t.Errorf("one more stranger: %v", err)
		}
		if err := th.Try(t.Context(), Guesser{Name: "phone", Known: true}, right); err != nil {
			t.Errorf("a known browser: %v", err)
		}
		time.Sleep(sharedPause)
		if err := th.Try(t.Context(), Guesser{Name: "new"}, right); err != nil {
			t.Errorf("after the guessing: %v", err)
		}
	})
}

func TestRightSecretsCostNothing(t *testing.T) {
	th := New(time.Now)
	for i := range 3 * sharedTries {
		if err := th.Try(t.Context(), Guesser{Name: "owner"}, right); err != nil {
			t.Fatalf("try %d: %v", i, err)
		}
	}
}

func TestTriesAtOnceAreCountedAndCheckedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := New(time.Now)
		var inside, checked atomic.Int32
		var tries sync.WaitGroup
		for range 50 {
			tries.Go(func() {
				_ = th.Try(t.Context(), Guesser{Name: "stranger"}, func() (bool, error) {
					defer inside.Add(-1)
					if inside.Add(1) > 1 {
						t.Error("two checks at once")
					}
					checked.Add(1)
					time.Sleep(time.Second)
					return false, nil
				})
			})
		}
		tries.Wait()
		if checked.Load() != freeTries {
			t.Errorf("%d were checked", checked.Load())
		}
	})
}
