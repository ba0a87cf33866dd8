//go:build slow

package tor_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/onntp"
)

// Two boxes share a Tor that neither started. One logs in by its cookie, the other by its password.
func TestARunningTorIsUsed(t *testing.T) {
	t.Parallel()
	const password = `open "sesame" \ æ`
	n, port, socks := network(t), rig.FreeAddr(t), rig.FreeAddr(t)
	socket := filepath.Join(n.Dir, "control")
	hashed := rig.Find(t, `(?m)^(16:[0-9A-F]+)$`, rig.Run(t, exec.Command(tornet.Program("tor"), "--hash-password", password)))
	run := func() func() {
		return n.Run(t, "running", "SocksPort "+socks, "ControlPort "+port, "ControlSocket "+socket, "CookieAuthentication 1", "HashedControlPassword "+hashed)
	}
	first := rig.StartBox(t, rig.Node{Tor: true, Config: fmt.Sprintf("%s[tor]\ncontrol = %q\n", alone, socket)})
	awaitWords(t, first, "the running Tor cannot be used")
	stop := run()
	defer func() { stop() }()
	post, onion := plant(t, first, "alt.home", "Through the system's Tor"), tornet.OnionOf(t, first)
	awaitOnion(t, n.Socks, onion, post)

	reader := fmt.Sprintf("%s[network]\nsources = [%q]\n[tor]\n", articletest.CheapNode, onion)
	for _, tor := range []string{fmt.Sprintf("control = %s\npassword = '%s'", portOf(port), password), fmt.Sprintf("socks = %q", socks)} {
		box := rig.StartBox(t, rig.Node{Tor: true, Config: reader + tor, Args: []string{"--http", rig.FreeAddr(t)}})
		box.Claim(t)
		rig.Eventually(t, "the box fills itself", patience, func() bool { return serves(t.Context(), onntp.Direct, box.Addr, post) })
		if strings.HasPrefix(tor, "control") {
			awaitOnion(t, n.Socks, tornet.OnionOf(t, box), post)
		}
		box.Stop()
	}
	wrong := rig.StartBox(t, rig.Node{Tor: true, Config: fmt.Sprintf("%s[tor]\ncontrol = %q\npassword = 'guess'\n", alone, port)})
	awaitWords(t, wrong, "refused the password")
	wrong.Stop()

	step(t, "that Tor is restarted")
	stop()
	stop = run()
	rig.Eventually(t, "the box has its Tor again", patience, func() bool { return strings.Count(first.Output(), `msg="Tor is connected"`) >= 2 })
	visit(t, n, onion, post)
}

func TestABridgeIsTheOnlyWayIn(t *testing.T) {
	t.Parallel()
	n, door := network(t), rig.FreeAddr(t)
	defer n.Run(t, "bridge", append(n.Relay(t, "bridge"), "BridgeRelay 1", "PublishServerDescriptor 0", "ExtORPort auto",
		"ServerTransportPlugin obfs4 exec /usr/bin/obfs4proxy", "ServerTransportListenAddr obfs4 "+door)...)()
	n.AwaitBootstrap(t, "bridge")
	var sample string
	rig.Eventually(t, "the bridge has its key", patience, func() bool {
		sample = contentOf(filepath.Join(n.Dir, "bridge", "pt_state", "obfs4_bridgeline.txt"))
		return strings.Contains(sample, "iat-mode=")
	})
	key, fingerprint := rig.Find(t, `(cert=\S+)`, sample), rig.Find(t, `(\w{40})`, contentOf(filepath.Join(n.Dir, "bridge", "fingerprint")))
	bridged := func(at string) rig.Node {
		// As it is pasted from a mail that wrapped it.
		return through(n.Wrap(t, ""), fmt.Sprintf("%s[tor]\npatience = 120\nbridges = '''\n  obfs4 %s %s\n  %s iat-mode=0\n'''\n", alone, at, fingerprint, key), "-v")
	}
	gone := rig.FreeAddr(t)
	seen, node, stranded := newObserver(t), bridged(door), rig.StartBox(t, bridged(gone))
	node.Under = seen.command()
	box := rig.StartBox(t, node)
	awaitOnion(t, n.Socks, tornet.OnionOf(t, box), plant(t, box, "alt.home", "Over a bridge"))
	box.Stop()
	if places := strings.Join(seen.reached("obfs4proxy"), "\n"); !strings.Contains(places, "htons("+portOf(door)+")") {
		t.Errorf("the transport reached for %q, and not for the bridge", places)
	}
	// The tests' own ports, and so all relays, have five digits and begin with 2. The transport's is the kernel's choice.
	for _, place := range seen.reached("tor") {
		if strings.Contains(place, "htons(2") {
			t.Errorf("Tor went past the bridge, to %s", place)
		}
	}
	awaitWords(t, stranded, "none of the bridges answers")
	for _, secret := range []string{door, gone, fingerprint, key} {
		if log := box.Output() + stranded.Output(); strings.Contains(log, secret) {
			t.Errorf("%s is in the log:\n%s", secret, log)
		}
	}
}
