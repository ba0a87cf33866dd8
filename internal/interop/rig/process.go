package rig

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const (
	startLimit = 2 * time.Minute
	stopLimit  = time.Minute
)

// Node says how to start a box or a reference node. A Process's Node starts the same one again.
type Node struct {
	Dir, Addr string   // chosen if empty
	Config    string   // the text of node.toml
	Args      []string // further flags
	Env       []string // NAME=value sets a variable; NAME alone unsets it
	Plain     bool     // use PlainBinary: for tests that measure memory
	Program   string   // a binary of the box to run in place of the rig's
	Tor       bool     // leave --no-tor out; the only Tor that starts is one named by --tor
	Under     []string // a command that runs the node in its own place, such as strace -D
}

// Process is a running node. The test's cleanup stops it, and logs its output if the test failed.
type Process struct {
	Node
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	// mustExitWell is set for a box until it is killed or its exit has been judged.
	mustExitWell atomic.Bool
}

var portsGiven atomic.Int32

// FreeAddr returns a loopback address that is never given twice. Its port lies below those
// that the kernel hands out, so nothing takes it while a node restarts.
func FreeAddr(t testing.TB) string {
	t.Helper()
	port := 20000 + int(portsGiven.Add(1))
	if port >= 32768 {
		t.Fatal("the tests have used up their ports")
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

// AwaitClosed waits until the last process that shared a listener has let go of it.
func AwaitClosed(t testing.TB, address string) {
	t.Helper()
	Eventually(t, address+" is closed", time.Minute, func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
}

// StartBox runs the box, without its page unless Args has --http.
// It returns once the box answers.
func StartBox(t testing.TB, n Node) *Process {
	t.Helper()
	cmd := Box(t, "run")
	if n.Plain {
		cmd.Path = PlainBinary(t)
	}
	if n.Program != "" {
		cmd.Path, cmd.Args[0] = n.Program, n.Program
	}
	if !slices.ContainsFunc(n.Args, func(arg string) bool { return strings.HasPrefix(arg, "--http") }) {
		cmd.Args = append(cmd.Args, "--http", "off")
	}
	p := start(t, n, cmd)
	p.mustExitWell.Store(true)
	return p
}

// StartReference runs unseenet-node, and returns once it answers.
func StartReference(t testing.TB, n Node) *Process {
	t.Helper()
	return start(t, n, Reference(t, "unseenet-node", "--monitor", "off"))
}

func start(t testing.TB, n Node, cmd *exec.Cmd) *Process {
	t.Helper()
	scratch := t.TempDir()
	if n.Dir == "" {
		n.Dir = filepath.Join(scratch, "data")
	}
	if n.Addr == "" {
		n.Addr = FreeAddr(t)
	}
	cmd.Args = append(cmd.Args, "--data", n.Dir, "--listen", n.Addr)
	if !n.Tor {
		cmd.Args = append(cmd.Args, "--no-tor")
	}
	if n.Config != "" {
		config := filepath.Join(scratch, "node.toml")
		if err := os.WriteFile(config, []byte(n.Config), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd.Args = append(cmd.Args, "--config", config)
	}
	cmd.Args = append(cmd.Args, n.Args...)
	for _, entry := range n.Env {
		name, _, set := strings.Cut(entry, "=")
		cmd.Env = slices.DeleteFunc(cmd.Env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		if set {
			cmd.Env = append(cmd.Env, entry)
		}
	}

	if len(n.Under) > 0 {
		under := exec.Command(n.Under[0], slices.Concat(n.Under[1:], []string{cmd.Path}, cmd.Args[1:])...)
		under.Env, cmd = cmd.Env, under
	}

	p := &Process{Node: n, t: t, cmd: cmd, log: filepath.Join(scratch, "output"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the outcome is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(p.finish)
	Eventually(t, p.name()+" answers", startLimit, p.greets)
	return p
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) + " on " + p.Addr }

func (p *Process) greets() bool {
	select {
	case <-p.exited:
		p.t.Fatalf("%s ended before it answered: %v", p.name(), p.cmd.ProcessState)
	default:
	}
	conn, err := net.Dial("tcp", p.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(startLimit))
	greeting, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.HasPrefix(greeting, "20")
}

func (p *Process) finish() {
	p.Stop()
	_ = syscall.Kill(-p.Pid(), syscall.SIGKILL) // any children that it left
	if p.t.Failed() {
		const most = 16 << 10
		output := p.Output()
		p.t.Logf("output of %s:\n%s", p.name(), output[max(0, len(output)-most):])
	}
}

// Stop sends SIGTERM and waits. A box that has crashed, or exits with an error, fails the test.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
		p.t.Errorf("%s did not stop within %v of SIGTERM", p.name(), stopLimit)
		p.Kill()
	}
	if p.mustExitWell.Swap(false) && !p.cmd.ProcessState.Success() {
		p.t.Errorf("%s ended badly: %v", p.name(), p.cmd.ProcessState)
	}
}

// Kill sends SIGKILL to the node's first process, and waits.
func (p *Process) Kill() {
	p.mustExitWell.Store(false)
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.exited
}

// Pid is valid in the tests' own /proc.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output is what the node has printed so far, on both streams.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.log)
	if err != nil {
		p.t.Error(err)
	}
	return string(output)
}

// Eventually waits until cond holds, and fails the test if it does not within limit.
func Eventually(t testing.TB, what string, limit time.Duration, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !cond(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("not within %v: %s", limit, what)
		}
		time.Sleep(pause)
	}
}
