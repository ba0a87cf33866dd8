//go:build slow

package tor_test

import (
	"net/textproto"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

func TestTheDockGivesEachIdentityItsOwnCircuit(t *testing.T) {
	t.Parallel()
	n, socks, port := network(t), rig.FreeAddr(t), rig.FreeAddr(t)
	defer n.Run(t, "dock", "SocksPort "+socks, "ControlPort "+port)()
	node := rig.StartReference(t, through(n.Wrap(t, ""), articletest.CheapNode))
	post, onion := plant(t, node, "alt.home", "Here"), tornet.OnionOf(t, node)
	awaitOnion(t, socks, onion, post)
	vault := filepath.Join(t.TempDir(), "vault")
	for _, name := range []string{"ada", "bob"} {
		rig.Run(t, rig.Reference(t, "unseenet", "--vault", vault, "id-new", name))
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
	dock := func(env string, args ...string) string {
		t.Helper()
		said := tornet.Persist(t, func() *exec.Cmd {
			ask("SETEVENTS STREAM") // which drops those of a try that failed
			cmd := rig.Box(t, append([]string{"dock", vault, "--node", onion}, args...)...)
			cmd.Env = append(cmd.Env, env)
			return cmd
		})
		if !strings.Contains(said, "ada") || !strings.Contains(said, "bob") {
			t.Fatal(said)
		}
		return said
	}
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
	box := rig.StartBox(t, through(n.Wrap(t, ""), alone))
	tornet.OnionOf(t, box)
	if said := dock("UNSEENET_TOR_SOCKS=", "--data", box.Dir); !strings.Contains(said, "the running box's Tor") {
		t.Error(said)
	}
	box.Stop()

	step(t, "through one of its own")
	w := n.Wrap(t, "")
	dock("UNSEENET_TOR_SOCKS=own", "--tor", string(w))
	w.AwaitEnd(t)
}
