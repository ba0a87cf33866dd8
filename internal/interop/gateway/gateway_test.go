//go:build slow

package gateway_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

const groupPassphrase = "another passphrase"

// gateway is an operator's folder, which either program can be run in.
type gateway struct {
	s             *scene
	dir           string
	tap           *tap
	key, operator keys.Private
	// name is unique in the package, network is the scene's, and account is the gateway's there.
	name, network, account string
	// reference chooses unseenet-gateway over the box.
	reference bool
	// settings and section are the table [gateway] and the network's, with values in TOML, and more is the
	// rest of the file. They are written before each command.
	settings, section map[string]string
	more              string
	// ownGroups are put in section to create the scene's group, and not to join it.
	ownGroups map[string]string
	env       []string
}

// newGateway gives the one that has a rank among those of a scene, and asks to join its group.
func (s *scene) newGateway(rank int) *gateway {
	ranked := []keys.Private{articletest.Key("a gateway"), articletest.Key("another gateway")}
	slices.SortFunc(ranked, func(a, b keys.Private) int { return cmp.Compare(a.Public().Fingerprint(), b.Public().Fingerprint()) })
	name := fmt.Sprint("gateway ", rank)
	g := &gateway{
		s: s, dir: s.t.TempDir(), tap: startTap(s.t, s.node.Addr),
		key: ranked[rank], operator: articletest.Key("operator of " + name), name: fmt.Sprint(s.id, "-gateway-", rank),
	}
	s.openInbox(g.operator)
	g.writeKey("gateway", "seed", g.key.Seed(), rig.Passphrase)
	g.settings = map[string]string{
		"state": `"state.sqlite"`, "gateway_key": `"gateway.key"`, "group_key": `"group.key"`, "name": quote(name), "host": `"gateway.example"`,
		"operator": quote(g.operator.Public().String()), "contact": quote(inboxOf(g.operator)), "abuse": `"abuse@gateway.example"`, "directory": `""`,
		"pow_bits": "12", "export_min_pow": "6", "export_delay_max": "0", "export_per_hour": "100", "interval": "2",
	}
	s.far.enrol(g)
	g.hold(articletest.Key("owner at " + name))
	return g
}

func quote(text string) string { return fmt.Sprintf("%q", text) }

func (g *gateway) writeKey(label, field string, secret [32]byte, passphrase string) {
	rig.WriteGatewayKey(g.s.t, g.dir, label, field, secret, passphrase)
}

func (g *gateway) hold(groupKey keys.Private) {
	g.writeKey("group", "seed", groupKey.Seed(), groupPassphrase)
	g.settings["group_owner"] = quote(groupKey.Public().String())
}

// own makes the scene's group this gateway's to create.
func (g *gateway) own() *gateway {
	g.hold(g.s.owner)
	maps.Copy(g.section, g.ownGroups)
	return g
}

// founder has created the group, and serves it alone.
func (s *scene) founder(rank int) *gateway {
	g := s.newGateway(rank).own()
	g.do("create-groups")
	return g
}

// admitted is another gateway in the founder's group.
func (g *gateway) admitted(rank int) *gateway {
	other := g.s.newGateway(rank)
	g.do("admit", g.s.group, other.key.Public().String())
	other.do("create-groups")
	return other
}

func table(name string, values map[string]string) string {
	text := "[" + name + "]\n"
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text += key + " = " + values[key] + "\n"
	}
	return text
}

func (g *gateway) command(args ...string) *exec.Cmd {
	t, file := g.s.t, filepath.Join(g.dir, "gateway.toml")
	text := table("gateway", g.settings) + table("unseenet", map[string]string{"node": quote(g.tap.addr)}) + table(g.network, g.section) + g.more
	if old, _ := os.ReadFile(file); string(old) != text {
		must(t, os.WriteFile(file, []byte(text), 0o600))
	}
	cmd := rig.Box(t, append([]string{"gateway", "-c", file}, args...)...)
	if g.reference {
		cmd.Path = filepath.Join(os.Getenv(referenceVar), "unseenet-gateway")
		cmd.Args = append([]string{cmd.Path}, cmd.Args[2:]...)
	}
	cmd.Env = append(cmd.Env, "UNSEENET_GATEWAY_PASSPHRASE="+rig.Passphrase, "UNSEENET_GATEWAY_GROUP_PASSPHRASE="+groupPassphrase)
	cmd.Env = append(cmd.Env, g.env...)
	return cmd
}

// do runs a command that must succeed.
func (g *gateway) do(args ...string) string {
	g.s.t.Helper()
	return rig.Run(g.s.t, g.command(args...))
}

func (g *gateway) once() {
	g.s.t.Helper()
	g.do("import-once")
}

// fails runs a command that must exit with an error which has some words in it.
func (g *gateway) fails(words string, args ...string) {
	g.s.t.Helper()
	cmd := g.command(args...)
	if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() < 1 || !strings.Contains(string(said), words) {
		g.s.t.Fatalf("%s: %v, where it should fail with %q:\n%s", args, cmd.ProcessState, words, said)
	}
}

// process is a command that runs beside the test.
type process struct {
	g      *gateway
	cmd    *exec.Cmd
	output bytes.Buffer
	ended  chan struct{}
}

func (g *gateway) start(args ...string) *process {
	p := &process{g: g, cmd: g.command(args...), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	must(g.s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the outcome is in ProcessState
		close(p.ended)
	}()
	g.s.t.Cleanup(func() {
		if p.kill(); g.s.t.Failed() {
			g.s.t.Logf("output of %s:\n%s", p.cmd, &p.output)
		}
	})
	return p
}

// run returns once the box's gateway takes requests.
func (g *gateway) run() *process {
	p := g.start("run")
	g.s.eventually("the gateway listens", func() bool {
		_, err := os.Stat(filepath.Join(g.dir, "state.sqlite.socket"))
		return err == nil
	})
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

func (p *process) succeeds() {
	p.g.s.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.kill()
	}
	if !p.cmd.ProcessState.Success() {
		p.g.s.t.Fatalf("%s: %v", p.cmd, p.cmd.ProcessState)
	}
}

func (p *process) stop() {
	p.g.s.t.Helper()
	must(p.g.s.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.succeeds()
}

// status is what the operator is shown.
type status struct {
	Groups []struct {
		Place, Refusal string
		Failing        bool
		Imports        int `json:"waiting_imports"`
		Exports        int `json:"waiting_exports"`
	}
	Petitions   []struct{ ID, Account, State string } `json:"requests"`
	Invitations []struct{ ID, Source, State string }
}

func (g *gateway) status() (s status) {
	g.s.t.Helper()
	must(g.s.t, json.Unmarshal([]byte(g.do("status", "--json")), &s))
	return s
}

// awaitTrouble returns once a running gateway has failed at its first group.
func (g *gateway) awaitTrouble() {
	g.s.t.Helper()
	g.s.eventually("the gateway shows that it is held up", func() bool { return g.status().Groups[0].Failing })
}
