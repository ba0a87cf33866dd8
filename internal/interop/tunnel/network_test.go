//go:build slow

// Package tunnel_test has Debian's WireGuard programs use the built box's tunnel, with the files that its page gives.
package tunnel_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	// patience bounds what must happen, and silence is how long what must not is given.
	patience = time.Minute
	silence  = time.Second

	boxAtHome = "192.168.77.2"
	// The kernel would answer from neither of these by its own choice.
	boxSecond4, boxSecond6 = "192.168.77.3", "2001:db8:77::3"
	boxPublic              = "198.51.100.2"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ip(t *testing.T, format string, args ...any) string {
	t.Helper()
	return rig.Run(t, exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...))
}

// lan is a bridge in the tests' own namespace, where the boxes run. That machine routes, as a careless owner's might.
type lan struct{ hosts atomic.Int32 }

func newLAN(t *testing.T) *lan {
	// Namespaces' names and WireGuard's control sockets stay private.
	must(t, unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	must(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	ip(t, "link add lan address 02:00:00:00:00:01 up type bridge")
	t.Cleanup(func() { ip(t, "link del lan") })
	for _, address := range []string{boxAtHome + "/24", boxSecond4 + "/24", boxPublic + "/24", "2001:db8:77::2/64 nodad", boxSecond6 + "/64 nodad preferred_lft 0"} {
		ip(t, "address add dev lan %s", address)
	}
	return &lan{}
}

// host is another machine, in a namespace of its own.
type host struct {
	t      *testing.T
	name   string
	number int
	// tunnel is its WireGuard interface.
	tunnel string
}

func (l *lan) newHost(t *testing.T) *host {
	h := &host{t: t, number: 10 + int(l.hosts.Add(1))}
	h.name = fmt.Sprint("host", h.number)
	ip(t, "netns add %s", h.name)
	t.Cleanup(func() { ip(t, "netns del %s", h.name) })
	ip(t, "link add %s up master lan type veth peer name eth0 netns %[1]s", h.name)
	t.Cleanup(func() { ip(t, "link del %s", h.name) })
	h.run("ip link set eth0 up")
	h.run("ip address add dev eth0 %s/24", h.address())
	return h
}

func (h *host) address() string { return fmt.Sprint("192.168.77.", h.number) }

func (h *host) run(format string, args ...any) string {
	h.t.Helper()
	return ip(h.t, "netns exec %s %s", h.name, fmt.Sprintf(format, args...))
}

// move gives the host one other address.
func (h *host) move(address string) {
	h.run("ip address flush dev eth0 scope global")
	h.run("ip address add dev eth0 %s", address)
}

// inside calls f on a thread that is in the host's network, and ends with it.
func (h *host) inside(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		namespace, err := os.Open("/run/netns/" + h.name)
		if err == nil {
			defer namespace.Close()
			if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
				err = f()
			}
		}
		done <- err
	}()
	return <-done
}

func (h *host) dial(address string, limit time.Duration) (c net.Conn, err error) {
	err = h.inside(func() error {
		c, err = net.DialTimeout("tcp", address, limit)
		return err
	})
	return c, err
}

func (h *host) reaches(address string) bool {
	c, err := h.dial(address, silence)
	return err == nil && c.Close() == nil
}

// listen counts on nobody to accept: the kernel completes connections.
func (h *host) listen(address string) {
	var l net.Listener
	must(h.t, h.inside(func() (err error) {
		l, err = net.Listen("tcp", address)
		return err
	}))
	h.t.Cleanup(func() { _ = l.Close() })
}

// up hands wg-quick the file as it is, under its name. Each host has control sockets of its own.
func (h *host) up(f file) {
	h.t.Helper()
	path := filepath.Join(h.t.TempDir(), f.name)
	must(h.t, os.WriteFile(path, []byte(f.text), 0o600))
	h.tunnel = strings.TrimSuffix(f.name, ".conf")
	h.wireguard("wg-quick up " + path)
	h.t.Cleanup(func() { h.wireguard("wg-quick down " + path) })
}

func (h *host) wg(format string, args ...any) string {
	h.t.Helper()
	return h.wireguard("wg " + fmt.Sprintf(format, args...))
}

func (h *host) wireguard(command string) string {
	h.t.Helper()
	const script = `mkdir -p /run/wireguard "/run/$0" && mount --bind "/run/$0" /run/wireguard && exec "$@"`
	return rig.Run(h.t, exec.Command("ip", append([]string{"netns", "exec", h.name, "sh", "-c", script, h.name}, strings.Fields(command)...)...))
}
