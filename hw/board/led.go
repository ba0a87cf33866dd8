package board

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"periph.io/x/conn/v3/gpio"

	"unseenet-box/hw"
	"unseenet-box/internal/idle"
)

// rhythm is how long the light is on, off, on and so forth, in milliseconds, over and over.
type rhythm []int

func flashes(n int) rhythm {
	r := slices.Repeat(rhythm{250, 250}, n)
	r[len(r)-1] = 2000
	return r
}

// resetNear is the light while the button is held, until it goes dark for the moment to let go.
const resetNear hw.Pattern = -1

func rhythmOf(p hw.Pattern) rhythm {
	switch p {
	case hw.Dark:
		return rhythm{0, 5000}
	case hw.Starting:
		return rhythm{500, 500}
	case hw.Well:
		return rhythm{5000, 0}
	case hw.Unclaimed:
		return flashes(1)
	case hw.NoLink:
		return flashes(2)
	case hw.NoAddress:
		return flashes(3)
	case hw.StickBusy:
		return rhythm{125, 125}
	case hw.SafeToRemove:
		return rhythm{2000, 250}
	case resetNear:
		return rhythm{50, 50}
	}
	return flashes(4)
}

// LED is the status light: the board's own, and one on a GPIO line if there is one.
type LED struct {
	// leds is the kernel's folder of lights, and own the one in it once that has been found.
	leds, own string
	full      []byte
	line      gpio.PinOut
	changed   chan struct{}

	mu    sync.Mutex
	shown hw.Pattern
	hold  hold
}

// OpenLED shows hw.Starting, and works until ctx ends. The LED is good even with an error, which is about the GPIO line.
func OpenLED(ctx context.Context, pins Pins) (*LED, error) {
	line, err := ledLine(pins)
	return newLED(ctx, "/sys/class/leds", line), err
}

func ledLine(pins Pins) (gpio.PinOut, error) {
	if err := pins.Check(); err != nil || pins.LED == 0 {
		return nil, err
	}
	line, err := headerLine(pins.LED)
	if err == nil {
		err = line.Out(gpio.Low)
	}
	if err != nil {
		return nil, unusable("LED", pins.LED, err)
	}
	return line, nil
}

func newLED(ctx context.Context, leds string, line gpio.PinOut) *LED {
	l := &LED{leds: leds, line: line, changed: make(chan struct{}, 1), shown: hw.Starting}
	go func() {
		for ctx.Err() == nil {
			l.findOwn()
			l.play(ctx)
		}
	}()
	return l
}

// Show is that of hw.LED. What is shown already keeps its step.
func (l *LED) Show(p hw.Pattern) { l.change(func() { l.shown = p }) }

func (l *LED) warn(h hold) { l.change(func() { l.hold = h }) }

func (l *LED) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	was := l.pattern()
	if edit(); l.pattern() != was {
		idle.Wake(l.changed)
	}
}

// pattern needs l.mu.
func (l *LED) pattern() hw.Pattern {
	switch l.hold {
	case nearing:
		return resetNear
	case ripe:
		return hw.Dark
	}
	return l.shown
}

// play goes once through the rhythm, unless that changes.
func (l *LED) play(ctx context.Context) {
	l.mu.Lock()
	r := rhythmOf(l.pattern())
	l.mu.Unlock()
	for i, milliseconds := range r {
		if milliseconds == 0 {
			continue
		}
		l.set(i%2 == 0)
		select {
		case <-time.After(time.Duration(milliseconds) * time.Millisecond):
		case <-l.changed:
			return
		case <-ctx.Done():
			return
		}
	}
}

// set has nobody to tell of a light that fails.
func (l *LED) set(on bool) {
	if l.line != nil {
		_ = l.line.Out(gpio.Level(on))
	}
	if l.own != "" {
		brightness := []byte("0")
		if on {
			brightness = l.full
		}
		_ = os.WriteFile(filepath.Join(l.own, "brightness"), brightness, 0)
	}
}

// findOwn is called until it has found the green LED, since a Pi 3's comes late, behind its firmware's driver.
// Device trees name it by label, by number or by colour and function.
func (l *LED) findOwn() {
	if l.own != "" {
		return
	}
	entries, _ := os.ReadDir(l.leds)
	for _, ending := range []string{"act", "led0", ":activity", ":status", ":heartbeat"} {
		for _, entry := range entries {
			own := filepath.Join(l.leds, entry.Name())
			if !strings.HasSuffix(strings.ToLower(entry.Name()), ending) {
				continue
			}
			if full, err := os.ReadFile(filepath.Join(own, "max_brightness")); err == nil {
				_ = os.WriteFile(filepath.Join(own, "trigger"), []byte("none"), 0) // a kernel may have no triggers
				l.own, l.full = own, full
				return
			}
		}
	}
}
