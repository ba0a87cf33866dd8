//go:build slow

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	innserver "unseenet-box/internal/interop/inn"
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
[%s]
groups = [%q]
direction = "import"
start = "all"
%s
`

// importRounds give a median, for a round's figure is a small difference of large times.
const importRounds = 3

// source is a real server of another network, with an empty group.
type source struct {
	network, group, settings string
	write                    func(lines []string)
}

func nostrSource(t testing.TB, r *relay.Relay, group string) source {
	r.Group(t, group)
	return source{"nostr", group, fmt.Sprintf("relay = %q\nprofile_relays = []", r.URL), func(lines []string) {
		// The reference asks only for what is newer than its last pass.
		events, now := make([]nostrevent.Event, len(lines)), time.Now().Add(time.Second)
		for i, line := range lines {
			events[i] = relay.Event(relay.Person(fmt.Sprint("person ", i%20)), group, nostrevent.KindChat, now.Add(time.Duration(i)*time.Second/20), line)
		}
		r.Write(t, events...)
	}}
}

func usenetSource(t testing.TB, s *innserver.Server, group string) source {
	s.NewGroup(t, group, "y")
	return source{"usenet", group, fmt.Sprintf("server = %q\nmax_per_run = 500", s.Addr), func(lines []string) {
		posts := make([]innserver.Post, len(lines))
		for i, line := range lines {
			posts[i] = innserver.Post{Groups: group, From: fmt.Sprintf("Person %d <person%[1]d@example.org>", i%20), Subject: fmt.Sprint("Thread ", i), Body: line}
		}
		s.Post(t, posts...)
	}}
}

// importing has each gateway bring the same backlogs from a real relay, and from INN, into a box of its own.
func (c comparison) importing(t testing.TB, results *table) {
	r, news := relay.Start(t, relay.SDK), innserver.Start(t, innserver.Options{})
	lines := prose(seeded("chat"))[:min(c.articles/25, 400)] // the reference reads one page of 500
	for round := range min(importRounds, 1+c.articles/1000) {
		for _, from := range []source{nostrSource(t, r, fmt.Sprint("talk", round)), usenetSource(t, news, fmt.Sprint("misc.talk", round))} {
			for name, took := range c.importOnce(t, from, lines) {
				column{results, name}.note(t, from.network+"-ms", milliseconds(took)/float64(len(lines)))
			}
		}
	}
}

// importOnce gives each gateway's CPU time, less the postage and what a pass costs with nothing to bring.
func (c comparison) importOnce(t testing.TB, from source, lines []string) map[string]time.Duration {
	var gateways []*gateway
	took := map[string]time.Duration{}
	for _, name := range c.servers {
		if name != inn {
			g := newGateway(t, name, from)
			g.do(t, "create-groups")
			g.do(t, "import-once") // the first does more than a later one
			took[name] = -g.do(t, "import-once")
			gateways = append(gateways, g)
		}
	}
	from.write(lines)
	for _, g := range gateways {
		took[g.name] += g.do(t, "import-once")
		took[g.name] -= g.postage(t, g.imported(t, lines))
		g.node.stop()
	}
	return took
}

// gateway is an operator's folder, and the node that it posts to.
type gateway struct {
	name, file, group string
	node              *server
}

func newGateway(t testing.TB, name string, from source) *gateway {
	dir, owner := t.TempDir(), articletest.Key("owner")
	g := &gateway{name: name, file: filepath.Join(dir, "gateway.toml"), group: manifest.GroupID(from.network+"."+from.group, owner.Public())}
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
	must(t, os.WriteFile(g.file, fmt.Appendf(nil, gatewaySettings, owner.Public(), contact.group, g.node.readers, from.network, from.group, from.settings), 0o600))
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

// imported fails unless the node has each line once, at the least postage, and nothing else.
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
			if a.Paid() != postage.Floor { // a first, cheaper stamp would not be taken off
				t.Fatalf("the %s's gateway paid %d bits", g.name, a.Paid())
			}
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
		// So few bits are sought on one thread. Whatever else this process does must not be taken off with them.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var before, after unix.Timespec
		must(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before))
		for _, a := range articles {
			_, err := postage.Solve(t.Context(), a.Canonical(), a.Paid())
			must(t, err)
		}
		must(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after))
		return time.Duration(after.Nano() - before.Nano())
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
