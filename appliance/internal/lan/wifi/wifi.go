// Package wifi keeps a radio in one network, by way of wpa_supplicant.
package wifi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"unseenet-box/internal/idle"
)

const (
	firstPause, longestPause = time.Second, 16 * time.Second
	stopLimit                = 3 * time.Second
	// maxMessage is the most that wpa_supplicant sends.
	maxMessage = 4096
)

// Radio is one interface.
type Radio struct {
	Interface string
	Network   Network
	// Dir gets a private folder.
	Dir string
	// Command is empty for Debian's.
	Command []string
	Log     *slog.Logger
}

// Run keeps wpa_supplicant running until ctx ends, and reports each change from Searching on.
func (r Radio) Run(ctx context.Context, report func(State)) {
	state := Searching
	set := func(s State) {
		state = s
		report(s)
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := r.runOnce(ctx, state, set)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		if !errors.Is(err, errFruitless) {
			r.Log.Error("Wi-Fi stopped, and will be started again", "why", err)
			set(Broken)
		}
		if !idle.Sleep(ctx, pause) {
			return
		}
	}
}

func (r Radio) runOnce(ctx context.Context, state State, report func(State)) error {
	dir := filepath.Join(r.Dir, r.Interface)
	config, err := r.Network.config()
	if err := errors.Join(err, os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "network.conf")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return err
	}

	// The kernel sends Pdeathsig when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := r.Command
	if len(command) == 0 {
		command = []string{"/usr/sbin/wpa_supplicant", "-Dnl80211"}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Its output names the neighbours' networks and ours, and is dropped.
	cmd := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{"-i", r.Interface, "-c", file})...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopLimit
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		stop(fmt.Errorf("wpa_supplicant ended: %v", cmd.ProcessState))
		close(ended)
	}()
	stop(r.control(ctx, dir, state, report))
	<-ended
	return context.Cause(ctx)
}

func (r Radio) control(ctx context.Context, dir string, state State, report func(State)) error {
	conn, err := dial(ctx, filepath.Join(dir, "caller"), filepath.Join(dir, r.Interface))
	if err != nil {
		return err
	}
	defer conn.Close()
	heard := make(chan string)
	go func() {
		for buffer := make([]byte, maxMessage); ; {
			n, err := conn.Read(buffer)
			if err != nil {
				return
			}
			select {
			case heard <- string(buffer[:n]):
			case <-ctx.Done():
				return
			}
		}
	}()
	return watch(ctx, func(command string) {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write([]byte(command)) // the silence that follows a failure is noticed
	}, heard, state, report)
}

// dial waits for wpa_supplicant to make its socket.
func dial(ctx context.Context, own, theirs string) (*net.UnixConn, error) {
	for began := time.Now(); ; {
		_ = os.Remove(own)
		conn, err := net.DialUnix("unixgram", &net.UnixAddr{Name: own}, &net.UnixAddr{Name: theirs})
		if err == nil || time.Since(began) > silentLimit {
			return conn, err
		}
		if !idle.Sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}
