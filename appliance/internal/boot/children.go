package boot

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
	"unseenet-box/internal/idle"
)

const (
	program = "/usr/bin/unseenet-box"
	// stopLimit is more than the page's process gives its own children.
	stopLimit    = 45 * time.Second
	longestPause = 5 * time.Minute
	lanDir       = "/run/lan"
)

func command(ctx context.Context, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, arguments...)
	cmd.Env, cmd.WaitDelay = []string{"PATH=/usr/bin:/usr/sbin"}, stopLimit
	cmd.Cancel = func() error { return cmd.Process.Signal(unix.SIGTERM) }
	return cmd
}

// runChild says why the child ended. It reads the child's output through pipes, so that the console stays root's.
func (b *box) runChild(user confine.User, cmd *exec.Cmd, heard func(line []byte)) (why string) {
	var last lastWords
	out, outEnd, err := os.Pipe()
	if err != nil {
		return err.Error()
	}
	defer out.Close()
	log, logEnd, err := os.Pipe()
	if err != nil {
		return errors.Join(err, outEnd.Close()).Error()
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = outEnd, logEnd
	if err := errors.Join(b.family.start(user, cmd), outEnd.Close(), logEnd.Close()); err != nil {
		return "it could not be started: " + err.Error()
	}
	outRead := b.spawn(func() { eachLine(out, heard) })
	logRead := b.spawn(func() { eachLine(log, func(line []byte) { last.hear(string(line)); toConsole(line) }) })
	_ = b.family.wait(cmd) // the status says it
	user.Sweep()
	soon := time.Now().Add(2 * time.Second)
	_, _ = out.SetReadDeadline(soon), log.SetReadDeadline(soon) // should something have outlived the sweep
	<-outRead
	<-logRead
	return last.explain(cmd.ProcessState.Sys().(syscall.WaitStatus))
}

// eachLine gives a line of more than 64 KiB in pieces.
func eachLine(from io.Reader, do func(line []byte)) {
	for lines := bufio.NewReaderSize(from, 64<<10); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		do(line)
	}
}

// lastWords finds the reason for a child's end in its log.
type lastWords struct{ reason string }

func (w *lastWords) hear(line string) {
	if reason, ok := strings.CutPrefix(line, "unseenet-box: "); ok {
		w.reason = strings.TrimRight(firstLine(reason), ":.")
	} else if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		// What it panicked with may be anybody's text, and the card's first partition is open to all.
		w.reason = "it crashed"
	}
}

func (w *lastWords) explain(status syscall.WaitStatus) string {
	switch {
	case status.Signal() == unix.SIGKILL:
		return "it was killed, perhaps for lack of memory"
	case status.Signaled():
		return fmt.Sprintf("it was ended by a signal (%v)", status.Signal())
	case w.reason != "" && status.ExitStatus() != 0:
		return w.reason
	}
	return fmt.Sprintf("it ended with status %d", status.ExitStatus())
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.ToValidUTF8(line[:min(len(line), 600)], "")
}

// keepLAN runs the network's process until ctx ends.
func (b *box) keepLAN(ctx context.Context) {
	if err := errors.Join(os.MkdirAll(lanDir, 0o755), confine.LAN().Own(lanDir)); err != nil {
		say("%v", err)
	}
	for deaths := 0; ctx.Err() == nil; deaths++ {
		began := time.Now()
		why := b.runLAN(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > steadyLife {
			deaths = 0
		}
		say("lan has ended: %s", why)
		b.change(func() {
			if deaths > 0 {
				b.lanFault = "the box's network program keeps stopping: " + why
			}
		})
		idle.Sleep(ctx, growing(time.Second, deaths, time.Minute))
	}
}

func (b *box) runLAN(ctx context.Context) (why string) {
	order := lan.Order{Model: b.model, Dir: lanDir, SetClock: true}
	b.change(func() { order.Settings, order.Name = b.memory.Settings.LAN, b.memory.Name })
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mute := time.AfterFunc(longestSilence, stop)
	defer mute.Stop()
	cmd := command(ctx, lan.Command)
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_TIME}}
	// It stops when its input ends, which is when it has been waited for.
	orders, err := cmd.StdinPipe()
	if err == nil {
		err = json.NewEncoder(orders).Encode(order)
	}
	if err != nil {
		return err.Error()
	}
	steady := time.AfterFunc(steadyLife, func() { b.change(func() { b.lanFault = "" }) })
	defer steady.Stop()
	return b.runChild(confine.LAN(), cmd, func(line []byte) {
		var status lan.Status
		if json.Unmarshal(line, &status) != nil {
			return
		}
		mute.Stop() // from now on it tells only of changes
		renamed := false
		b.change(func() { b.network, renamed = status, status.Name != "" && status.Name != b.memory.Name })
		if renamed {
			b.takeName(status.Name)
		}
	})
}

func (b *box) takeName(name string) {
	if err := unix.Sethostname([]byte(name)); err != nil {
		say("the host name is not set: %v", err)
		return
	}
	_ = b.remember(func(m *memory) { m.Name = name }) // it holds for this start
}

// keepRun runs the page's process until ctx ends. While that keeps failing, a notice stands in for its page.
func (b *box) keepRun(ctx context.Context) {
	for ctx.Err() == nil {
		// life lasts through the pause that follows, so that a reset cuts either short.
		life, end := context.WithCancelCause(ctx)
		b.change(func() { b.endRun = end })
		why := b.runRun(life)
		if ctx.Err() != nil {
			end(nil)
			return
		}
		if cause := context.Cause(life); cause != nil {
			why = cause.Error()
		}
		say("run has ended: %s", why)
		deaths := 0
		b.change(func() { b.vigil.died(why); b.said, deaths = hw.Dark, b.vigil.deaths })
		b.showNotice(life, growing(time.Second, deaths-1, longestPause))
		if errors.Is(context.Cause(life), errReset) {
			b.resetAll()
		}
		end(nil)
	}
}

func (b *box) runRun(ctx context.Context) (why string) {
	if err := b.prepareRun(); err != nil {
		return err.Error()
	}
	b.change(func() { b.vigil.began = time.Now() })
	return b.runChild(confine.Run(), command(ctx, "run", "--data", boxDir, "--http", ":443", "--firmware"), toConsole)
}

// tend never returns. It restarts the page's process when the vigil says so, and passes on the claim code.
func (b *box) tend() {
	for ; ; time.Sleep(time.Second) {
		b.change(func() {
			if why := b.vigil.ailment(time.Now()); why != "" {
				b.endRun(errors.New(why))
			}
		})
		b.collectCode()
		b.measure()
	}
}
