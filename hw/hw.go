// Package hw is what the box has beside its card and its network: sticks, a light, a button and sensors.
package hw

import (
	"context"
	"errors"
)

// Board is a machine's hardware. What it lacks is nil.
type Board struct {
	Sticks  Sticks
	LED     LED
	Button  Button
	Sensors Sensors
	// Boot is the folder of the card's boot partition, and empty on an ordinary machine.
	Boot string
}

// Sticks reports sticks as they come.
type Sticks interface {
	// Watch calls arrived for each stick that is in, and then for each that comes, until ctx ends.
	Watch(ctx context.Context, arrived func(Stick))
}

// ErrGone is a stick that has been pulled.
var ErrGone = errors.New("it was taken out")

// Stick is one stay of one stick.
type Stick interface {
	// Label is the stick's own name for itself, and so is anybody's text.
	Label() string
	// Root is the folder that holds its files.
	Root() string
	// WasIn is true if it was there when the watch began, so that nobody was seen to plug it in.
	WasIn() bool
	// Condition is as it was found.
	Condition() Condition
	// Gone is closed once it has been pulled.
	Gone() <-chan struct{}
	// Write lets it be written to while save runs, and leaves nothing unwritten.
	Write(save func() error) error
	// Eject makes it safe to remove. Its files may then be out of reach until Mount.
	Eject() error
	// Mount undoes Eject, for a stick that was left in. It does no harm to one that is mounted.
	Mount() error
}

// Condition is what is amiss with a stick.
type Condition struct {
	// Unreadable says why it could not be mounted, and how to get a stick that can. Root is then an empty folder.
	Unreadable string
	// Dirty is true if it was last taken out without being ejected.
	Dirty bool
	// Unfinished is true of a dirty stick whose last changes are still in its journal. They show once Write has been called.
	Unfinished bool
	// Protected is true if its switch, or its age, lets nothing be written.
	Protected bool
}

// Pattern is what the light says.
type Pattern int

// The patterns.
const (
	Dark Pattern = iota
	Starting
	Unclaimed
	Well
	NeedsAttention
	StickBusy
	SafeToRemove
	// NoLink is a board without a cable or Wi-Fi, and NoAddress one that no DHCP server answers.
	NoLink
	NoAddress
)

// LED is the status light.
type LED interface {
	// Show does not block.
	Show(Pattern)
}

// Press is how the button was pressed.
type Press int

// The presses.
const (
	ShortPress Press = iota
	LongPress
)

// Button reports presses.
type Button interface {
	// Watch calls pressed for each, until ctx ends.
	Watch(ctx context.Context, pressed func(Press))
}

// Reading is what the sensors say.
type Reading struct {
	Celsius      float64
	UnderVoltage bool
	// VoltageUnknown is true of a board whose kernel cannot tell.
	VoltageUnknown bool
	// Unplugged is true if no network port has a link.
	Unplugged bool
}

// Sensors measure the board.
type Sensors interface {
	Read() (Reading, error)
}
