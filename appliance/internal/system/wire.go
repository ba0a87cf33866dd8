package system

import (
	"errors"

	"unseenet-box/hw"
	"unseenet-box/updates"
)

// Socket is where init listens. Only the user of the page's process may connect.
const Socket = "/run/init.sock"

// maxRequest leaves room for the longest key lists, in base64. A bundle follows its request, and is not counted.
const maxRequest = 2 * updates.MaxLists

// A call has a connection to itself: one request, and then answers until the last. Both ends are
// the same binary, so the line has no versions.
type call string

const (
	callBoard    call = "board"
	callStatus   call = "status"
	callReport   call = "report"
	callReboot   call = "reboot"
	callPowerOff call = "power off"
	callForget   call = "forget"

	callShow    call = "show"
	callSense   call = "sense"
	callPresses call = "presses"
	callSticks  call = "sticks"
	callWrite   call = "write"
	callEject   call = "eject"
	callMount   call = "mount"

	callSlots   call = "slots"
	callCheck   call = "check"
	callInstall call = "install"
	callDiscard call = "discard"
	callTrust   call = "trust"
)

type request struct {
	Call    call
	Health  updates.Health `json:",omitzero"`
	Pattern hw.Pattern     `json:",omitzero"`
	Stick   int            `json:",omitzero"`
	List    []byte         `json:",omitzero"`
}

type answer struct {
	// Last ends a call, with its Failure if it has one.
	Last    bool   `json:",omitzero"`
	Failure string `json:",omitzero"`
	// Gone says that Stick has been pulled, or that this is the Failure.
	Gone bool `json:",omitzero"`

	Board   boardParts      `json:",omitzero"`
	Status  Status          `json:",omitzero"`
	Reading hw.Reading      `json:",omitzero"`
	Press   hw.Press        `json:",omitzero"`
	Stick   stickFacts      `json:",omitzero"`
	Slots   updates.Status  `json:",omitzero"`
	Release updates.Release `json:",omitzero"`
}

type boardParts struct {
	Sticks, LED, Button, Sensors bool
	Boot                         string
}

type stickFacts struct {
	ID          int
	Label, Root string
	WasIn       bool
	Condition   hw.Condition
}

func (a answer) ending(err error) answer {
	if a.Last = true; err != nil {
		a.Failure, a.Gone = err.Error(), errors.Is(err, hw.ErrGone)
	}
	return a
}

func (a answer) err() error {
	if a.Failure == "" {
		return nil
	}
	return failure{a.Failure, a.Gone}
}

// failure is an error of the other end's.
type failure struct {
	text string
	gone bool
}

func (f failure) Error() string        { return f.text }
func (f failure) Is(target error) bool { return f.gone && target == hw.ErrGone }
