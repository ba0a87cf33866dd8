package board

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// Watchdog restarts the board unless it is fed. Nothing stops it once it is open.
type Watchdog struct{ fd int }

// OpenWatchdog starts it. A Pi's counts to 15 seconds at most; a device that refuses the timeout keeps its own.
// For a board without one the error is fs.ErrNotExist.
func OpenWatchdog(timeout time.Duration) (*Watchdog, error) {
	fd, err := unix.Open("/dev/watchdog", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("the watchdog cannot be opened (%w), so a box that hangs needs its plug pulled", err)
	}
	// It runs by now, so no failure may keep it from the one who feeds it.
	_ = unix.IoctlSetPointerInt(fd, unix.WDIOC_SETTIMEOUT, int(timeout/time.Second))
	return &Watchdog{fd}, nil
}

// Feed gives the board another timeout.
func (w *Watchdog) Feed() error {
	_, err := unix.Write(w.fd, []byte{0})
	return err
}
