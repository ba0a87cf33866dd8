package rig

import (
	"errors"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

// LANHost gives the tests' namespace an address that is not loopback's. Who dials it comes from it, as a phone would from its own.
func LANHost(t testing.TB) string {
	t.Helper()
	const host = "198.51.100.7"
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	alias, err := unix.NewIfreq("lo:lan")
	if err == nil {
		err = errors.Join(alias.SetInet4Addr(netip.MustParseAddr(host).AsSlice()), unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
	}
	if err != nil {
		t.Fatal(err)
	}
	return host
}
