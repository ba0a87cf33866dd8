// Package board drives a Raspberry-class board's light, button, sensors and watchdog.
// It is for init alone, and touches nothing until it is called.
package board

import (
	"errors"
	"fmt"
	"strings"

	"periph.io/x/conn/v3/driver/driverreg"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/host/v3/gpioioctl"
)

// A Pi's header has the lines 0 to 27, of which 0 and 1 belong to a HAT's memory. Its other lines drive the card and the radio.
const firstLine, lastLine = 2, 27

// defaultButton is pin 5 of a Pi's header. It is beside a ground, and the board's own resistor keeps it from floating.
const defaultButton = 3

// Pins says what is wired to which GPIO line. The zero value is right for a Pi with no LED but its own.
type Pins struct {
	// LED is lit by a high line, and shows the same as the board's own. Nought is none.
	LED int `json:"led" toml:"led"`
	// Button joins its line to ground. Nought is line 3 on a Pi, and none elsewhere.
	Button   int  `json:"button"    toml:"button"`
	NoButton bool `json:"no_button" toml:"no_button"`
}

// Check finds what is wrong on any board.
func (p Pins) Check() error {
	for _, wire := range []struct {
		name string
		line int
	}{{"led", p.LED}, {"button", p.Button}} {
		if wire.line != 0 && (wire.line < firstLine || wire.line > lastLine) {
			return fmt.Errorf("%s = %d is not a free line of the header; give its GPIO number, from %d to %d, and not the pin's place in the row", wire.name, wire.line, firstLine, lastLine)
		}
	}
	if p.LED != 0 && !p.NoButton && (p.LED == p.Button || p.Button == 0 && p.LED == defaultButton) {
		return fmt.Errorf("led = %d is the button's line, where a press would short it; move one of them, or set no_button = true", p.LED)
	}
	return nil
}

// header is the chip behind the header. periph puts a Pi's first.
func header() (*gpioioctl.GPIOChip, error) {
	if _, err := driverreg.Init(); err != nil {
		return nil, err
	} else if len(gpioioctl.Chips) == 0 {
		return nil, errors.New("this board has no GPIO lines")
	}
	return gpioioctl.Chips[0], nil
}

func isPi() bool {
	chip, err := header()
	return err == nil && strings.HasPrefix(chip.Label(), "pinctrl-")
}

func headerLine(number int) (gpio.PinIO, error) {
	chip, err := header()
	if err != nil {
		return nil, err
	} else if number >= len(chip.Lines()) {
		return nil, fmt.Errorf("this board has only %d lines", len(chip.Lines()))
	}
	return chip.Lines()[number], nil
}

func unusable(what string, line int, err error) error {
	return fmt.Errorf("the %s on GPIO %d cannot be used (%w); choose another line under [pins]", what, line, err)
}
