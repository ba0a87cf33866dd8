//go:build slow

package tor_test

import (
	"net/textproto"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestTheDockGivesEachIdentityItsOwnCircuit(t *testing.T) {
	t.Parallel()
	n, socks, port := network(t), rig.FreeAddr(t), rig.FreeAddr(t)
	defer n.start(t, "dock", "SocksPort "+socks, "ControlPort "+port)()
	node := rig.StartReference(t, through(n.wrap(t, ""), articletest.CheapNode))
	post, onion := plant(t, node, "alt.home", "Here"), onionOf(t, node)
	awaitOnion(t, socks, onion, post)
	vault := filepath.Join(t.TempDir(), "vault")
	for _, name := range []string{"ada", "bob"} {
		rig.Run(t, rig.Reference(t, "unseenet", "--vault", vault, "id-new", name))
	}
	dock := func(env string, args ...string) (said string) {
		t.Helper()
		cmd := rig.Box(t, append([]string{"dock", vault, "--node", onion}, args...)...)
		cmd.Env = append(cmd.Env, env)
		output, err := cmd.CombinedOutput()
		if said = string(output); err != nil || !strings.Contains(said, "ada") || !strings.Contains(said, "bob") {
			t.Fatalf("%v: %s", err, said)
		}
		return said
	}

	// Tor itself says which circuit each stream took.
	tor, err := textproto.Dial("tcp", port)
	must(t, err)
	defer tor.Close()
	ask := func(command string) (events string) {
		must(t, tor.PrintfLine("%s", command))
		for {
			line, err := tor.ReadLine()
			if must(t, err); !strings.HasPrefix(line, "650") {
				return events
			}
			events += line + "\n"
		}
	}
	ask("AUTHENTICATE")
	ask("SETEVENTS STREAM")
	dock("UNSEENET_TOR_SOCKS=" + socks)
	events, users := ask("SETEVENTS"), map[string]string{}
	identities := map[string]bool{}
	for _, stream := range regexp.MustCompile(`SUCCEEDED (\d+) `+onion+`:119 .*SOCKS_PASSWORD="(\w+)"`).FindAllStringSubmatch(events, -1) {
		circuit, identity := stream[1], stream[2]
		if other, used := users[circuit]; used && other != identity {
			t.Errorf("two identities shared circuit %s", circuit)
		}
		users[circuit], identities[identity] = identity, true
	}
	if len(identities) != 2 {
		t.Errorf("%d identities were kept apart, of 2:\n%s", len(identities), events)
	}

	step(t, "through a running box's Tor")
	box := rig.StartBox(t, through(n.wrap(t, ""), alone))
	onionOf(t, box)
	if said := dock("UNSEENET_TOR_SOCKS=", "--data", box.Dir); !strings.Contains(said, "the running box's Tor") {
		t.Error(said)
	}
	box.Stop()

	step(t, "through one of its own")
	w := n.wrap(t, "")
	dock("UNSEENET_TOR_SOCKS=own", "--tor", string(w))
	w.awaitEnd(t)
}
