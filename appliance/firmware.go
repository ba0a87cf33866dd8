package appliance

import (
	"context"

	"unseenet-box/appliance/internal/system"
)

// OnFirmware gives a box that the image's init has started its board, its slots and its users, until ctx ends.
func (b *Box) OnFirmware(ctx context.Context) error {
	b.separateUsers()
	firmware, err := system.Dial(ctx, system.Socket)
	if err != nil {
		return err
	}
	b.firmware, b.Board = &firmware, firmware.Board
	return nil
}
