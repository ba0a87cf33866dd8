//go:build slow

package lan

import (
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

type status struct {
	Trouble, Detail, Name, TimeDetail string
	Settling                          bool
	Addresses                         []netip.Prefix
	Timed                             time.Time
}

// box is the network's process on a machine.
type box struct {
	*machine
	*daemon
	t      *testing.T
	orders io.WriteCloser

	mu   sync.Mutex
	told []status
}

// startBox runs it as the firmware does, but for the right to set the clock. order has further members of the JSON object.
func startBox(m *machine, order string) *box {
	t := m.t
	t.Helper()
	// Its user can enter neither the tests' folder nor perhaps the checkout.
	m.run("install", "-d", "-o", "65534", "/run/lan", "/run/bin")
	for _, program := range []string{rig.PlainBinary(t), peer("wpa_supplicant")} {
		if inside := "/run/bin/" + filepath.Base(program); !exists(m.path(inside)) {
			m.write(inside, "")
			m.run("mount", "--bind", program, inside)
		}
	}
	const rights = "+net_admin,+net_raw,+net_bind_service"
	cmd := m.command("--reuid", "65534", "--regid", "65534", "--clear-groups", "--inh-caps", rights, "--ambient-caps", rights, "/run/bin/unseenet-box", "lan")
	orders, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	reports, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	b := &box{machine: m, daemon: m.start(cmd), t: t, orders: orders}
	fmt.Fprintf(orders, `{"Dir": "/run/lan", "Supplicant": ["/run/bin/wpa_supplicant", "-Dwired"]%s}`+"\n", strings.TrimSuffix(", "+order, ", "))
	go func() {
		for lines := json.NewDecoder(reports); ; {
			var s status
			if lines.Decode(&s) != nil {
				return
			}
			b.mu.Lock()
			b.told = append(b.told, s)
			b.mu.Unlock()
		}
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the box reported: %+v", b.history())
		}
	})
	return b
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// plugBox starts a box with a cable to the router.
func (r *router) plugBox(order string) (b *box, port string) {
	m := newMachine(r.t)
	port = r.plug(m, "eth0")
	return startBox(m, order), port
}

func (b *box) history() []status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.told)
}

// await waits until the latest status is as wanted.
func (b *box) await(what string, wanted func(status) bool) (s status) {
	b.t.Helper()
	rig.Eventually(b.t, what, limit, func() bool {
		told := b.history()
		if len(told) == 0 {
			return false
		}
		s = told[len(told)-1]
		return wanted(s)
	})
	return s
}

// at waits until the box is well, with a first address that begins so.
func (b *box) at(beginning string) string {
	b.t.Helper()
	return b.await("the box is at "+beginning, func(s status) bool {
		return s.Trouble == "" && strings.HasPrefix(s.Addresses[0].Addr().String(), beginning)
	}).Addresses[0].Addr().String()
}

func (b *box) troubled(trouble, detail string) status {
	b.t.Helper()
	return b.await(trouble+": "+detail, func(s status) bool { return s.Trouble == trouble && strings.Contains(s.Detail, detail) })
}

// names lists those that the box has had.
func (b *box) names() (names []string) {
	for _, s := range b.history() {
		names = append(names, s.Name)
	}
	return slices.Compact(names)
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
