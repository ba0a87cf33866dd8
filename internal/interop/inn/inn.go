// Package inn runs the real INN for tests, inside the rig's namespaces, and plays the people who post to it.
package inn

import (
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

const (
	binVar   = "INN_BIN"
	patience = time.Minute
	// news is that user's and group's number on every Debian.
	news = 9
)

// Install comes first in a TestMain, before rig.Main or rig.Isolate.
func Install() { rig.Install("install-inn", binVar) }

// Options say what kind of server it is. The zero value lets anybody read and post in clear.
type Options struct {
	Groups []string
	// TLS offers STARTTLS at Addr, and opens TLSAddr.
	TLS bool
	// User and Password are asked of every reader, if they are set.
	User, Password string
	// BufferKiB stores articles in one sparse CNFS buffer of that size, and not in a file each.
	BufferKiB int
	// Under is where Dir is made, the temporary folder if it is empty. Its path must be short, for innd's sockets.
	Under string
}

// Server is innd with its nnrpd. The test's cleanup stops it.
type Server struct {
	// Addr and TLSAddr are for readers. FeedAddr takes IHAVE and a streaming feed, and readers after MODE READER.
	Addr, TLSAddr, FeedAddr string
	// CertFile suits SSL_CERT_FILE, and Roots holds the same. It names 127.0.0.1, localhost and news.example.org.
	CertFile string
	Roots    *x509.CertPool
	// Dir holds all that the server reads and writes.
	Dir string

	t       testing.TB
	options Options
	running []*exec.Cmd
	posted  atomic.Int64
}

// Start returns once the server answers.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	if os.Getenv(binVar) == "" {
		t.Fatal("call inn.Install in TestMain")
	}
	dir, err := os.MkdirTemp(o.Under, "inn")
	must(t, err)
	s := &Server{Addr: rig.FreeAddr(t), FeedAddr: rig.FreeAddr(t), Dir: dir, t: t, options: o}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			output, _ := os.ReadFile(filepath.Join(dir, "log/output"))
			t.Logf("output of INN:\n%s", output[max(0, len(output)-4096):])
		}
		must(t, os.RemoveAll(dir))
	})
	s.configure()
	s.Run(t, "makedbz", "-i", "-o", "-s", "300000")
	s.Start()
	return s
}

// Start starts a stopped server again, with its articles and addresses.
func (s *Server) Start() {
	s.t.Helper()
	s.spawn(s.FeedAddr, "innd", "-f", "-4", "127.0.0.1")
	s.spawn(s.Addr, "nnrpd", "-D", "-f", "-4", "127.0.0.1", "-p", port(s.Addr))
	if s.options.TLS {
		s.spawn(s.TLSAddr, "nnrpd", "-D", "-f", "-S", "-4", "127.0.0.1", "-p", port(s.TLSAddr))
	}
}

func (s *Server) spawn(address, program string, args ...string) {
	s.t.Helper()
	log, err := os.OpenFile(filepath.Join(s.Dir, "log/output"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(s.t, err)
	defer log.Close()
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setpgid = log, log, true
	must(s.t, cmd.Start())
	s.running = append(s.running, cmd)
	rig.Eventually(s.t, program+" listens", patience, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// Stop hangs up on every reader, and lets innd write out what it holds.
func (s *Server) Stop() {
	for i := len(s.running) - 1; i >= 0; i-- {
		cmd := s.running[i]
		// An idle innd sleeps through SIGTERM.
		if i > 0 || s.command("ctlinnd", "-s", "-t", "-1", "shutdown", "stopped").Run() != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		}
		_ = cmd.Wait() // it was told to end
	}
	s.running = nil
}

// Pids are those of innd and of each nnrpd that listens. Each leads a process group.
func (s *Server) Pids() (pids []int) {
	for _, cmd := range s.running {
		pids = append(pids, cmd.Process.Pid)
	}
	return pids
}

// NewGroup makes a group, or changes its status: y, m for moderated or n for read-only.
func (s *Server) NewGroup(t testing.TB, name, status string) {
	t.Helper()
	s.Run(t, "ctlinnd", "-s", "-t", "60", "newgroup", name, status, "tests")
}

// Run runs one of INN's programs, which has to work, and gives what it printed.
func (s *Server) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := s.command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(os.Getenv(binVar), program), args...)
	cmd.Env = append(os.Environ(), "INNCONF="+filepath.Join(s.Dir, "etc/inn.conf"), "LD_LIBRARY_PATH="+libraries())
	// INN runs only as the user news, and the rig's namespace may know none but root.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: news, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: news, HostID: os.Getegid(), Size: 1}},
	}
	return cmd
}

func libraries() string { return filepath.Join(filepath.Dir(os.Getenv(binVar)), "usr/lib/news") }

func port(address string) string {
	_, number, _ := net.SplitHostPort(address)
	return number
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
