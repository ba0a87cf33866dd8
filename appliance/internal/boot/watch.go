package boot

import (
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw/board"
)

const (
	// watchdogTimeout is the most that a Pi's can count.
	watchdogTimeout = 15 * time.Second
	// longestChore bounds the checking and growing of the largest card on the slowest board.
	longestChore = 6 * time.Hour
	// longestStep bounds what a start does before that, and what it does after.
	longestStep = 10 * time.Minute
)

// allow feeds the watchdog for so long, whatever the vigil says. Nought leaves it to the vigil.
func (b *box) allow(length time.Duration) {
	b.change(func() {
		if b.deadline = (time.Time{}); length > 0 {
			b.deadline = time.Now().Add(length)
		}
	})
}

func (b *box) openWatchdog() {
	watchdog, err := board.OpenWatchdog(watchdogTimeout)
	if err == nil {
		b.watchdog.Store(watchdog)
	} else if !errors.Is(err, fs.ErrNotExist) {
		b.note("The board's watchdog cannot be used (" + err.Error() + "), so a box that hangs must be unplugged.")
	}
	const cardReset = 0x20 // uapi/linux/watchdog.h; a Pi does not tell
	b.bitten = getNumber("/sys/class/watchdog/watchdog0/bootstatus")&cardReset != 0
}

// guard feeds the watchdog until the box hangs. It does no I/O of its own, so a slow card does not hold it up.
func (b *box) guard() {
	why := ""
	for ; why == ""; time.Sleep(2 * time.Second) {
		if watchdog := b.watchdog.Load(); watchdog != nil {
			_ = watchdog.Feed() // it will tell in its own way
		}
		b.change(func() {
			if now := time.Now(); b.deadline.IsZero() {
				why = b.vigil.hang(now)
			} else if now.After(b.deadline) {
				why = "starting or stopping took too long"
			}
		})
	}
	go func() {
		say("the watchdog is no longer fed: %s", why)
		b.blame("The watchdog restarted the box, because " + why + ".")
		unix.Sync()
	}()
	// For a board that has no watchdog.
	time.Sleep(2 * watchdogTimeout)
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART)
}

// blame leaves word for the next start, whichever release that is.
func (b *box) blame(sentence string) {
	if slots := b.slots.Load(); slots != nil {
		slots.Blame(sentence)
	}
	_ = b.remember(func(m *memory) { m.Strikes, m.Ended = m.Strikes+1, sentence }) // the card may be the cause
}

// watchCard never returns.
func (b *box) watchCard() {
	for ; ; time.Sleep(5 * time.Second) {
		err, damaged, well := b.card.probeData(), b.card.dataErrors() > b.knownErrors, false
		b.change(func() {
			now := time.Now()
			if err == nil {
				b.vigil.answered = now
			}
			if damaged && b.vigil.damaged.IsZero() {
				b.vigil.damaged = now
			}
			if well = b.vigil.well(now) && b.vigil.strikes > 0; well {
				b.vigil.strikes = 0
			}
		})
		if damaged {
			b.note("The box has met a fault on its card, and saves nothing more until it is restarted. If this happens again, replace the card.")
		}
		if well {
			_ = b.remember(func(m *memory) { m.Strikes = 0 }) // it would only be more patient
		}
	}
}

// lookBack tells how the last start ended. A crash of init itself takes the kernel along, so the Go runtime
// is given a file for its last words, and the pause that spares the card comes here.
func (b *box) lookBack() (pause time.Duration) {
	const crashFile = systemDir + "/crash"
	crash, ended := get(crashFile), ""
	_ = b.remember(func(m *memory) { // at worst it is told twice
		if ended, m.Ended = m.Ended, ""; crash != "" {
			ended = "The box restarted, because its system crashed: " + firstLine(crash) + "."
			pause = growing(10*time.Second, m.Strikes, time.Hour) - 10*time.Second
			m.Strikes++
		}
	})
	if ended == "" && b.bitten {
		ended = "The watchdog restarted the box, because it had stopped answering."
	}
	b.note(ended)
	if file, err := os.OpenFile(crashFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600); err == nil {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{}) // the console has them too
		_ = file.Close()
	}
	return pause
}
