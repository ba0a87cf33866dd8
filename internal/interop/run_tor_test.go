package interop_test

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// bait is a port that counts who calls.
func bait(t *testing.T) (address string, calls *atomic.Int32) {
	t.Helper()
	l, err := net.Listen("tcp", rig.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	calls = new(atomic.Int32)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	return l.Addr().String(), calls
}

func TestRunWithoutTorsProgramServesLocallyAndDialsNobody(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	group := plantGroup(t, box.Addr, "alt.home", "")
	box.Stop()
	source, calls := bait(t)
	page, node := rig.FreeAddr(t), box.Node
	node.Tor, node.Env, node.Args = true, []string{"PATH=/nowhere"}, []string{"--http", page}
	node.Config += fmt.Sprintf("[network]\nsources = [%q]\n", source)
	box = rig.StartBox(t, node)
	textHolds(t, claimPage(t, box, page).says("/", "is not installed.</h1>"), "apt install tor")
	logSays(t, box, "the program tor is missing", "serves this machine meanwhile")
	reader := readerOf(t, box.Addr)
	if _, err := reader.Group(group); err != nil {
		t.Error(err)
	}
	err := reader.Post(articletest.Post(t, articletest.Key("ada"), group, time.Now(), "No way out").Raw)
	if err == nil || !strings.Contains(err.Error(), "later") || !strings.Contains(err.Error(), "Tor") || calls.Load() > 0 {
		t.Errorf("%v, and %d calls", err, calls.Load())
	}
}

func TestRFC0064Section2_2APeerIsDialledOutsideTorOnlyIfTheOwnerSaysSo(t *testing.T) {
	t.Parallel()
	start := func(direct bool) (*rig.Process, *atomic.Int32) {
		peer, calls := bait(t)
		config := fmt.Sprintf("[node]\npull_interval = 1\n[network]\nsources = []\n[tor]\ndirect_peers = %v\n[[peer]]\nname = 'friend'\naddress = 'test:%s'\n", direct, peer)
		return rig.StartBox(t, rig.Node{Tor: true, Config: config}), calls
	}
	hidden, leaks := start(false)
	open, calls := start(true)
	rig.Eventually(t, "the peer is dialled", 2*time.Minute, func() bool { return calls.Load() > 0 })
	rig.Eventually(t, "the rig's stand-in for Tor ends", time.Minute, func() bool { return strings.Contains(hidden.Output(), "the tests start no Tor") })
	textHolds(t, open.Output(), "learns where this box is")
	textHolds(t, hidden.Output(), "set direct_peers = true")
	if leaks.Load() > 0 {
		t.Error("the peer was dialled outside Tor")
	}
}

func TestDockSaysWhyItHasNoTor(t *testing.T) {
	t.Parallel()
	s := dockScene{t, "onion:" + strings.Repeat("a", 56) + ".onion"}
	vault := s.dockSample(t.TempDir(), "minimal")
	for env, want := range map[string]string{
		"UNSEENET_TOR_SOCKS=own UNSEENET_TOR=/nowhere/tor": "the program tor is missing",
		"UNSEENET_TOR_SOCKS=tor.example:9050":              "UNSEENET_TOR_SOCKS must be a port",
		"UNSEENET_TOR_SOCKS=" + rig.FreeAddr(t):            "connection refused",
	} {
		s.dockFails(vault, boxWith(t, strings.Fields(env), "dock", vault, "--node", s.node, "--json"), want, `"code": "unreachable"`)
	}
}
