// Package rig runs tests against the built box and the Python reference, in namespaces
// from which nothing reaches a network and no process escapes.
package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// stageVar tells the three runs of the test binary apart.
const stageVar = "RIG_STAGE"

// Main is the body of a TestMain. It installs the reference and builds the box, then runs the
// test binary again as root of new network, mount and PID namespaces with loopback alone.
func Main(m *testing.M) { isolate(m, prepare) }

// Isolate is Main for tests that run neither the box nor the reference.
func Isolate(m *testing.M) { isolate(m, func(string) ([]string, error) { return nil, nil }) }

func isolate(m *testing.M, prepare func(dir string) (env []string, err error)) {
	var code int
	var err error
	switch os.Getenv(stageVar) {
	case "":
		code, err = enter(prepare)
	case "init":
		code, err = runInit()
	default:
		if err = onlyLoopback(); err == nil {
			code = m.Run()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "rig:", err)
		code = 1
	}
	os.Exit(code)
}

func again(stage string, env ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args = os.Args
	cmd.Env = append(append(os.Environ(), env...), stageVar+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

// enter does what needs the network, and starts the namespaces' first process.
func enter(prepare func(dir string) (env []string, err error)) (int, error) {
	dir, err := os.MkdirTemp("", "rig")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	env, err := prepare(dir)
	if err != nil {
		return 0, err
	}

	// Temporary files go where they are removed even if the tests panic or time out.
	cmd := again("init", append(env, "TMPDIR="+dir)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		Pdeathsig:  unix.SIGKILL,
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, unix.SIGINT, unix.SIGTERM)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot make namespaces: %w; run as root, or allow user namespaces (docs/testing.md)", err)
	}
	go func() {
		<-interrupted
		_ = cmd.Process.Kill()
	}()
	err = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code >= 0 {
		return code, nil
	}
	return 0, err
}

// runInit is PID 1. It reaps orphans while the tests run; when it exits, the kernel kills what is left.
func runInit() (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New(stageVar + " is for the rig's own use; unset it")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 0, fmt.Errorf("mounting /proc: %w", err)
	}
	// A box that is killed leaves Tor's cache there, and a dock looks there for running boxes.
	if err := unix.Mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return 0, fmt.Errorf("mounting /dev/shm: %w", err)
	}
	// Where no syslog runs, INN writes its log to the machine's console, which is slow too.
	if err := unix.Mount("/dev/null", "/dev/console", "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
		return 0, fmt.Errorf("covering /dev/console: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return 0, fmt.Errorf("bringing loopback up: %w", err)
	}
	tests := again("tests")
	if err := tests.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid != tests.Process.Pid:
		case status.Signaled():
			return 0, fmt.Errorf("the tests died of a signal: %v", status.Signal())
		default:
			return status.ExitStatus(), nil
		}
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// onlyLoopback is the last fence: the reference's programs know the addresses of public nodes.
func onlyLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("refusing to run where %s is in sight: the tests need a network namespace with loopback alone", i.Name)
		}
	}
	return nil
}
