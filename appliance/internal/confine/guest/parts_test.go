//go:build slow

package guest_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/machine"
)

// guestVariable comes from the kernel's command line, in a guest whose only program is this test. Each
// process there plays the part of its user, and tells the console what it finds.
const guestVariable = "CONFINE_GUEST"

const (
	guestProgram = "/usr/bin/unseenet-box"
	guestGroups  = "/sys/fs/cgroup/box/"
)

func playPart() {
	switch uid := os.Getuid(); {
	case os.Getpid() == 1:
		playInit()
	case uid == 0 && len(os.Args) == 1:
		playRun()
	case uid == 0:
		playRunAgain()
	case uid == confine.Tor().ID():
		// The guest has no network, and its Tor knows no authority but one that is not there.
		authority := "none no-v2 v3ident=" + strings.Repeat("A", 40) + " 127.0.0.1:7000 " + strings.Repeat("B", 40)
		tell("tor", syscall.Exec("/usr/bin/tor", append(os.Args, "--DirAuthority", authority, "--UseDefaultFallbackDirs", "0"), nil))
	case uid == confine.Prover().ID():
		for hoard := [][]byte{}; len(hoard) < 128; {
			hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
		}
	case len(os.Args) == 1:
		time.Sleep(time.Hour)
	default:
		playChild(os.Args[1], os.Args[2])
	}
	os.Exit(0)
}

func tell(what string, err error) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	fmt.Printf("guest: %s: %v\n", what, err)
}

func runAs(u confine.User, args ...string) error {
	cmd := exec.Command(guestProgram, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := u.Start(cmd); err != nil {
		return err
	}
	return cmd.Wait()
}

func nodeIsLeft() bool {
	pids, _ := os.ReadFile(guestGroups + "node/cgroup.procs")
	return len(pids) > 0
}

func playInit() {
	var err error
	for path, kind := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/dev/shm": "tmpfs", "/data": "tmpfs"} {
		err = errors.Join(err, os.MkdirAll(path, 0o755), unix.Mount(kind, path, kind, confine.MountFlags&^unix.MS_NOSYMFOLLOW, ""))
	}
	tell("init prepares", errors.Join(err, confine.Prepare(), confine.Run().Give("/data/box")))
	tell("run ends", runAs(confine.Run()))
	fmt.Println("guest: a child has outlived run:", nodeIsLeft())
	confine.Run().Sweep()
	fmt.Println("guest: and init's sweep:", nodeIsLeft())
	tell("run starts again", runAs(confine.Run(), "again"))
	fmt.Println("guest: over")
	time.Sleep(time.Hour)
}

func playRun() {
	users, err := confine.Enter()
	tell("run enters", errors.Join(err, os.Chmod("/data/box", 0o711)))
	tell("run raises its limit", os.WriteFile(guestGroups+"run/memory.max", []byte("max"), 0))
	tell("run raises a child's limit", os.WriteFile(guestGroups+"prover/memory.max", []byte("max"), 0))
	tell("run leaves its group", os.WriteFile(guestGroups+"../cgroup.procs", []byte("0"), 0))
	tell("run hides from the killer", os.WriteFile("/proc/self/oom_score_adj", []byte("-1000"), 0))
	tell("run allows namespaces", os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("1"), 0))
	_, err = net.Listen("tcp", ":443")
	tell("run takes the page's port", err)
	tell("a prover takes 128 MiB", runAs(users.Prover))

	k, _ := keyring.Generate(rand.Reader) // which does not fail
	s, err := tor.New(tor.Options{
		Program: guestProgram, User: users.Tor, Client: users.Node, Data: "/data/box", State: "/data/box/tor", Places: tor.Places(),
		Patience: time.Hour, Service: &tor.Service{Key: *k.OnionKey(), Address: k.OnionKey().Address()}, Now: time.Now, Random: rand.Reader, Log: slog.Default(),
	})
	if err != nil {
		tell("tor", err)
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go s.Run(ctx)
	// Tor opens this only once run has proved the cookie, and has let it out.
	for door := string(s.Door()); greet(door+"/tor/socks") != nil; {
		time.Sleep(100 * time.Millisecond)
	}
	pid, _ := os.ReadFile(guestGroups + "tor/cgroup.procs")
	status, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/status")
	fmt.Println("guest: tor is its own user, in its own group:", bytes.Contains(status, []byte("Uid:\t2\t2\t2\t2")))
	_, _ = runAs(users.Node, "node", string(s.Door())), runAs(users.Desk, "desk", string(s.Door())) // they tell
	tell("a child is left", users.Node.Start(exec.Command(guestProgram)))
}

func playRunAgain() {
	users, err := confine.Enter()
	tell("a child starts again", errors.Join(err, users.Node.Start(exec.Command(guestProgram))))
	before := nodeIsLeft()
	users.Node.Sweep()
	fmt.Println("guest: run sweeps a child:", before && !nodeIsLeft())
}

// greet offers no authentication to a SOCKS server (RFC 1928 section 3).
func greet(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, _ = conn.Write([]byte{5, 1, 0}) // the answer shows a failure
	_, err = io.ReadFull(conn, make([]byte, 2))
	return err
}

func playChild(name, door string) {
	tell(name+" dials", greet(door+"/tor/socks"))
	for _, socket := range []string{"tor/control", "visitors"} {
		_, err := net.Dial("unix", door+"/"+socket)
		tell(name+" reaches "+socket, err)
	}
	for file, path := range map[string]string{"notice": door + "/notice", "torrc": door + "/torrc", "cookie": door + "/tor/cookie", "state": "/data/box/tor"} {
		_, err := os.Open(path)
		tell(name+" opens "+file, err)
	}
	fmt.Printf("guest: %s has room for a vault: %t\n", name, machine.SpareKiB() >= 256<<10)
}
