//go:build slow

// Package lan tests the network's process against real dnsmasq, Avahi, chrony and wpa_supplicant.
// Each machine is a network namespace, and none of their programs has the right to set the clock.
package lan

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

const (
	peersVar = "LAN_PEERS"
	limit    = 90 * time.Second
)

func TestMain(m *testing.M) {
	if os.Getenv(peersVar) == "" {
		install := exec.Command("../../../scripts/install-lan-peers")
		install.Stderr = os.Stderr
		bin, err := install.Output()
		if err == nil {
			err = os.Setenv(peersVar, strings.TrimSpace(string(bin)))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "installing the peers:", err)
			os.Exit(1)
		}
	}
	_ = flag.Set("test.parallel", "32") // the tests mostly wait
	rig.Main(m)
}

func peer(name string) string { return filepath.Join(os.Getenv(peersVar), name) }

// machine has its own network and its own /run.
type machine struct {
	t   *testing.T
	pid string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { end(holder, syscall.SIGKILL) })
	m := &machine{t, strconv.Itoa(holder.Process.Pid)}
	m.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
	return m
}

func end(cmd *exec.Cmd, signal syscall.Signal) {
	_ = cmd.Process.Signal(signal) // it may have ended
	_ = cmd.Wait()
}

// command goes ahead of the host's other work, since the protocols set their own deadlines:
// whoever does not defend a name within 750 ms has lost it (RFC 6762 section 8.1).
func (m *machine) command(args ...string) *exec.Cmd {
	return exec.Command("nice", append([]string{"-n", "-15", "nsenter", "-t", m.pid, "-n", "-m", "setpriv", "--bounding-set", "-sys_time"}, args...)...)
}

func (m *machine) run(args ...string) string {
	m.t.Helper()
	return rig.Run(m.t, m.command(args...))
}

// ip runs each line as a command of ip.
func (m *machine) ip(lines ...string) string {
	m.t.Helper()
	cmd := m.command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return rig.Run(m.t, cmd)
}

// path leads to one of the machine's files from outside.
func (m *machine) path(inside string) string { return "/proc/" + m.pid + "/root" + inside }

func (m *machine) read(inside string) string {
	text, _ := os.ReadFile(m.path(inside)) // tests wait for files to appear
	return string(text)
}

func (m *machine) write(inside, text string) {
	m.t.Helper()
	if err := os.WriteFile(m.path(inside), []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

// daemon is a program that runs until the test ends.
type daemon struct {
	t   *testing.T
	cmd *exec.Cmd
	log string
}

func (m *machine) start(cmd *exec.Cmd) *daemon {
	m.t.Helper()
	log, err := os.CreateTemp(m.t.TempDir(), "log")
	if err != nil {
		m.t.Fatal(err)
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	d := &daemon{m.t, cmd, log.Name()}
	m.t.Cleanup(func() {
		if d.stop(); m.t.Failed() {
			output := d.output()
			m.t.Logf("output of %v:\n%s", cmd.Args[11:], output[max(0, len(output)-4000):])
		}
	})
	return d
}

func (d *daemon) stop() { end(d.cmd, syscall.SIGTERM) }

func (d *daemon) output() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

func (d *daemon) says(text string) {
	d.t.Helper()
	rig.Eventually(d.t, "a program says "+text, limit, func() bool { return strings.Contains(d.output(), text) })
}

// router is a machine with a switch. Its network is 192.168.N.0/24.
type router struct {
	*machine
	net   string
	ports int
}

func newRouter(t *testing.T, n int) *router {
	t.Helper()
	r := &router{machine: newMachine(t)}
	r.ip("link set lo up", "link add br0 type bridge mcast_snooping 0", "link set br0 up")
	r.renumber(n)
	return r
}

func (r *router) renumber(n int) {
	r.net = fmt.Sprintf("192.168.%d.", n)
	r.ip("address flush br0", "address add "+r.net+"1/24 dev br0")
}

// plug gives m a new interface, and returns the router's port for it.
func (r *router) plug(m *machine, name string) string {
	r.t.Helper()
	r.ports++
	port := fmt.Sprint("port", r.ports)
	r.ip(fmt.Sprintf("link add %s type veth peer name %s netns %s", port, name, m.pid), "link set "+port+" master br0 up")
	return port
}

// neighbour is a machine with a fixed address.
func (r *router) neighbour(host string) *machine {
	m := newMachine(r.t)
	r.plug(m, "eth0")
	m.ip("link set lo up", "link set eth0 up", "address add "+r.net+host+"/24 dev eth0")
	return m
}

// dnsmasq gives out the addresses from 100 to 150. It knows of no other name server.
func (r *router) dnsmasq(more ...string) *daemon {
	r.t.Helper()
	d := r.start(r.command(append([]string{
		peer("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--no-ping", "--leasefile-ro", "--log-dhcp", "--log-queries",
		"--dhcp-authoritative", "--dhcp-range=" + r.net + "100," + r.net + "150,2m",
	}, more...)...))
	d.says("DHCP, IP range")
	return d
}
