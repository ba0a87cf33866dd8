// Package usb mounts the sticks that are plugged into a board that has no other system to do so. It is for init alone.
package usb

import (
	"context"
	"log/slog"

	"unseenet-box/hw"
)

// Options are what HotPlug needs.
type Options struct {
	// Dir gets a folder for each stay of a stick.
	Dir string
	// UID and GID own the sticks' files, as the kernel's first user namespace counts.
	UID, GID int
	Log      *slog.Logger
}

type hub struct{ o Options }

// HotPlug watches for sticks until ctx ends. It needs /dev, /proc and /sys.
func HotPlug(ctx context.Context, o Options) hw.Sticks { return &hub{o} }

func (h *hub) Watch(ctx context.Context, arrived func(hw.Stick)) { <-ctx.Done() }
