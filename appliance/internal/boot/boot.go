// Package boot is the firmware's first process. It is root, readies the kernel and the card, keeps the other
// processes running under their own users, and says on the card and by the light why it cannot.
package boot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw/board"
	"unseenet-box/updates"
)

const (
	modulesFile = "/etc/unseenet/modules"
	releaseFile = "/etc/unseenet/release.json"
	keysFile    = "/etc/unseenet/release-keys"

	dataDir   = "/data"
	boxDir    = dataDir + "/box"
	systemDir = dataDir + "/system"
)

// start is what the boot loader says on the kernel's command line.
type start struct {
	slot  int
	trial bool
}

func parseStart(line string) (s start, ours bool) {
	for word := range strings.FieldsSeq(line) {
		switch word {
		case "unseenet.slot=2":
			s.slot = 2
		case "unseenet.slot=3":
			s.slot = 3
		case "unseenet.trial=1":
			s.trial = true
		}
	}
	return s, s.slot != 0
}

// Main returns only if this is not the first process of a system that the image's boot loader started.
func Main() error {
	if os.Getpid() != 1 {
		return errors.New("only the kernel starts the firmware")
	}
	if get("/proc/cmdline") == "" {
		if err := mount("proc", "/proc", "proc", inert, ""); err != nil {
			return err
		}
	}
	s, ours := parseStart(get("/proc/cmdline"))
	if !ours {
		return errors.New("the kernel's command line has no unseenet.slot; start the image with its own boot loader")
	}
	debug.SetMemoryLimit(32 << 20)
	b := newBox(s)
	b.spawn(b.family.reap)
	b.spawn(b.guard)
	b.spawn(func() {
		if err := b.boot(); err != nil {
			b.end(ending{err: err})
		}
	})
	e := <-b.ended
	if e.err != nil {
		b.fail(e.err)
	}
	b.halt(e)
	return nil
}

func (b *box) boot() error {
	if err := b.readyKernel(); err != nil {
		return err
	}
	var err error
	if b.card, err = findCard(); err != nil {
		return err
	}
	if err := b.openSlots(); err != nil {
		return err
	}
	sheets, status, err := b.readBoot()
	if err != nil {
		b.note("The card's first partition cannot be read (" + err.Error() + "). Make a backup, and flash a new card.")
	}
	b.statusAtStart = status
	sheet, found := chooseSheet(sheets)
	// The light and the watchdog need not wait for the check of the data, if the file says how they are to be.
	early := found && sheet.mistakes == nil
	if early {
		b.equip(sheet.settings)
	}

	b.allow(longestChore)
	dataErr := b.openData()
	if dataErr == nil {
		b.dataOpen.Store(true)
		if first := b.recall(); first {
			if err := ownUUID(); err != nil {
				say("the data partition keeps the image's UUID: %v", err)
			}
		}
	}
	b.allow(longestStep)
	if found {
		b.takeSheet(sheet)
	}
	var m memory
	b.change(func() { m = b.memory })
	if !early {
		b.equip(m.Settings)
	}
	b.takeName(cmp.Or(m.Name, lan.NewName()))
	b.lan.begin(b, b.keepLAN)
	if dataErr != nil {
		return dataErr
	}
	return b.serve(m.Settings.Pins)
}

func (b *box) readyKernel() error {
	if err := mountSystem(); err != nil {
		return err
	}
	if err := floorClock(); err != nil {
		say("the clock is not set: %v", err)
	}
	if err := loadModules(); err != nil {
		say("%v", err)
	}
	tune()
	b.openLED(board.Pins{})
	b.model = get("/proc/device-tree/model")
	if err := confine.Prepare(); err != nil {
		b.note("Something is amiss with this release: " + err.Error() + ".")
	}
	if err := swapInMemory(); err != nil {
		say("there is no swap in memory: %v", err)
	}
	return raiseLoopback()
}

// openSlots fails only a trial, which nothing else would end.
func (b *box) openSlots() error {
	slots, err := updates.Open(updates.Options{
		Disk: b.card.device(), Slot: b.start.slot, Trial: b.start.trial,
		StateDir: systemDir + "/updates", ReleaseFile: releaseFile, KeysFile: keysFile,
	})
	switch {
	case err == nil:
		b.slots.Store(slots)
	case b.start.trial:
		return err
	default:
		b.note("The box cannot be updated: " + err.Error() + ".")
	}
	return nil
}

func (b *box) equip(s settings) {
	if s.Pins.LED != 0 {
		b.openLED(s.Pins)
	}
	if !s.NoWatchdog {
		b.openWatchdog()
	}
}

func (b *box) openLED(pins board.Pins) {
	b.closeLED()
	ctx, stop := context.WithCancel(context.Background())
	led, err := board.OpenLED(ctx, pins)
	b.change(func() { b.led, b.closeLED = led, stop })
	if err != nil {
		b.note("The light does not work: " + err.Error() + ".")
	}
}

// serve starts all that needs the data partition.
func (b *box) serve(pins board.Pins) error {
	if pause := b.lookBack(); pause > 0 && !b.start.trial {
		b.rest(fmt.Sprintf("The box's system keeps crashing. It waits %v before it goes on.", pause), pause)
		b.change(func() { b.failure = "" })
	}
	b.change(func() { b.vigil = newVigil(b.memory.Strikes, time.Now()) })
	if err := b.serveLine(b.hardware, pins); err != nil {
		return err
	}
	b.allow(0)
	b.run.begin(b, b.keepRun)
	b.spawn(b.watchCard)
	b.spawn(b.tend)
	b.statusKept.Do(func() { b.spawn(b.keepStatus) })
	return nil
}

// rest tells of a failure in every way that is left, and waits.
func (b *box) rest(failure string, length time.Duration) {
	b.allow(length + 5*time.Minute)
	b.change(func() { b.failure = failure })
	if b.card != "" {
		b.statusKept.Do(func() { b.spawn(b.keepStatus) })
	}
	b.showNotice(context.Background(), length)
}

// fail ends a start that cannot go on. The pause grows, so that a box that never starts does not wear out its card.
func (b *box) fail(err error) {
	failure := "The box could not start: " + err.Error() + "."
	say("%s", failure)
	b.allow(stopLimit + time.Minute)
	b.run.end()
	b.blame("An earlier start failed: " + err.Error() + ".")
	pause := restAfter(b.statusAtStart)
	switch {
	case b.start.trial:
		pause = rest{2 * statusSteady, "The box goes back to the release that it had."}
	case errors.Is(err, errReadOnly): // the status file cannot count
		pause = rest{length: time.Hour}
	}
	b.rest(strings.TrimSpace(failure+"\n"+pause.words), pause.length)
}

// halt does not return.
func (b *box) halt(e ending) {
	say("stopping")
	b.account()
	b.allow(stopLimit + 2*time.Minute)
	b.change(func() { b.halting = true })
	b.run.end()
	b.lan.end()
	if slots := b.slots.Load(); slots != nil && e.asked {
		if err := slots.Leave(); err != nil {
			say("%v", err)
		}
	}
	b.releaseHardware()
	b.writing.Lock()
	b.saving.Lock()
	_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // that closes its file
	unmountAll()
	_ = unix.Reboot(cmp.Or(e.how, unix.LINUX_REBOOT_CMD_RESTART)) // if it fails, the guard is still there
	select {}
}

// unmountAll leaves the sticks and the data partition clean.
func unmountAll() {
	unix.Sync()
	for line := range strings.Lines(get("/proc/self/mounts")) {
		fields := strings.Fields(line)
		if dir := fields[1]; dir == dataDir || strings.HasPrefix(dir, sticksDir+"/") {
			if unix.Unmount(dir, 0) != nil {
				_ = unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, "") // it has been synced
			}
		}
	}
}
