package boot

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/hw"
	"unseenet-box/hw/board"
	"unseenet-box/hw/usb"
	"unseenet-box/updates"
)

const sticksDir = "/run/sticks"

// serveLine gives the page's process the board, the slots and the methods below.
func (b *box) serveLine(ctx context.Context, pins board.Pins) error {
	firmware := system.Firmware{Machine: b, Board: hw.Board{
		LED: b, Sensors: board.OpenSensors(ctx), Boot: codeDir,
		Sticks: usb.HotPlug(ctx, usb.Options{
			Dir: sticksDir, UID: confine.Desk().UID, GID: confine.Desk().UID, Bundle: updates.Extension, Log: consoleLog(),
		}),
	}}
	button, err := board.OpenButton(ctx, pins, b.led)
	if err != nil {
		b.note("The button does not work: " + err.Error() + ".")
	} else if button != nil {
		firmware.Board.Button = lentButton{button, b}
		b.change(func() { b.hasButton = true })
		b.spawn(func() { button.Watch(ctx, b.pressed) })
	}
	if slots := b.slots.Load(); slots != nil {
		firmware.Updater = slots
		b.spawn(func() {
			slots.Watch(ctx, b.health, func(why string) { say("%s", why); b.end(ending{how: unix.LINUX_REBOOT_CMD_RESTART}) })
		})
	}
	line, err := net.Listen("unix", system.Socket)
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(system.Socket, 0o600), confine.Run().Own(system.Socket)); err != nil {
		return err
	}
	b.spawn(func() {
		if err := system.Serve(ctx, line, firmware); ctx.Err() == nil {
			b.end(ending{err: errors.Join(errors.New("the line to the box's program broke"), err)})
		}
	})
	return nil
}

// lentButton counts who listens over the line.
type lentButton struct {
	hw.Button
	box *box
}

func (l lentButton) Watch(ctx context.Context, pressed func(hw.Press)) {
	l.box.change(func() { l.box.listeners++ })
	defer l.box.change(func() { l.box.listeners-- })
	l.Button.Watch(ctx, pressed)
}

func (b *box) health() (h updates.Health) {
	b.change(func() {
		// Nobody could reach such a release to replace it.
		if h = b.vigil.health(time.Now()); h.Fault == "" {
			h.Fault = b.lanFault
		}
		h.Offline = b.network.Trouble != "" || len(b.network.Addresses) == 0
	})
	return h
}

// Show is what the page's process would have the light say.
func (b *box) Show(p hw.Pattern) { b.change(func() { b.said = p }) }

func (b *box) Status(context.Context) (system.Status, error) {
	status := system.Status{Model: b.model}
	b.change(func() { status.Network, status.Notes = b.network, slices.Clone(b.notes) })
	return status, nil
}

func (b *box) Report(_ context.Context, health updates.Health) error {
	first := false
	b.change(func() { first = !b.vigil.up(); b.vigil.hear(health, time.Now()) })
	if first {
		say("the box is up, with %d MiB of memory available", availableMiB())
	}
	return nil
}

func (b *box) Reboot(context.Context) error {
	b.end(ending{how: unix.LINUX_REBOOT_CMD_RESTART, asked: true})
	return nil
}

func (b *box) PowerOff(context.Context) error {
	b.end(ending{how: unix.LINUX_REBOOT_CMD_POWER_OFF, asked: true})
	return nil
}

// Forget keeps the network's settings and the box's name, without which the owner could not find it again.
func (b *box) Forget(context.Context) error {
	err := b.remember(func(m *memory) { m.Strikes, m.Ended = 0, "" })
	if slots := b.slots.Load(); slots != nil {
		err = errors.Join(err, slots.Forget())
	}
	return err
}
