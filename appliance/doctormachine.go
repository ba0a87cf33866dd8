package appliance

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/web"
)

// nearestFolder is the data folder, or the one in which it would be made.
func (b *Box) nearestFolder() string {
	path := b.Data
	for _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path); _, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	return path
}

func (d *doctor) checkDisk() diagnosis {
	const little = 100_000_000
	const remedy = "delete other files from it, or set a smaller [card] size or fewer retention_days"
	var disk unix.Statfs_t
	if unix.Statfs(d.nearestFolder(), &disk) != nil {
		return skipped("It cannot be measured.")
	}
	free := int64(disk.Bavail * uint64(disk.Bsize))
	switch text := web.Size(free) + " are free."; {
	case health.NoRoom(d.nearestFolder()):
		return failed("It is full, so new posts are put off.", remedy)
	case free < little:
		return noted("Only "+text, remedy)
	default:
		return passed(text)
	}
}

// checkMemory takes KiB. A passphrase takes so much to check, for a locked box or a stick.
func checkMemory(spare, passphrase uint64, running, locked bool) diagnosis {
	const node, remedy = 150 << 10, "stop other programs, or raise the memory limit of the box's service"
	text := fmt.Sprintf("%d MiB are free", spare>>10)
	switch {
	case spare < passphrase && locked && !running:
		return failed(fmt.Sprintf("%s, and unlocking the box takes %d.", text, passphrase>>10), remedy)
	case spare < node && !running:
		return noted(fmt.Sprintf("%s, and a busy node takes up to %d.", text, node>>10), remedy)
	case spare < passphrase:
		return noted(fmt.Sprintf("%s, and opening a stick takes %d.", text, passphrase>>10), remedy)
	}
	return passed(text + ".")
}

// checkPort names the port alone, for the host may be the machine's address.
func (d *doctor) checkPort(e endpoint) diagnosis {
	_, err := netip.ParseAddr(e.Host)
	switch {
	case d.running:
		return skipped("The box is running, and has its own.")
	case e.loopback() && err != nil:
		e.Host = "127.0.0.1"
	case e.Host != "" && err != nil:
		return skipped("It has a host name, and to look that up would be seen outside Tor.")
	}
	l, err := net.Listen("tcp", e.String())
	switch {
	case err == nil:
		_ = l.Close() // it was never used
		return passed(e.Port + " is free.")
	case errors.Is(err, syscall.EADDRINUSE):
		return failed(e.Port+" is in use by another program.", "stop that, or give "+e.Flag+" another port")
	case errors.Is(err, fs.ErrPermission):
		return failed("This user may not listen on "+e.Port+".", "give "+e.Flag+" a port above 1023")
	}
	return failed("Its address is not one of this machine's.", "give "+e.Flag+" one that is, such as 127.0.0.1")
}

// checkLink only notes a missing route, as a proxy or a policy may lead out without one.
func (d *doctor) checkLink() diagnosis {
	switch link := d.observeMachine().Link; {
	case link == health.Linked:
		return passed("The machine has a link, and a route to the internet.")
	case d.options.NoTor:
		return skipped("The machine has no way to the internet, which a box without Tor may not need.")
	case link == health.Unplugged:
		return failed("No network port has a link.", "check the cable at both ends, or the Wi-Fi, and that the router is on")
	}
	return noted("The machine has a link, but no default route.", "restart the router, and check that it gives this machine an address")
}
