package card

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Reading is what the kernel has counted, in octets. What it does not tell is 0.
type Reading struct {
	// Own is what this process has sent towards any disk, in whole pages.
	Own int64
	// Device is what has reached the store's partition from anybody: with Tor, and the file system's journal.
	Device int64
	// Capacity is the size of that partition's file system.
	Capacity int64
}

// Meter reads the kernel's counters for the disk that holds dir.
func Meter(dir string) func() Reading {
	return func() (r Reading) {
		io, _ := os.ReadFile("/proc/self/io")
		r.Own = after(string(io), "\nwrite_bytes:", 0)
		var file unix.Stat_t
		if unix.Stat(dir, &file) == nil {
			const sectorsWritten, sector = 6, 512
			stat, _ := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(file.Dev), unix.Minor(file.Dev)))
			r.Device = after(string(stat), "", sectorsWritten) * sector
		}
		var fs unix.Statfs_t
		if unix.Statfs(dir, &fs) == nil {
			r.Capacity = int64(fs.Blocks * uint64(fs.Bsize))
		}
		return r
	}
}

// after gives the number so many fields behind a label, or 0.
func after(text, label string, skip int) int64 {
	_, rest, _ := strings.Cut(text, label)
	fields := strings.Fields(rest)
	if len(fields) <= skip {
		return 0
	}
	n, _ := strconv.ParseInt(fields[skip], 10, 64)
	return n
}
