//go:build slow

package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

// The servers, by their names in -servers.
const (
	box       = "box"
	reference = "reference"
	inn       = "inn"
)

func serverNames() []string { return []string{box, reference, inn} }

const patience = 2 * time.Minute

// server is a running program. The cleanup of the step that started it stops it.
type server struct {
	family
	readers, peers string
	stop           func()
	// node is nil for INN.
	node *rig.Process
}

// nodeOptions say how to start the box or the reference.
type nodeOptions struct {
	// settings go on from the table [node].
	settings string
	// realKDF seals the keys as a user's are, which has a bearing on the memory that a start leaves.
	realKDF bool
	env     []string
}

func feederKey() keys.Private { return articletest.Key("feeder") }

// installedBox is a copy, as users have. The file that the linker leaves lies in the kernel's cache
// in large pieces, which are mapped whole, and add some 5 MiB to the RSS.
func installedBox(t testing.TB) string {
	path := filepath.Join(os.TempDir(), "installed-box")
	if _, err := os.Stat(path); err != nil {
		built, draft := *boxFlag, filepath.Join(t.TempDir(), "box")
		if built == "" {
			built = rig.PlainBinary(t)
		}
		rig.Run(t, exec.Command("cp", built, draft))
		must(t, os.Rename(draft, path))
	}
	return path
}

// startNode keeps the node's data in dir. To the node, the benchmark is a peer that only pushes.
func startNode(t testing.TB, program, dir string, o nodeOptions) *server {
	n := rig.Node{Dir: filepath.Join(dir, "data"), Env: o.env}
	n.Config = fmt.Sprintf("%s%s\n[limits]\nmax_clients = 2000\n[[peer]]\nname = \"feeder\"\naddress = %q\nkey = %q\ngroups = \"!*\"\npull = \"\"\n",
		articletest.CheapNode, o.settings, rig.FreeAddr(t), feederKey().Public())
	if o.realKDF {
		n.Env = append(n.Env, "UNSEENET_INSECURE_FAST_KDF")
	}
	start := rig.StartBox
	if program == reference {
		start = rig.StartReference
	} else {
		n.Program = installedBox(t)
	}
	p := start(t, n)
	return &server{family: family{p.Pid()}, readers: p.Addr, peers: p.Addr, stop: p.Stop, node: p}
}

func (s *server) reader(t testing.TB) *client {
	t.Helper()
	c, err := dial(t.Context(), s.readers)
	must(t, err)
	return c
}

// peer is a connection that may stream articles.
func (s *server) peer(t testing.TB) *client {
	t.Helper()
	var key keys.Public
	if s.node != nil {
		key = s.key(t)
	}
	c, err := s.dialAsPeer(t.Context(), key)
	must(t, err)
	return c
}

func (s *server) dialAsPeer(ctx context.Context, key keys.Public) (*client, error) {
	c, err := dial(ctx, s.peers)
	if err == nil && s.node != nil {
		err = c.ProveKey(feederKey(), key)
	}
	if err == nil {
		_, err = c.Ask("MODE STREAM", 203)
	}
	return c, err
}

// key is the one that a node shows when it challenges a peer.
func (s *server) key(t testing.TB) keys.Public {
	t.Helper()
	c := s.reader(t)
	defer c.Close()
	challenge, err := c.Ask("XUN-PEER "+feederKey().Public().String(), 383)
	must(t, err)
	text, _, _ := strings.Cut(challenge.Text, " ")
	key, err := keys.ParsePublic(text)
	must(t, err)
	return key
}

// frozen keeps a node from writing meanwhile.
func (s *server) frozen(t testing.TB, work func()) {
	must(t, unix.Kill(s.node.Pid(), unix.SIGSTOP))
	defer func() { must(t, unix.Kill(s.node.Pid(), unix.SIGCONT)) }()
	work()
}

// cpuToStop is what a clean stop costs, which is mostly the work that the server had put off.
func (s *server) cpuToStop() time.Duration {
	before := spent(unix.RUSAGE_CHILDREN) + s.cpu()
	s.stop()
	return spent(unix.RUSAGE_CHILDREN) - before
}
