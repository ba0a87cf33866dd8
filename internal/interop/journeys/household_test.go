//go:build slow

package journeys_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

const backupPassphrase = "five words make it good"

// household follows docs/household.md.
type household struct {
	*place
	laptop       laptop
	group, onion string
}

const oldest, ours = "Older than the box", "Berries from our garden"

func newHousehold(t *testing.T, w *world) *household {
	return &household{place: w.newPlace(t, "household", 40, noButton), laptop: newLaptop(t)}
}

func (h *household) journey(t *testing.T) {
	bodies := []string{oldest}
	for i := range 40 {
		bodies = append(bodies, fmt.Sprint("Post number ", i))
	}
	h.group = h.world.found(t, "alt.gardens", bodies...)
	h.begin(t)

	step(t, "they claim the box in a browser, and set it up")
	h.claim(t)
	h.Fill("Password", rig.Password)
	h.Fill("Type it again", rig.Password)
	for range 4 {
		h.Click("Continue")
	}
	h.Click("Join")
	h.chooseSource()

	step(t, "it fills")
	h.awaitWell()
	h.reloadUntil("/read/g/"+h.group, "Post number 39")
	h.Leave()
	h.AwaitLight(t, emulated.Well)
	h.onion = h.address()

	step(t, "they post from the reference client, through the tunnel")
	h.addLaptop(t)
	h.laptopReads(t, oldest, "Post number 39")
	h.laptopPosts(t, ours)

	step(t, "they pull the plug")
	h.CutPower()
	h.start(t)
	h.laptopReads(t, oldest, ours)

	step(t, "they update")
	h.logIn()
	h.update(t)
	h.laptopReads(t, oldest, ours)

	step(t, "they make a backup")
	h.Visit("/settings")
	h.Click("Backup")
	h.Fill("The box's password", rig.Password)
	h.Fill("A passphrase for this backup", backupPassphrase)
	h.Fill("The passphrase again", backupPassphrase)
	_, backup := h.Download("Download a backup")

	step(t, "the card dies, and they restore the backup on another")
	h.CutPower()
	h.Card = emulated.NewCard(t, h.cardSettings)
	h.start(t)
	h.restore(t, backup)

	step(t, "all is as it was, for the laptop and for a visitor")
	h.awaitWell()
	h.Leave()
	h.laptopReads(t, oldest, "Post number 39", ours)
	h.laptopPosts(t, "The new card works")
	h.isVisited(t)
	h.IsUnharmed(t)
}

// claim leaves the browser at the first step of the setup.
func (h *household) claim(t *testing.T) {
	stick := qemu.Stick{Format: "vfat"}.Make(t)
	h.Visit("/")
	h.Click("I am at the box")
	h.See("plug in a stick")
	time.Sleep(5 * time.Second) // a stick that comes sooner after the start counts as one that was in
	h.Plug(t, stick)
	h.See("Step 1 of 5")
	h.Pull(t, stick)
}

func (h *household) address() string {
	h.Visit("/connect")
	h.Press("Show the onion address")
	return h.Find(`[a-z2-7]{56}\.onion`)
}

func (h *household) addLaptop(t *testing.T) {
	h.Visit("/settings")
	h.Click("Devices")
	h.Click("Turn the tunnel on")
	h.Fill("Name of the device", "The laptop")
	h.Click("Add device")
	node := h.Find(`10\.[\d.]+:119`)
	name, file := h.Download("Download")
	h.laptop.connect(t, name, file)
	h.laptop.unseenet(t, "id-new", "ada")
	h.laptop.unseenet(t, "node-add", node)
}

// laptopReads waits, since the box may still be fetching.
func (h *household) laptopReads(t *testing.T, words ...string) {
	t.Helper()
	h.Await(t, fmt.Sprintf("the laptop reads %q", words), func() bool {
		read := h.laptop.unseenet(t, "--json", "read", h.group)
		return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(read, w) })
	})
}

// laptopPosts wants the post at the world's node as soon as the box has acknowledged it.
func (h *household) laptopPosts(t *testing.T, body string) {
	t.Helper()
	h.laptop.unseenet(t, "post", h.group, "--subject", "Hello", "--body", body)
	if len(h.world.holds(t, h.group, body)) == 0 {
		t.Fatalf("the world lacks %q", body)
	}
}

func (h *household) update(t *testing.T) {
	stick := qemu.Stick{Format: "vfat"}.Make(t)
	qemu.FAT(stick).Put(t, "/", emulated.Bundle(nextVersion))
	h.Plug(t, stick)
	h.Visit("/settings")
	h.Click("Updates")
	h.See("This box runs version "+firstVersion+".", "Version "+nextVersion+" is on a stick.")
	h.Click("Install it now")
	h.See("Version " + nextVersion + " is ready to be tried.")
	h.Pull(t, stick)
	before := len(h.Starts())
	h.Press("Restart now to try it") // the page that follows may come too late
	h.Await(t, "the box restarts", func() bool { return len(h.Starts()) > before })
	h.Leave()
	h.AwaitPage(t)
	h.logIn()
	h.Visit("/settings/updates")
	h.See("This box runs version "+nextVersion+".", "Version "+nextVersion+" was installed, and works.")
}

func (h *household) restore(t *testing.T, backup []byte) {
	h.claim(t)
	h.Click("Restore a backup instead")
	h.Fill("The backup's passphrase", backupPassphrase)
	h.Upload("Backup file", backup)
	h.Click("Restore")
	h.See("Your box is back", h.onion)
	h.reloadUntil("/login", "Forgot the password?")
	h.logIn()
}

// isVisited has a friend's client read at the address that the first card had.
func (h *household) isVisited(t *testing.T) {
	friend := h.world.tor.Person(t, h.onion)
	emulated.Says(t, friend("--json", "read", h.group), oldest, ours)
}
