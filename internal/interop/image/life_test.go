//go:build slow

package image_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

func TestABoxFromItsFirstStart(t *testing.T) {
	t.Parallel()
	timeServer := rig.LANHost(t)
	emulated.ServeTime(t, timeServer)
	b := newBox(t, "life", emulated.Pins+fmt.Sprintf("[network]\ntime_servers = [%q]\n", timeServer))
	photos := qemu.Stick{Format: "vfat", Table: "dos", Label: "PHOTOS", Files: folderOf(t, map[string]string{"DCIM/1.jpg": "a photo"})}.Make(t)
	photosBefore := emulated.Digest(t, photos)
	b.Machine.OneThread = false
	b.PowerOn(photos)
	b.SetLink(t, false)

	emulated.Step(t, "without a network the light and the card say why", b.tellsOfNoNetwork)
	emulated.Step(t, "a router gives it an address", func(t *testing.T) {
		b.SetLink(t, false)
		b.Serve(t, 20)
		b.SetLink(t, true)
		b.AwaitPage(t)
	})
	emulated.Step(t, "its name follows it to another subnet", b.movesHouse)
	emulated.Step(t, "the button claims it", b.isClaimedByButton)
	t.Run("only the page's ports are open", func(t *testing.T) {
		b.AwaitConsole(t, torRuns)
		if open := b.openPorts(); !slices.Equal(open, []int{80, 443}) {
			t.Errorf("the open ports are %v", open)
		}
	})
	emulated.Step(t, "photos that were in at the start are left alone", func(t *testing.T) {
		b.Owner.Await(t, "/sticks", "There is no vault on this stick")
		b.Pull(t, photos)
		b.Owner.Await(t, "/sticks", "Plug in your stick")
		if emulated.Digest(t, photos) != photosBefore {
			t.Error("the stick was written to")
		}
	})
	emulated.Step(t, "the watchdog ends a box whose card is stuck", b.isRescuedByWatchdog)
	emulated.Step(t, "a power cut during a feed loses nothing acknowledged", func(t *testing.T) {
		b.openNode(t)
		f := b.StartFeed(t, "alt.cut")
		f.AwaitMore(t, b.Box, 200)
		b.CutPower()
		b.AwaitStart(t, func() { b.PowerOn() })
		f.IsServed(t, b.Dial(t))
		b.Owner.LogIn(t)
	})
	emulated.Step(t, "the light asks for attention, since Tor finds no way out", func(t *testing.T) { b.AwaitLight(t, emulated.NeedsAttention) })
	emulated.Step(t, "the button held long makes it a new box", b.isResetByButton)
	emulated.Step(t, "it shuts down and leaves a sound card", func(t *testing.T) {
		b.Owner.Farewell(t, "/settings/shutdown")
		b.Await(t, "the box is off", b.Off)
		b.IsUnharmed(t)
		b.Card.OnData(t, "e2fsck", "-f", "-n")
	})
	t.Run("the data partition fills the card", b.hasGrown)
	t.Run("each process had its own user and limit", b.wasConfined)
}

func (b *box) tellsOfNoNetwork(t *testing.T) {
	b.AwaitLight(t, emulated.Starting)
	emulated.Says(t, b.AwaitStatus(t, "State: no link"), "cable")
	b.AwaitLight(t, emulated.NoLink)
	b.SetLink(t, true)
	emulated.Says(t, b.AwaitStatus(t, "State: no address"), "router")
	b.AwaitLight(t, emulated.NoAddress)
}

func (b *box) movesHouse(t *testing.T) {
	name := b.localName(t)
	b.ownSecret(t, "name", name)
	if regexp.MustCompile(`unseen|usenet|box`).MatchString(name) {
		t.Errorf("the name %s says what the box is", name)
	}
	answers := func() bool { return b.lookUp(t, name) == b.Lease }
	b.Await(t, "the name answers", answers)
	b.awaitAnother(t, `address=""`, func() { b.SetLink(t, false) })
	b.Serve(t, 21)
	b.SetLink(t, true)
	b.AwaitPage(t)
	b.Await(t, "the name answers with the new address", answers)
}

func (b *box) isClaimedByButton(t *testing.T) {
	b.AwaitLight(t, emulated.Unclaimed)
	b.ownSecret(t, "claim code", b.ClaimCode(t))
	emulated.Says(t, b.Owner.Submit(t, "/claim/wait"), "Now press the button")
	b.PressUntil(t, "the press is taken", func() bool { return strings.Contains(b.Owner.Page(t, "/claim/wait"), `action="/setup/password"`) })
	b.setUp(t)
	b.hasOwnSecrets(t)
	emulated.Says(t, emulated.NewVisitor(t, b.Box).Page(t, "/"), `action="/login"`)
}

func (b *box) isResetByButton(t *testing.T) {
	b.HoldButton(t)
	b.Await(t, "it can be claimed", func() bool { return b.Owner.Answers() && strings.Contains(b.Owner.Page(t, "/"), newBoxSays) })
	b.Owner.Submit(t, "/claim", "code", b.ClaimCode(t))
	b.awaitAnother(t, torRuns, func() { b.setUp(t) })
	b.hasOwnSecrets(t)
}

func (b *box) isRescuedByWatchdog(t *testing.T) {
	if b.Events("WATCHDOG") > 0 {
		t.Fatal("it has fired already")
	}
	b.AwaitStart(t, func() {
		b.LimitCard(t, 1)
		b.Await(t, "the watchdog fires", func() bool { return b.Events("WATCHDOG") > 0 })
		b.LimitCard(t, 0)
	})
	b.Owner.LogIn(t)
	b.Owner.Await(t, "/", "watchdog")
}

func (b *box) hasGrown(t *testing.T) {
	start, size := b.Card.Partition(t, emulated.DataPart)
	blocks, _ := strconv.ParseInt(rig.Find(t, `Block count: +(\d+)`, b.Card.OnData(t, "dumpe2fs", "-h")), 10, 64)
	if filled := blocks * 4096; emulated.CardSize-start-size > 8<<20 || size-filled > 8<<20 {
		t.Errorf("of %d octets to the card's end, the partition has %d and its file system %d", emulated.CardSize-start, size, filled)
	}
}

// wasConfined reads what init tells the console as it shuts down, and who owns the store.
func (b *box) wasConfined(t *testing.T) {
	t.Log(strings.Join(regexp.MustCompile(`(?m)^init: (process|least memory) .*`).FindAllString(b.Console(), -1), "\n"))
	users := map[string]string{}
	for _, name := range []string{"lan", "run", "node", "tor"} {
		user := rig.Find(t, `process name=`+name+` user=([1-9]\d*) peak_mb=[1-9]\d* limit_mb=[1-4]?\d\d killed=0`, b.Console())
		if other, shared := users[user]; shared {
			t.Errorf("%s and %s are both user %s", name, other, user)
		}
		users[user] = name
	}
	if owner := rig.Find(t, `User: +(\d+)`, b.Card.OnData(t, "debugfs", "-R", "stat /box/store")); users[owner] != "node" {
		t.Errorf("the store belongs to user %s, and the users are %v", owner, users)
	}
}
