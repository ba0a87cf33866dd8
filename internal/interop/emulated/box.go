// Package emulated puts the real image on a card, and the card into a board in QEMU, in a home of its own.
// It sees no more than an owner does: the page, the network, the light, the serial console, and the card afterwards.
package emulated

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

// uBoot is Debian's for `virt`, which the image's builder unpacks beside the Pi's.
const uBoot = Debian + "/u-boot-qemu/usr/lib/u-boot/qemu_arm64/u-boot.bin"

// Box is a board with its card, in a home of its own.
type Box struct {
	*qemu.Guest
	*Home
	// story is the whole test, which outlasts the step that turns the power on.
	story   *testing.T
	Name    string
	Card    Card
	Machine qemu.Machine
	Owner   *Visitor
	// earlier is the console before the last power cut.
	earlier string
}

// New has no power yet. Like a Pi, it will wake in 1970.
func New(t *testing.T, name, settings string) *Box {
	t.Helper()
	b := &Box{story: t, Name: name, Home: newHome(t, name), Card: NewCard(t, settings)}
	b.Machine = qemu.Machine{OneThread: true, Tap: name, BIOS: uBoot, Args: []string{"-rtc", "base=1970-01-01T00:00:01"}}
	b.Owner = NewVisitor(t, b)
	return b
}

// PowerOn starts the board with the sticks in.
func (b *Box) PowerOn(sticks ...string) {
	if b.Guest != nil {
		b.earlier += b.Console()
	}
	m := b.Machine
	m.Card, m.Sticks = string(b.Card), sticks
	guest := qemu.Start(b.story, m)
	b.Guest = guest
	b.story.Cleanup(func() {
		if b.Guest == guest {
			must(b.story, os.WriteFile(Built(b.Name+".console"), []byte(b.Consoles()), 0o644))
		}
	})
}

// Consoles are those of all its starts.
func (b *Box) Consoles() string { return b.earlier + b.Console() }

// Starts are the kernel's arguments at each start so far, as U-Boot told them.
func (b *Box) Starts() (all []string) {
	for _, line := range regexp.MustCompile(`unseenet: trying ([^\n]*)\n`).FindAllStringSubmatch(b.Consoles(), -1) {
		all = append(all, strings.ReplaceAll(line[1], "unseenet.", ""))
	}
	return all
}

// AwaitStart does something that makes the box start, and waits for its page.
func (b *Box) AwaitStart(t *testing.T, cause func()) {
	t.Helper()
	before := 0
	if b.Guest != nil {
		before = len(b.Starts())
	}
	cause()
	b.Await(t, "U-Boot starts a slot", func() bool { return len(b.Starts()) > before })
	began := time.Now()
	b.AwaitPage(t)
	t.Logf("the page answers %.0f s after U-Boot chose a slot", time.Since(began).Seconds())
}

// AwaitPage asks on new connections until the page answers.
func (b *Box) AwaitPage(t *testing.T) {
	t.Helper()
	b.Await(t, "the page answers", func() bool { return b.Owner.Answers() })
}

// AwaitStatus waits for words in the status file, and gives all of it.
func (b *Box) AwaitStatus(t *testing.T, words string) (status string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the status file:\n%s", status)
		}
	}()
	written := -1
	b.Await(t, "the status file says "+words, func() bool {
		if now := strings.Count(b.Console(), "init: status file"); now != written {
			written = now
			status, _ = b.Card.Boot(t).Read(statusFile)
		}
		return strings.Contains(status, words)
	})
	return status
}

// ClaimCode reads the card.
func (b *Box) ClaimCode(t *testing.T) string {
	t.Helper()
	return rig.Find(t, `Claim code: (\S+)`, b.AwaitStatus(t, "Claim code: "))
}

// Onion asks the page.
func (b *Box) Onion(t *testing.T) string {
	t.Helper()
	return rig.Find(t, `([a-z2-7]{56}\.onion)`, b.Owner.Await(t, "/connect", ".onion"))
}

// IsUnharmed looks on the console for what must never happen.
func (b *Box) IsUnharmed(t *testing.T) {
	t.Helper()
	harm := regexp.MustCompile(`(?im)^.*(out of memory|oom-kill|killed=[1-9]|kernel panic|^panic:|fatal error:|EXT4-fs error).*$`)
	for _, line := range harm.FindAllString(b.Consoles(), 5) {
		t.Errorf("the console says: %s", line)
	}
}

// AddSettings has the owner add to the settings file.
func (b *Box) AddSettings(t *testing.T, text string) {
	t.Helper()
	version := rig.Find(t, `name="version" value="(.*?)"`, b.Owner.Page(t, "/settings/file"))
	page := b.Owner.Submit(t, "/settings/file", "text", b.Owner.Page(t, "/settings/node.toml")+text, "version", version)
	if strings.Contains(page, "Nothing is saved yet") {
		b.Owner.Submit(t, "/settings/confirm", "change", rig.Find(t, `name="change" value="(.*?)"`, page))
	}
}

// Step runs one part of a story, whose later parts build on it.
func Step(t *testing.T, name string, part func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, part) {
		t.FailNow()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
