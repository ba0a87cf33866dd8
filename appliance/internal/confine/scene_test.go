//go:build slow

package confine_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/updates"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The rig's mounts are its own, so /run can be laid out as init would.
const (
	program = "/run/unseenet-box"
	config  = "/run/node.toml"
	logFile = "/run/log"
	data    = "/run/writable/box"
	boot    = "/run/writable/boot"
	sticks  = "/run/writable/sticks"
)

// standIn is an init that has nothing to say and does nothing.
type standIn struct {
	system.Machine
}

func (standIn) Status(context.Context) (system.Status, error) { return system.Status{}, nil }
func (standIn) Report(context.Context, updates.Health) error  { return nil }
func (standIn) Forget(context.Context) error                  { return nil }
func (standIn) Reboot(context.Context) error                  { return nil }

type noSlots struct{ updates.Updater }

func (noSlots) Status(context.Context) (updates.Status, error) { return updates.Status{}, nil }

type scene struct {
	*testing.T
	board      *hwtest.Board
	run        *exec.Cmd
	base, node string
}

func (s *scene) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) read(path string) []byte {
	s.Helper()
	content, err := os.ReadFile(path)
	s.must(err)
	return content
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, board: &hwtest.Board{}, base: "http://" + rig.FreeAddr(t), node: rig.FreeAddr(t)}
	if !strings.Contains(string(s.read("/proc/self/uid_map")), "4294967295") {
		t.Fatal("this suite needs root, to be several users")
	}
	s.must(unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=755"), os.Mkdir("/run/writable", 0o755),
		unix.Mount("tmpfs", "/run/writable", "tmpfs", confine.MountFlags, "mode=755"), unix.Mount("tmpfs", "/dev/shm", "tmpfs", confine.MountFlags, ""))
	t.Cleanup(func() { _ = unix.Unmount("/run", unix.MNT_DETACH) })
	s.must(os.WriteFile(program, s.read(rig.PlainBinary(t)), 0o755), os.WriteFile(config, []byte(articletest.CheapNode), 0o644))
	s.must(confine.Run().Give(data), confine.Run().Give(boot))

	line, err := net.Listen("unix", system.Socket)
	s.must(err, os.Chmod(system.Socket, 0o600), confine.Run().Own(system.Socket))
	go func() {
		_ = system.Serve(t.Context(), line, system.Firmware{Machine: standIn{}, Updater: noSlots{}, Board: s.board.Hardware(boot)})
	}()
	return s
}

func (s *scene) start() {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer log.Close()
	run := exec.Command(program, "run", "--firmware", "--no-tor", "--data", data, "--config", config, "--http", strings.TrimPrefix(s.base, "http://"), "--listen", s.node)
	run.Dir, run.Env, run.Stdout, run.Stderr = "/", []string{"UNSEENET_INSECURE_FAST_KDF=1"}, log, log
	s.must(confine.Run().Start(run))
	s.run = run
	s.Cleanup(func() {
		_, _ = run.Process.Kill(), run.Wait() // it may have been killed already
		if s.Failed() && s.run == run {
			s.Logf("the log:\n%s", s.read(logFile))
		}
	})
	s.process("node")
}

// status gives the lines of /proc/PID/status, or none.
func status(pid int) map[string]string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	lines := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		lines[name] = strings.Join(strings.Fields(value), " ")
	}
	return lines
}

// process waits for the child that was started with the command.
func (s *scene) process(command string) (pid int) {
	s.Helper()
	rig.Eventually(s, "the "+command+" runs", time.Minute, func() bool {
		pid = find(command)
		return pid != 0
	})
	return pid
}

func find(command string) int {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); string(line) == program+"\x00"+command+"\x00" {
			pid, _ := strconv.Atoi(entry.Name())
			return pid
		}
	}
	return 0
}

// as does something with a user's rights to files. The thread ends with it.
func as(u confine.User, do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		_, _ = unix.Setfsgid(u.UID), unix.Setfsuid(u.UID) // if they fail, all is open, and the test says so
		do()
	}()
	<-done
}

// reach lists the topmost of the box's files, folders and sockets that the user can read or write.
func (s *scene) reach(u confine.User) []string {
	modes := map[string]fs.FileMode{system.Socket: fs.ModeSocket}
	for _, top := range []string{data, boot, sticks} {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil { // a draft may be gone already
				modes[path] = entry.Type()
			}
			return nil
		})
	}
	var open []string
	as(u, func() {
		for _, path := range slices.Sorted(maps.Keys(modes)) {
			within := slices.ContainsFunc(open, func(top string) bool { return strings.HasPrefix(path, top+"/") })
			may := func(mode uint32) bool { return unix.Faccessat2(unix.AT_FDCWD, path, mode, unix.AT_EACCESS) == nil }
			if !within && (may(unix.R_OK) || may(unix.W_OK)) {
				open = append(open, path)
			}
		}
	})
	return open
}

func (s *scene) owner(path string) int {
	s.Helper()
	info, err := os.Lstat(path)
	s.must(err)
	return int(info.Sys().(*syscall.Stat_t).Uid)
}
