package emulated

import (
	"regexp"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
)

const (
	ledLine, buttonLine = 4, 5
	// LED and Pins are the card's settings for the first, and for both.
	LED  = "[pins]\nled = 4\n"
	Pins = LED + "button = 5\n"
)

// The light's patterns, in the letters of spell. Flashes are counted and not timed, since a busy guest is late.
const (
	flash, gap = `[fsm]`, `[FSM]`
	// Starting may be over after two blinks.
	Starting       = `mM`
	Unclaimed      = `L` + flash + `L` + flash + `L`
	NoLink         = `L` + flash + gap + flash + `L`
	NoAddress      = `L(` + flash + gap + `){2}` + flash + `L`
	NeedsAttention = `L(` + flash + gap + `){3}` + flash + `L`
	StickBusy      = `([fs][FS]){5}`
	SafeToRemove   = `(l` + gap + `){3}l`
	// Well has no letters, since the light does not change.
	Well = `steady`
)

// steady is several times the longest that any blinking pattern stays lit.
const steady = 10 * time.Second

// spell gives a stretch of light or dark a letter: fast, short, medium or long, and a capital for the dark.
func spell(lit bool, lasted time.Duration) string {
	letters := "FSML"
	if lit {
		letters = "fsml"
	}
	for _, longest := range []int64{190, 380, 1200} {
		if lasted.Milliseconds() > longest {
			letters = letters[1:]
		}
	}
	return letters[:1]
}

// AwaitLight watches the LED until it has blinked a pattern. A busy machine spoils some rounds, but not all.
func (b *Box) AwaitLight(t *testing.T, pattern string) {
	t.Helper()
	wanted, seen := regexp.MustCompile(pattern+"$"), ""
	began := time.Now()
	lit, since := b.Level(t, ledLine), began
	for now := range time.Tick(20 * time.Millisecond) {
		if b.Level(t, ledLine) != lit {
			seen += spell(lit, now.Sub(since))
			lit, since = !lit, now
		}
		if wanted.MatchString(seen) || pattern == Well && lit && now.Sub(since) > steady {
			return
		}
		if now.Sub(began) > qemu.Patience {
			t.Fatalf("the light never blinked %s, but %s", pattern, seen)
		}
	}
}

// PressUntil presses the button briefly, and again if a busy guest has not noticed.
func (b *Box) PressUntil(t *testing.T, what string, cond func() bool) {
	t.Helper()
	var pressed time.Time
	b.Await(t, what, func() bool {
		if time.Since(pressed) > 10*time.Second {
			for _, high := range []bool{true, false, true} {
				b.SetLevel(t, buttonLine, high)
				time.Sleep(400 * time.Millisecond) // a press is made of time
			}
			pressed = time.Now()
		}
		return cond()
	})
}

// HoldButton is the long press, which counts between 10 and 20 seconds.
func (b *Box) HoldButton(t *testing.T) {
	t.Helper()
	b.SetLevel(t, buttonLine, true)
	time.Sleep(4 * time.Second) // the button must have been left alone
	b.SetLevel(t, buttonLine, false)
	time.Sleep(13 * time.Second)
	b.SetLevel(t, buttonLine, true)
}
