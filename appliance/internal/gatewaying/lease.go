package gatewaying

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// leaseLife outlasts a few looks at a busy node.
const leaseLife = 2 * time.Minute

var errDoubt = errors.New("the box is not sure of the time, so the gateway signs nothing; see the box's home page")

// lease is a file in memory with the last time that the node believed. The gateway's user cannot ask
// the node, so it signs only while its own clock is near that time: a clock that jumps stops it at once.
type lease struct{ *os.File }

func newLease() (lease, error) {
	fd, err := unix.MemfdCreate("clock", unix.MFD_CLOEXEC)
	if err != nil {
		return lease{}, os.NewSyscallError("memfd_create", err)
	}
	return lease{os.NewFile(uintptr(fd), "clock")}, nil
}

// grant with the zero time withdraws it.
func (l lease) grant(believed time.Time) {
	_, _ = l.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(believed.Unix())), 0) // or else it runs out
}

func (l lease) check(now time.Time) error {
	var word [8]byte
	if _, err := l.ReadAt(word[:], 0); err != nil || now.Sub(time.Unix(int64(binary.BigEndian.Uint64(word[:])), 0)).Abs() > leaseLife {
		return errDoubt
	}
	return nil
}
