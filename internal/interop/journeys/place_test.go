//go:build slow

package journeys_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/chromium"
	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

// place is where a journey plays: a home with a box, and a browser.
type place struct {
	*emulated.Box
	*chromium.Tab
	world *world
	// cardSettings are what its owner writes on a new card.
	cardSettings string
}

// noButton spares a board the watching of its pin.
const noButton = emulated.LED + "no_button = true\n"

func (w *world) newPlace(t *testing.T, name string, subnet int, pins string) *place {
	p := &place{world: w, cardSettings: pins + fmt.Sprintf("[network]\ntime_servers = [%q]\n", w.host)}
	p.Box = emulated.New(t, name, p.cardSettings)
	p.Serve(t, subnet)
	return p
}

// step names what comes next, and when.
func step(t *testing.T, what string) {
	t.Helper()
	t.Log(time.Now().Format(time.TimeOnly), what)
}

// begin opens the browser, and turns the box on.
func (p *place) begin(t *testing.T) {
	p.Tab = chromium.Open(t, p.Owner.At(""), 2*qemu.Patience) // Argon2 alone takes minutes on a busy machine
	t.Cleanup(func() { p.CutPower() })
	p.start(t)
}

func (p *place) start(t *testing.T) {
	t.Helper()
	p.Leave()
	p.AwaitStart(t, func() {
		p.PowerOn()
		p.Favour(t)
	})
}

// setUpQuickly is for the journeys that do not begin with the setup.
func (p *place) setUpQuickly(t *testing.T) {
	t.Helper()
	p.Owner.Submit(t, "/claim", "code", p.ClaimCode(t))
	p.Owner.SetUp(t, "")
}

func (p *place) logIn() {
	p.Visit("/login")
	p.Fill("Password", rig.Password)
	p.Click("Log in")
}

// chooseSource is the one step that a box on the live network does without: it knows no node of this one.
func (p *place) chooseSource() {
	p.Visit("/settings/file")
	p.Fill("node.toml", p.Value("node.toml")+p.world.settings(""))
	p.Click("Save")
	if strings.Contains(p.Text(), "Nothing is saved yet") {
		p.Click("Yes, go ahead")
	}
}

// reloadUntil is for screens that do not follow the box by themselves.
func (p *place) reloadUntil(path, words string) {
	pace := time.NewTicker(2 * time.Second)
	defer pace.Stop()
	p.Until(path+" says "+words, func() bool {
		<-pace.C
		p.Visit(path)
		return strings.Contains(p.Text(), words)
	})
}

func (p *place) awaitWell() {
	p.Visit("/")
	p.See("All is well.")
}
