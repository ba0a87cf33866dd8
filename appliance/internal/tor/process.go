package tor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"unseenet-box/internal/lazy"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/torconf"
)

const (
	defaultProgram = "tor"
	// stopLimit is how long Tor may take to save its guards before it is killed.
	stopLimit = 10 * time.Second
)

// instance is one Tor, from the opening of its control port on.
type instance struct {
	conn net.Conn
	// stop ends a Tor of the box's own, and gives its last words if it had ended by itself.
	stop func() string
}

// attach connects to a Tor that somebody else runs.
func (s *Supervisor) attach(ctx context.Context) (instance, error) {
	conn, err := new(net.Dialer).DialContext(ctx, s.Control.Network, s.Control.Address)
	return instance{conn, func() string { return "" }}, err
}

// launch starts Tor, and waits for its control socket.
func (s *Supervisor) launch(ctx context.Context) (instance, error) {
	life, end := context.WithCancel(ctx)
	cmd, err := s.command(life)
	if err != nil {
		end()
		return instance{}, err
	}
	words := &lastWords{bridges: s.Bridges}
	cmd.Stdout, cmd.Stderr = words, words
	var outcome error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		// The kernel sends Pdeathsig when the thread that forked ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if outcome = s.User.Start(cmd); outcome == nil {
			outcome = cmd.Wait()
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // what a wrapper or a transport left
			s.User.Sweep()
		}
	}()
	stop := func() string {
		end()
		<-exited
		if outcome == nil || errors.Is(outcome, context.Canceled) {
			return words.String()
		}
		if exit, ok := errors.AsType[*exec.ExitError](outcome); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
			return "it was killed, perhaps because the machine ran out of memory"
		}
		return strings.TrimSuffix(outcome.Error()+": "+words.String(), ": ")
	}
	for limit := time.After(answerLimit); ; {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", s.own(controlSocket)); err == nil {
			return instance{conn, stop}, nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-exited:
			return instance{}, trouble{Exited, stop()}
		case <-limit:
			stop()
			return instance{}, trouble{Exited, "it opened no control socket"}
		}
	}
}

// command runs Tor as unseenet-node does, so that its wrappers work: from the program's own folder,
// with the libraries that lie there, and with room for more options at the end.
func (s *Supervisor) command(ctx context.Context) (*exec.Cmd, error) {
	program, err := findProgram(cmp.Or(s.Program, defaultProgram))
	if err != nil {
		return nil, trouble{NoProgram, strings.TrimPrefix(err.Error(), "exec: ")}
	}
	torrc, err := s.torrc()
	if err != nil {
		return nil, err
	}
	if err := s.prepareFiles(torrc); err != nil {
		return nil, trouble{NoRoom, err.Error()}
	}
	cmd := exec.CommandContext(ctx, program, "-f", s.scratch.join("torrc"), "--defaults-torrc", s.scratch.join("defaults"))
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		cmd.Dir = filepath.Dir(resolved)
	}
	if bundled, _ := fs.Glob(os.DirFS(cmd.Dir), "libevent*"); len(bundled) > 0 {
		cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+cmd.Dir)
	}
	// On SIGTERM a client saves its guards and exits at once.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopLimit
	return cmd, nil
}

func (s *Supervisor) prepareFiles(torrc string) error {
	// The Tor of a box that was killed may still be listening.
	_ = os.Remove(s.own(controlSocket))
	if err := errors.Join(os.MkdirAll(s.state, 0o700), os.MkdirAll(s.cache, 0o700)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(s.scratch.join("torrc"), []byte(torrc), 0o600), os.WriteFile(s.scratch.join("defaults"), nil, 0o600), s.handOver())
}

// lastWords keeps the end of Tor's output, which names bridges, and so is never logged as it is.
type lastWords struct {
	bridges []torconf.Bridge
	tail    []byte
}

func (w *lastWords) Write(p []byte) (int, error) {
	const most = 8 << 10
	if w.tail = append(w.tail, p...); len(w.tail) > most {
		_, whole, _ := bytes.Cut(w.tail[len(w.tail)-most:], []byte("\n"))
		w.tail = bytes.Clone(whole)
	}
	return len(p), nil
}

var (
	logPrefix = lazy.Regexp(`^.*?\[(warn|err)\] `)
	// telling matches IP addresses, fingerprints, keys and onion addresses.
	telling = lazy.Regexp(`\d+(\.\d+){3}(:\d+)?|\[?[[:xdigit:]]*(:[[:xdigit:].]*){2,}\]?(:\d+)?|[[:alnum:]+]{40,}`)
)

// String gives the last complaints, without anything that could lead to a bridge.
func (w *lastWords) String() string {
	var complaints []string
	for line := range strings.Lines(string(w.tail)) {
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "[notice]") && !strings.Contains(line, "Bug:  ") {
			complaints = append(complaints, logPrefix().ReplaceAllString(line, ""))
		}
	}
	text := strings.Join(complaints[max(0, len(complaints)-3):], " ")
	if len(w.bridges) > 0 {
		// These have spellings without end, a domain in a URL among them, so none of Tor's words about them is passed on.
		lower := strings.ToLower(text)
		if strings.Contains(lower, "bridge") || strings.Contains(lower, "proxy") || strings.Contains(lower, "transport") {
			return "it complained of a bridge"
		}
	}
	return onntp.Printable(telling().ReplaceAllString(text, "[hidden]"))
}
