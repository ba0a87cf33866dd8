//go:build slow

package image_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"unseenet-box/internal/interop/qemu"
	"unseenet-box/internal/interop/rig"
)

func TestABoxFromItsFirstStart(t *testing.T) {
	t.Parallel()
	timeServer := rig.LANHost(t)
	serveTime(t, timeServer)
	b := newBox(t, "life", pins+fmt.Sprintf("[network]\ntime_servers = [%q]\n", timeServer))
	photos := qemu.Stick{Format: "vfat", Table: "dos", Label: "PHOTOS", Files: folderOf(t, map[string]string{"DCIM/1.jpg": "a photo"})}.Make(t)
	photosBefore := digest(t, photos)
	b.powerOn(photos)
	b.SetLink(t, false)

	step(t, "without a network the light and the card say why", b.tellsOfNoNetwork)
	step(t, "a router gives it an address", func(t *testing.T) {
		b.SetLink(t, false)
		b.serve(t, 20)
		b.SetLink(t, true)
		b.awaitPage(t)
	})
	step(t, "its name follows it to another subnet", b.movesHouse)
	step(t, "the button claims it", b.isClaimedByButton)
	t.Run("only the page's ports are open", func(t *testing.T) {
		b.AwaitConsole(t, torRuns)
		if open := b.openPorts(); !slices.Equal(open, []int{80, 443}) {
			t.Errorf("the open ports are %v", open)
		}
	})
	step(t, "photos that were in at the start are left alone", func(t *testing.T) {
		b.owner.await(t, "/sticks", "There is no vault on this stick")
		b.Pull(t, photos)
		b.owner.await(t, "/sticks", "Plug in your stick")
		if digest(t, photos) != photosBefore {
			t.Error("the stick was written to")
		}
	})
	step(t, "the watchdog ends a box whose card is stuck", b.isRescuedByWatchdog)
	step(t, "a power cut during a feed loses nothing acknowledged", func(t *testing.T) {
		b.openNode(t)
		f := b.startFeed(t, "alt.cut")
		f.awaitMore(t, b, 200)
		b.CutPower()
		b.awaitStart(t, func() { b.powerOn() })
		<-f.ended
		f.isServed(t, b.dial(t))
		b.owner.logIn(t)
	})
	step(t, "a vault of the real cost is docked during a feed", func(t *testing.T) {
		stick := b.staleStick(t)
		b.AwaitConsole(t, torRuns)
		b.Favour(t)
		f := b.startFeed(t, "alt.dock")
		f.awaitMore(t, b, 100)
		b.docks(t, stick)
		f.awaitMore(t, b, 20)
		f.stop()
		t.Logf("%d articles came meanwhile", len(f.taken))
		b.wasSynced(t, stick)
	})
	step(t, "the light asks for attention, since Tor finds no way out", func(t *testing.T) { b.awaitLight(t, needsAttention) })
	step(t, "the button held long makes it a new box", b.isResetByButton)
	step(t, "it shuts down and leaves a sound card", func(t *testing.T) {
		b.owner.post(t, "/settings/shutdown")
		b.Await(t, "the box is off", b.Off)
		b.isUnharmed(t)
		b.card.onData(t, "e2fsck", "-f", "-n")
	})
	t.Run("the data partition fills the card", b.hasGrown)
	t.Run("each process had its own user and limit", b.wasConfined)
}

func (b *box) tellsOfNoNetwork(t *testing.T) {
	b.awaitLight(t, starting)
	says(t, b.awaitStatus(t, "State: no link"), "cable")
	b.awaitLight(t, noLink)
	b.SetLink(t, true)
	says(t, b.awaitStatus(t, "State: no address"), "router")
	b.awaitLight(t, noAddress)
}

func (b *box) movesHouse(t *testing.T) {
	name := b.localName(t)
	b.ownSecret(t, "name", name)
	if regexp.MustCompile(`unseen|usenet|box`).MatchString(name) {
		t.Errorf("the name %s says what the box is", name)
	}
	answers := func() bool { return b.lookUp(t, name) == b.lease }
	b.Await(t, "the name answers", answers)
	b.awaitAnother(t, `address=""`, func() { b.SetLink(t, false) })
	b.serve(t, 21)
	b.SetLink(t, true)
	b.awaitPage(t)
	b.Await(t, "the name answers with the new address", answers)
}

func (b *box) isClaimedByButton(t *testing.T) {
	b.awaitLight(t, unclaimed)
	b.ownSecret(t, "claim code", b.claimCode(t))
	says(t, b.owner.post(t, "/claim/wait"), "Now press the button")
	b.pressUntil(t, "the press is taken", func() bool { return strings.Contains(b.owner.get(t, "/claim/wait"), `action="/setup/password"`) })
	b.owner.setUp(t)
	b.hasOwnSecrets(t)
	says(t, newVisitor(t, b).get(t, "/"), `action="/login"`)
}

func (b *box) isResetByButton(t *testing.T) {
	b.holdButton(t)
	b.Await(t, "it can be claimed", func() bool { return b.owner.answers() && strings.Contains(b.owner.get(t, "/"), newBoxSays) })
	b.owner.post(t, "/claim", "code", b.claimCode(t))
	b.awaitAnother(t, torRuns, func() { b.owner.setUp(t) })
	b.hasOwnSecrets(t)
}

func (b *box) isRescuedByWatchdog(t *testing.T) {
	if b.Events("WATCHDOG") > 0 {
		t.Fatal("it has fired already")
	}
	b.awaitStart(t, func() {
		b.LimitCard(t, 1)
		b.Await(t, "the watchdog fires", func() bool { return b.Events("WATCHDOG") > 0 })
		b.LimitCard(t, 0)
	})
	b.owner.logIn(t)
	b.owner.await(t, "/", "watchdog")
}

func (b *box) hasGrown(t *testing.T) {
	start, size := b.card.partition(t, dataPart)
	blocks, _ := strconv.ParseInt(find(t, `Block count: +(\d+)`, b.card.onData(t, "dumpe2fs", "-h")), 10, 64)
	if filled := blocks * 4096; cardSize-start-size > 8<<20 || size-filled > 8<<20 {
		t.Errorf("of %d octets to the card's end, the partition has %d and its file system %d", cardSize-start, size, filled)
	}
}

// wasConfined reads what init tells the console as it shuts down, and who owns the store.
func (b *box) wasConfined(t *testing.T) {
	t.Log(strings.Join(regexp.MustCompile(`(?m)^init: (process|least memory) .*`).FindAllString(b.Console(), -1), "\n"))
	find(t, `process name=desk user=\S+ peak_mb=(2[5-9]|3[0-9])\d limit_mb=3\d\d killed=0`, b.Console())
	users := map[string]string{}
	for _, name := range []string{"lan", "run", "node", "tor"} {
		user := find(t, `process name=`+name+` user=([1-9]\d*) peak_mb=[1-9]\d* limit_mb=[1-4]?\d\d killed=0`, b.Console())
		if other, shared := users[user]; shared {
			t.Errorf("%s and %s are both user %s", name, other, user)
		}
		users[user] = name
	}
	if owner := find(t, `User: +(\d+)`, b.card.onData(t, "debugfs", "-R", "stat /box/store")); users[owner] != "node" {
		t.Errorf("the store belongs to user %s, and the users are %v", owner, users)
	}
}
