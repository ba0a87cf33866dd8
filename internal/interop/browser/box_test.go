//go:build slow

package browser_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"unseenet-box/appliance"
	"unseenet-box/hw/hwtest"
	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/synapse"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

func TestMain(m *testing.M) {
	relay.Install()
	synapse.Install()
	inn.Install()
	rig.Main(m)
}

// patience bounds every wait. No test takes it unless it fails. A node that keeps failing rests for up to a minute.
const patience = 3 * time.Minute

// boxOptions start a box. A box's own start the same one again.
type boxOptions struct {
	// Dir, Node and Page are the folder and the two addresses, and are chosen if empty.
	Dir, Node, Page string
	// Config is the text of a file for --config. Without it the box keeps its own settings.
	Config     string
	Passphrase string
	// Boot is the folder of the boot partition. With one, the box is on the image.
	Boot string
	// Tor leaves --no-tor out. The only Tor within reach refuses to start.
	Tor   bool
	Board *hwtest.Board
	// Prepare may change the box before it runs.
	Prepare func(*appliance.Box)
}

// box runs in this process, so that it can have a fake board. Its children are the built program.
type box struct {
	boxOptions
	t *testing.T
	// URL has no slash at its end.
	URL    string
	stop   func()
	output output
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// startBox returns once the page's port is open. The test's cleanup stops the box.
func startBox(t *testing.T, o boxOptions) *box {
	t.Helper()
	o.Dir = cmp.Or(o.Dir, filepath.Join(t.TempDir(), "box"))
	o.Node, o.Page = cmp.Or(o.Node, rig.FreeAddr(t)), cmp.Or(o.Page, rig.FreeAddr(t))
	o.Board = cmp.Or(o.Board, &hwtest.Board{})
	b := &box{boxOptions: o, t: t, URL: "http://" + o.Page}
	log, _ := appliance.NewLog(&b.output, false)
	whole := &appliance.Box{
		Data: o.Dir, Passphrase: o.Passphrase, Cost: vault.FastCost(), Board: o.Board.Hardware(o.Boot),
		Out: &b.output, Err: &b.output, Log: log, Now: time.Now, Random: rand.Reader, Dial: onntp.Direct,
	}
	if o.Config != "" {
		whole.Config = filepath.Join(t.TempDir(), "node.toml")
		if err := os.WriteFile(whole.Config, []byte(o.Config), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if o.Prepare != nil {
		o.Prepare(whole)
	}
	run := appliance.RunOptions{
		Listen: o.Node, HTTP: o.Page, NoTor: !o.Tor,
		Child: []string{rig.Binary(t), "node"}, Env: []string{"UNSEENET_INSECURE_FAST_KDF=1", "PATH=" + os.Getenv("PATH")},
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := whole.Run(ctx, run); err != nil && ctx.Err() == nil {
			t.Errorf("the box stopped: %v", err)
		}
	})
	b.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(func() {
		if b.stop(); t.Failed() {
			t.Logf("the box at %s said:\n%s", o.Page, &b.output)
		}
	})
	rig.Eventually(t, "the page's port is open", patience, func() bool {
		conn, err := net.Dial("tcp", o.Page)
		return err == nil && conn.Close() == nil
	})
	return b
}

// says waits until the box has printed a match, and gives the last.
func (b *box) says(pattern string) (match string) {
	b.t.Helper()
	rig.Eventually(b.t, "the box prints "+pattern, patience, func() bool {
		for _, match = range regexp.MustCompile(pattern).FindAllString(b.output.String(), -1) {
		}
		return match != ""
	})
	return match
}
