//go:build slow

// Package standin_test uses the gateway command as an operator of unseenet-gateway would.
package standin_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

const (
	referenceVar = "RIG_REFERENCE_GATEWAY"
	patience     = 2 * time.Minute
)

func TestMain(m *testing.M) {
	rig.Install("install-reference-gateway", referenceVar)
	relay.Install()
	rig.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// operator has a gateway's folder. Keys are named after the operator.
type operator struct {
	t               *testing.T
	name, dir, node string
}

func (o *operator) key(label string) keys.Private { return articletest.Key(o.name + " " + label) }
func (o *operator) path(name string) string       { return filepath.Join(o.dir, name) }

// newOperator's key files are cheap to open.
func newOperator(t *testing.T, name, node string) *operator {
	o := &operator{t: t, name: name, dir: t.TempDir(), node: node}
	for label, field := range map[string]string{"gateway": "seed", "group": "seed", "nostr": "secret"} {
		passphrase := map[bool]string{false: "for the gateway", true: "för the group"}[label == "group"]
		file, err := vault.Seal(rand.Reader, passphrase, vault.FastCost(), fmt.Appendf(nil, `{"v":1,"label":%q,%q:"%x"}`, label, field, o.key(label).Seed()))
		must(t, err)
		must(t, os.WriteFile(o.path(label+".key"), file, 0o600))
	}
	return o
}

func (o *operator) configure(gateway, nostr string) {
	own := o.key("own").Public()
	must(o.t, os.WriteFile(o.path("gateway.toml"), fmt.Appendf(nil, `[gateway]
state = "state.sqlite"
gateway_key = "gateway.key"
group_key = "group.key"
group_owner = %q
operator = %q
contact = "inbox@%s"
host = "gateway.example.org"
pow_bits = 12
export_min_pow = 6
interval = 1
directory = ""
%s
[unseenet]
node = %q
[nostr]
profile_relays = []
%s
`, o.key("group").Public(), own, own.Fingerprint(), gateway, o.node, nostr), 0o600))
}

func (o *operator) prepare(cmd *exec.Cmd, args []string) *exec.Cmd {
	cmd.Args = append(append(cmd.Args, "-c", o.path("gateway.toml")), args...)
	cmd.Env = append(cmd.Env, "UNSEENET_GATEWAY_PASSPHRASE=for the gateway", "UNSEENET_GATEWAY_GROUP_PASSPHRASE=för the group")
	return cmd
}

func (o *operator) command(args ...string) *exec.Cmd { return o.prepare(rig.Box(o.t, "gateway"), args) }

func (o *operator) box(args ...string) string {
	o.t.Helper()
	return rig.Run(o.t, o.command(args...))
}

func (o *operator) python(args ...string) *exec.Cmd {
	cmd := rig.Reference(o.t, "python", args...)
	cmd.Path = filepath.Join(os.Getenv(referenceVar), "python")
	cmd.Args[0] = cmd.Path
	return cmd
}

func (o *operator) reference(args ...string) string {
	o.t.Helper()
	return rig.Run(o.t, o.prepare(o.python(filepath.Join(os.Getenv(referenceVar), "unseenet-gateway")), args))
}

func (o *operator) fails(words string, args ...string) {
	o.t.Helper()
	if out, err := o.command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), words) {
		o.t.Errorf("%v: %v, and not %q in:\n%s", args, err, words, out)
	}
}

// run returns once the gateway takes requests.
func (o *operator) run() (pid int, stop func()) {
	cmd := o.command("run")
	var log strings.Builder
	cmd.Stderr = &log
	must(o.t, cmd.Start())
	stop = func() {
		if cmd.ProcessState != nil {
			return
		}
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil || o.t.Failed() {
			o.t.Errorf("run: %v\n%s", err, &log)
		}
	}
	o.t.Cleanup(stop)
	rig.Eventually(o.t, "the gateway's socket", patience, func() bool {
		_, err := os.Stat(o.path("state.sqlite.socket"))
		return err == nil
	})
	return cmd.Process.Pid, stop
}

type status struct {
	Groups []struct {
		Place, Refusal     string
		Owner              keys.Public
		Gateways, Banned   []keys.Public
		Imported, Exported int
		Cancelled          int
		Exports            int `json:"waiting_exports"`
	}
	Petitions []struct{ ID, State string } `json:"requests"`
}

func (o *operator) status() (s status) {
	o.t.Helper()
	must(o.t, json.Unmarshal([]byte(o.box("status", "--json")), &s))
	return s
}

func (o *operator) client() *onntp.Client {
	c, err := onntp.Dial(o.t.Context(), onntp.Direct, o.node, patience)
	must(o.t, err)
	o.t.Cleanup(c.Close)
	return c
}

// submit writes to the group as its readers do.
func (o *operator) submit(author keys.Private, group, text string) article.ID {
	submission, to := articletest.Post(o.t, author, group, time.Now(), text), o.key("gateway").Public()
	letter := inbox.Letter{Inbox: manifest.GroupID(manifest.InboxName, to), To: to, Form: inbox.OneEnvelope, Sender: &author, Inner: article.Message{
		Body: string(submission.Raw), Headers: []article.Header{
			{Name: "From", Value: "author"}, {Name: "Subject", Value: "Submission"}, {Name: "Content-Type", Value: "message/unseenet"},
		},
	}}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	must(o.t, err)
	must(o.t, o.client().Post(articletest.Sign(o.t, oneTime, draft).Raw))
	return submission.ID
}
