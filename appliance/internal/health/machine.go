package health

import (
	"io/fs"
	"net"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Link is whether the machine is on a network.
type Link int

// The links. What cannot be told counts as Linked, so that it raises no alarm.
const (
	Linked Link = iota
	// Unplugged is a machine on which no port has a link.
	Unplugged
	// NoRoute is one with a link, but no way beyond it.
	NoRoute
)

// NoRoom tells whether the disk that holds dir is full, of octets or of files.
func NoRoom(dir string) bool {
	const least = 256 << 10
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && (disk.Bavail*uint64(disk.Bsize) < least || disk.Files > 0 && disk.Ffree == 0)
}

// ReadLink looks at a machine's interfaces, and its routes in /proc. It sends nothing.
func ReadLink(interfaces func() ([]net.Interface, error), proc fs.FS) Link {
	list, err := interfaces()
	if err != nil {
		return Linked
	}
	if !slices.ContainsFunc(list, func(i net.Interface) bool { return i.Flags&(net.FlagRunning|net.FlagLoopback) == net.FlagRunning }) {
		return Unplugged
	}
	v4, err := fs.ReadFile(proc, "net/route")
	if err != nil {
		return Linked
	}
	for line := range strings.Lines(string(v4)) {
		const destination = 1
		if fields := strings.Fields(line); len(fields) > destination && fields[destination] == "00000000" {
			return Linked
		}
	}
	v6, _ := fs.ReadFile(proc, "net/ipv6_route") // a kernel may be without
	for line := range strings.Lines(string(v6)) {
		// The kernel's own route that refuses everything is on lo.
		const prefixLength, device = 1, 9
		if fields := strings.Fields(line); len(fields) > device && fields[prefixLength] == "00" && fields[device] != "lo" {
			return Linked
		}
	}
	return NoRoute
}
