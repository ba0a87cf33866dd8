//go:build slow

package image_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/qemu"
)

// uBoot is Debian's for `virt`, which the image's builder unpacks beside the Pi's.
const uBoot = "../../../.cache/image/debian/u-boot-qemu/usr/lib/u-boot/qemu_arm64/u-boot.bin"

// noTimeServers leaves the clock as it woke.
const noTimeServers = "[network]\ntime_servers = [\"off\"]\n"

// What the console says once Tor has started, and the page while nobody owns the box.
const torRuns, newBoxSays = "Tor is connecting", "A new box belongs to whoever holds it"

// box is a board with its card, in a home of its own.
type box struct {
	*qemu.Guest
	*home
	// story is the whole test, which outlasts the step that turns the power on.
	story   *testing.T
	name    string
	card    card
	machine qemu.Machine
	owner   *visitor
	// earlier is the console before the last power cut.
	earlier string
}

// newBox has no power yet. Like a Pi, it will wake in 1970.
func newBox(t *testing.T, name, settings string) *box {
	t.Helper()
	b := &box{story: t, name: name, home: newHome(t, name), card: newCard(t, settings)}
	b.machine = qemu.Machine{Card: string(b.card), Tap: name, BIOS: uBoot, Args: []string{"-rtc", "base=1970-01-01T00:00:01"}}
	b.owner = newVisitor(t, b)
	return b
}

func (b *box) powerOn(sticks ...string) {
	if b.Guest != nil {
		b.earlier += b.Console()
	}
	m := b.machine
	m.Sticks = sticks
	guest := qemu.Start(b.story, m)
	b.Guest = guest
	b.story.Cleanup(func() {
		if b.Guest == guest {
			must(b.story, os.WriteFile(built(b.name+".console"), []byte(b.console()), 0o644))
		}
	})
}

// console is that of all its starts.
func (b *box) console() string { return b.earlier + b.Console() }

// starts are the kernel's arguments at each start so far, as U-Boot told them.
func (b *box) starts() (all []string) {
	for _, line := range regexp.MustCompile(`unseenet: trying ([^\n]*)\n`).FindAllStringSubmatch(b.console(), -1) {
		all = append(all, strings.ReplaceAll(line[1], "unseenet.", ""))
	}
	return all
}

// awaitStart does something that makes the box start, and waits for its page.
func (b *box) awaitStart(t *testing.T, cause func()) {
	t.Helper()
	before := 0
	if b.Guest != nil {
		before = len(b.starts())
	}
	cause()
	b.Await(t, "U-Boot starts a slot", func() bool { return len(b.starts()) > before })
	began := time.Now()
	b.awaitPage(t)
	t.Logf("the page answers %.0f s after U-Boot chose a slot", time.Since(began).Seconds())
}

func (b *box) awaitPage(t *testing.T) {
	t.Helper()
	b.Await(t, "the page answers", func() bool { return b.owner.answers() })
}

// awaitAnother does something, and waits until the console says the words once more.
func (b *box) awaitAnother(t *testing.T, words string, cause func()) {
	t.Helper()
	before := strings.Count(b.Console(), words)
	cause()
	b.Await(t, "the console says "+words, func() bool { return strings.Count(b.Console(), words) > before })
}

// awaitStatus waits for words in the status file, and gives all of it.
func (b *box) awaitStatus(t *testing.T, words string) (status string) {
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
			status, _ = b.card.boot(t).Read(statusFile)
		}
		return strings.Contains(status, words)
	})
	return status
}

// hasOwnSecrets is for a box that has been set up.
func (b *box) hasOwnSecrets(t *testing.T) {
	t.Helper()
	b.awaitPage(t) // on a new connection, which shows the certificate of now
	b.ownSecret(t, "certificate's key", fmt.Sprintf("%x", b.owner.certificate.RawSubjectPublicKeyInfo))
	b.ownSecret(t, "onion address", b.onion(t))
	b.ownSecret(t, "node key", find(t, `(ed25519:[^<]+)`, b.owner.await(t, "/", "ed25519:")))
}

func (b *box) localName(t *testing.T) string {
	t.Helper()
	return find(t, `https://([a-z0-9-]+\.local)`, b.awaitStatus(t, ".local"))
}

func (b *box) claimCode(t *testing.T) string {
	t.Helper()
	return find(t, `Claim code: (\S+)`, b.awaitStatus(t, "Claim code: "))
}

func (b *box) onion(t *testing.T) string {
	t.Helper()
	return find(t, `([a-z2-7]{56}\.onion)`, b.owner.await(t, "/connect", ".onion"))
}

// isUnharmed looks on the console for what must never happen.
func (b *box) isUnharmed(t *testing.T) {
	t.Helper()
	harm := regexp.MustCompile(`(?im)^.*(out of memory|oom-kill|killed=[1-9]|kernel panic|^panic:|fatal error:|EXT4-fs error).*$`)
	for _, line := range harm.FindAllString(b.console(), 5) {
		t.Errorf("the console says: %s", line)
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}
