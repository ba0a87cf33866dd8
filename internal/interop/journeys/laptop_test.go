//go:build slow

package journeys_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

// laptop is a namespace behind the home's router, with WireGuard and the reference client.
type laptop struct{ vault string }

func newLaptop(t *testing.T) laptop {
	// Its name and WireGuard's control socket stay private.
	must(t, unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
	must(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	for _, line := range []string{
		"netns add laptop", "link add wifi up type veth peer name eth0 netns laptop", "address add 192.168.140.1/24 dev wifi",
		"-n laptop link set eth0 up", "-n laptop address add 192.168.140.2/24 dev eth0", "-n laptop route add default via 192.168.140.1",
	} {
		rig.Run(t, exec.Command("ip", strings.Fields(line)...))
	}
	return laptop{filepath.Join(t.TempDir(), "vault")}
}

func (laptop) inside(cmd *exec.Cmd) *exec.Cmd {
	there := exec.Command("ip", append([]string{"netns", "exec", "laptop"}, cmd.Args...)...)
	there.Env = cmd.Env
	return there
}

// connect hands wg-quick the page's file as it is.
func (l laptop) connect(t *testing.T, name string, file []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, file, 0o600))
	rig.Run(t, l.inside(exec.Command("wg-quick", "up", path)))
}

func (l laptop) unseenet(t *testing.T, args ...string) string {
	t.Helper()
	return tornet.Persist(t, func() *exec.Cmd {
		return l.inside(rig.Reference(t, "unseenet", append([]string{"--vault", l.vault}, args...)...))
	})
}
