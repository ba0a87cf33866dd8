// Package system is the line between init, which is root, and the page's process, which is not.
package system

import (
	"context"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
	"unseenet-box/updates"
)

// Status is what init knows and the page shows.
type Status struct {
	Network lan.Status
	// Model is the board's name for itself.
	Model string
	// Notes are sentences for the owner about this start: a mistake in the card's settings, a repair, the watchdog.
	Notes []string
}

// Machine is what only init can do.
type Machine interface {
	Status(ctx context.Context) (Status, error)
	// Report gives the result of the page's own checks, every few seconds. Silence is a fault.
	Report(ctx context.Context, health updates.Health) error
	// Reboot, PowerOff and Forget return at once.
	Reboot(ctx context.Context) error
	PowerOff(ctx context.Context) error
	// Forget is init's share of a factory reset.
	Forget(ctx context.Context) error
}

// Firmware is all that is on the line. Init hands one to Serve, and Dial gives the other end the same.
type Firmware struct {
	Machine
	Board   hw.Board
	Updater updates.Updater
}
