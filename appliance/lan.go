package appliance

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/lan"
)

// LANCommand is the hidden command of the process that init starts for the home's network.
const LANCommand = lan.Command

// RunLAN is that process. It follows the first line of orders, prints each status as a line, and stops when orders end.
func (b *Box) RunLAN(ctx context.Context, orders io.Reader) error {
	var order lan.Order
	if err := json.NewDecoder(io.LimitReader(orders, 64<<10)).Decode(&order); err != nil {
		return fmt.Errorf("the firmware starts this command, with an order on its input: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop()
	}()
	log, flush := NewLog(b.Err, false)
	defer flush()
	reports := json.NewEncoder(b.Out)
	return lan.Run(ctx, order, lan.World{
		Built: built(), Log: log,
		Report: func(s lan.Status) { _ = reports.Encode(s) }, // it fails only if init is gone
		SetClock: func(t time.Time) error {
			at, err := unix.TimeToTimespec(t)
			if err != nil {
				return err
			}
			return unix.ClockSettime(unix.CLOCK_REALTIME, &at)
		},
	})
}
