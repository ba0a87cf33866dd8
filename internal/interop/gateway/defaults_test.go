//go:build slow

package gateway_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
)

// The kernel tells, through strace, of every socket that the gateway reaches for. Looking a name up would be one.
func onlyNamedHostsAreContacted(s *scene) {
	g, lure := s.newGateway(0).own(), s.relay.Apart(s.t).URL
	picture := strings.Replace(lure, "ws:", "http:", 1) + "/picture.png"
	delete(g.section, "profile_relays")
	delete(g.settings, "directory")
	g.settings["pictures_max_size"] = "100000"
	s.relay.Write(s.t,
		relay.Event(relay.Person(s.id), "", nostrevent.KindProfile, time.Now(), `{"name":"A name","picture":"`+picture+`"}`),
		s.event(time.Now(), picture, nostrevent.Tag{"q", strings.Repeat("ab", 32), lure}, nostrevent.Tag{"imeta", "url " + picture, "m image/png"}),
	)
	trace := filepath.Join(s.t.TempDir(), "trace")
	observed := func(command string) {
		cmd := g.command(command)
		under := exec.Command("strace", append([]string{
			"--follow-forks", "--seccomp-bpf", "--output-append-mode", "--output", trace, "--signal=none", "--trace=connect,sendto,sendmsg,sendmmsg",
		}, cmd.Args...)...)
		under.Env = append(cmd.Env, "HTTP_PROXY="+picture, "ALL_PROXY="+picture)
		rig.Run(s.t, under)
	}
	observed("create-groups")
	s.submit("out")
	observed("import-once")
	s.holds([]string{picture}, []string{"out"})

	calls, err := os.ReadFile(trace)
	must(s.t, err)
	var reached []string
	for _, call := range regexp.MustCompile(`sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"`).FindAllStringSubmatch(string(calls), -1) {
		reached = append(reached, net.JoinHostPort(call[2], call[1]))
	}
	slices.Sort(reached)
	s.same("the trace", slices.Compact(reached), []string{g.tap.addr, strings.TrimPrefix(s.relay.URL, "ws://")})
}

// nearlyRipe gives the gateway one key for both of its own, which lacks the last 300 steps to level 0.
func (g *gateway) nearlyRipe() {
	var sample struct {
		Seed     vectors.Hex `json:"seed_hex"`
		Segments json.RawMessage
	}
	text, err := os.ReadFile("../../../gateway/internal/home/testdata/nearly-ripe.json")
	must(g.s.t, err)
	must(g.s.t, json.Unmarshal(text, &sample))
	g.key = keys.FromSeed([32]byte(sample.Seed))
	g.writeKey("gateway", "seed", g.key.Seed(), rig.Passphrase)
	g.hold(g.key)
	g.s.group = manifest.GroupID("nostr."+g.s.id, g.key.Public())
	chain := fmt.Appendf(nil, `{"v":1,"data":{"key":"%s","ripening":{"%[1]s":{"segments":%s,"published":0}}}}`, g.key.Public(), sample.Segments)
	for _, name := range []string{"gateway.key.state.json", "group.key.state.json"} {
		must(g.s.t, os.WriteFile(filepath.Join(g.dir, name), chain, 0o600))
	}
}

// The node wants a ripe key and its full postage, and the gateway is told of neither.
func defaultsWorkAgainstADefaultNode(s *scene) {
	g := s.newGateway(0).own()
	g.nearlyRipe()
	s.node.Stop()
	s.node = rig.StartBox(s.t, rig.Node{Addr: s.node.Addr})
	g.settings = map[string]string{"operator": g.settings["operator"], "contact": g.settings["contact"], "group_owner": g.settings["group_owner"]}
	g.section = map[string]string{"relay": g.section["relay"], "groups": g.section["groups"]}
	g.do("create-groups")
	s.say("in")
	g.once()
	s.holds([]string{"in"}, nil)
	if a := s.find("in"); a.Paid() != 24 || !a.Has(ripen.Header) {
		s.t.Errorf("the import is:\n%s", a.Raw)
	}
	if letters := s.articles(inboxOf(g.key)); len(letters) > 0 { // it fails where there is no inbox
		s.t.Errorf("the gateway's new inbox has %d posts", len(letters))
	}
}
