//go:build slow

package tor_test

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// observer has the kernel's word, through strace, on every socket that a box and its children reach for.
type observer string

func newObserver(t *testing.T) observer { return observer(filepath.Join(t.TempDir(), "trace")) }

func (o observer) command() []string {
	return []string{
		"strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "--decode-pids=comm", "--output", string(o),
		"--signal=none", "--quiet=all", "--trace=connect,sendto,sendmsg,sendmmsg",
	}
}

var destination = regexp.MustCompile(`(?m)^\d+<([^>]*)> .*?\{sa_family=(AF_\w+, [^}]*)\}`)

// reached lists where the programs whose names begin so have connected or sent to.
func (o observer) reached(program string) (places []string) {
	for _, call := range destination.FindAllStringSubmatch(contentOf(string(o)), -1) {
		if strings.HasPrefix(call[1], program) {
			places = append(places, call[2])
		}
	}
	return places
}

// nameServer makes itself the namespace's only one, and gives all that it has been asked so far.
func nameServer(t *testing.T) (asked func() string) {
	t.Helper()
	server, err := net.ListenPacket("udp", "127.0.0.1:53")
	must(t, err)
	settings := filepath.Join(t.TempDir(), "resolv.conf")
	must(t, os.WriteFile(settings, []byte("nameserver 127.0.0.1\n"), 0o600))
	must(t, syscall.Mount(settings, "/etc/resolv.conf", "", syscall.MS_BIND, ""))
	t.Cleanup(func() {
		_ = server.Close()
		_ = syscall.Unmount("/etc/resolv.conf", syscall.MNT_DETACH)
	})
	var mu sync.Mutex
	var queries []byte
	go func() {
		for query := make([]byte, 512); ; {
			length, _, err := server.ReadFrom(query)
			if err != nil {
				return
			}
			mu.Lock()
			queries = append(queries, query[:length]...)
			mu.Unlock()
		}
	}()
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return string(queries)
	}
}
