//go:build slow

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/vault"
)

const referenceGatewayVar = "RIG_REFERENCE_GATEWAY"

const gatewaySettings = `[gateway]
state = "state.sqlite"
gateway_key = "gateway.key"
group_key = "group.key"
group_owner = %q
operator = %[1]q
contact = %q
name = "Measured"
host = "gateway.example"
abuse = "Write to the contact."
directory = ""
pow_bits = 12
[unseenet]
node = %q
[nostr]
relay = %q
groups = ["talk"]
direction = "import"
start = "all"
profile_relays = []
`

// importing has each gateway bring the same backlog from a real relay into a box of its own.
// What a pass costs with nothing to bring is taken off, and so is the postage.
func (c comparison) importing(t testing.TB, results *table) {
	r := relay.Start(t, relay.SDK)
	r.Group(t, "talk")
	var gateways []*gateway
	for _, name := range c.servers {
		if name != inn {
			g := newGateway(t, name, r.URL)
			g.do(t, "create-groups")
			g.emptyPass = g.do(t, "import-once")
			gateways = append(gateways, g)
		}
	}
	// The reference asks only for what is newer than its last pass, and for one page of 500.
	lines, now := prose(seeded("chat"))[:min(c.articles/25, 400)], time.Now().Add(time.Second)
	events := make([]nostrevent.Event, len(lines))
	for i, line := range lines {
		events[i] = relay.Event(relay.Person(fmt.Sprint("person ", i%20)), "talk", nostrevent.KindChat, now.Add(time.Duration(i)*time.Second/20), line)
	}
	r.Write(t, events...)
	for _, g := range gateways {
		took := g.do(t, "import-once") - g.emptyPass
		took -= g.postage(t, g.imported(t, lines))
		column{results, g.name}.note(t, "import-ms", milliseconds(took)/float64(len(lines)))
	}
}

// gateway is an operator's folder, and the node that it posts to.
type gateway struct {
	name, file, group string
	node              *server
	emptyPass         time.Duration
}

func newGateway(t testing.TB, name, relayURL string) *gateway {
	dir, owner := t.TempDir(), articletest.Key("owner")
	g := &gateway{name: name, file: filepath.Join(dir, "gateway.toml"), group: manifest.GroupID("nostr.talk", owner.Public())}
	g.node = startNode(t, box, dir, nodeOptions{})
	contact := founding(owner, manifest.InboxName, manifest.Inbox, time.Now())
	g.node.feed(t, []post{contact})
	writeKey := func(label, field string, secret [32]byte) {
		sealed, err := vault.Seal(rand.Reader, label+rig.Passphrase, vault.FastCost(), fmt.Appendf(nil, `{"v":1,"label":%q,%q:"%x"}`, label, field, secret[:]))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, label+".key"), sealed, 0o600))
	}
	writeKey("gateway", "seed", articletest.Key("gateway").Seed())
	writeKey("group", "seed", owner.Seed())
	must(t, os.WriteFile(g.file, fmt.Appendf(nil, gatewaySettings, owner.Public(), contact.group, g.node.readers, relayURL), 0o600))
	return g
}

// do runs a command, and gives its CPU time.
func (g *gateway) do(t testing.TB, command string) time.Duration {
	cmd := rig.Box(t, "gateway", "-c", g.file, command)
	if g.name == reference {
		cmd.Path = filepath.Join(os.Getenv(referenceGatewayVar), "unseenet-gateway")
		cmd.Args = append([]string{cmd.Path}, cmd.Args[2:]...)
	} else {
		cmd.Path = installedBox(t)
	}
	cmd.Env = append(cmd.Env, "UNSEENET_GATEWAY_PASSPHRASE=gateway"+rig.Passphrase, "UNSEENET_GATEWAY_GROUP_PASSPHRASE=group"+rig.Passphrase)
	rig.Run(t, cmd)
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// imported fails unless the node has each line once, and nothing else.
func (g *gateway) imported(t testing.TB, lines []string) (all []*article.Article) {
	c := g.node.reader(t)
	defer c.Close()
	numbers, err := c.Group(g.group)
	must(t, err)
	var got []string
	for n := numbers.Low; n <= numbers.High; n++ {
		raw, err := c.Article(fmt.Sprint(n))
		must(t, err)
		a, err := article.Read(raw)
		if must(t, err); len(a.Control()) == 0 {
			line, _, _ := strings.Cut(a.Body, "\r\n")
			all, got = append(all, a), append(got, line)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(lines))) {
		t.Fatalf("the %s's gateway made %d articles that are not the %d messages", g.name, len(got), len(lines))
	}
	return all
}

const solveAgain = `import sys, time
from unseenet.core import pow
work = [(bytes.fromhex(canonical), int(bits)) for canonical, bits in map(str.split, sys.stdin)]
began = time.process_time()
for canonical, bits in work:
    pow.solve(canonical, bits)
print(time.process_time() - began)`

// postage has the gateway's own solver find the same stamps again. No node takes an article without one.
func (g *gateway) postage(t testing.TB, articles []*article.Article) time.Duration {
	if g.name == box {
		before := spent(unix.RUSAGE_SELF)
		for _, a := range articles {
			_, err := postage.Solve(t.Context(), a.Canonical(), a.Paid())
			must(t, err)
		}
		return spent(unix.RUSAGE_SELF) - before
	}
	var work strings.Builder
	for _, a := range articles {
		fmt.Fprintf(&work, "%x %d\n", a.Canonical(), a.Paid())
	}
	cmd := exec.Command(filepath.Join(os.Getenv(referenceGatewayVar), "python"), "-c", solveAgain)
	cmd.Stdin = strings.NewReader(work.String())
	seconds, err := strconv.ParseFloat(strings.TrimSpace(rig.Run(t, cmd)), 64)
	must(t, err)
	return time.Duration(seconds * float64(time.Second))
}
