//go:build slow

package gateway_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nostrevent"
)

// The kernel tells, through strace, of every socket that the gateway reaches for. Looking a name up would be one.
func onlyNamedHostsAreContacted(s *scene) {
	g, lure := s.newGateway(0).own(), s.relay.Apart(s.t).URL
	picture := strings.Replace(lure, "ws:", "http:", 1) + "/picture.png"
	delete(g.nostr, "profile_relays")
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

// Nothing is cheap here: the key files, the ripening and the postage are a newcomer's.
func defaultsWorkAgainstADefaultNode(s *scene) {
	g := s.newGateway(0).own()
	s.node.Stop()
	s.node = rig.StartBox(s.t, rig.Node{Addr: s.node.Addr})
	for _, name := range []string{"gateway.key", "group.key", "nostr.key"} {
		must(s.t, os.Remove(filepath.Join(g.dir, name)))
	}
	g.settings = map[string]string{"operator": g.settings["operator"], "contact": g.settings["contact"]}
	g.nostr = map[string]string{"relay": g.nostr["relay"], "groups": g.nostr["groups"]}
	made := regexp.MustCompile(`ed25519:\w+`).FindAllString(g.do("keys"), 2)
	owner, err := keys.ParsePublic(made[0])
	must(s.t, err)
	g.settings["group_owner"], s.group = quote(made[0]), manifest.GroupID("nostr."+s.id, owner)
	account := regexp.MustCompile(`npub1\w+`).FindString(g.do("nostr-key"))
	g.do("create-groups")
	s.say("in")
	g.once()
	s.holds([]string{"in"}, nil)
	if a := s.find("in"); a.Author.String() != made[1] || a.Paid() != 24 {
		s.t.Errorf("the import is by %s, at %d bits", a.Author, a.Paid())
	}

	// The reference opens all three files. It gets a node whose postage it can pay quickly.
	s.node.Stop()
	s.node = rig.StartBox(s.t, rig.Node{Addr: s.node.Addr, Config: articletest.CheapNode})
	other := s.newGateway(1).own()
	other.dir, other.reference, other.settings["group_owner"] = g.dir, true, g.settings["group_owner"]
	other.do("create-groups")
	if m := s.manifest(); m.Moderators[0].String() != made[1] || !m.Fields.Get("gateway").Get("host").Is(account) {
		s.t.Errorf("with %s and %s the reference made %s", made, account, m.Fields.Canonical())
	}
}
