package boot

import (
	"errors"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"time"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
	"unseenet-box/updates"
)

// Nothing here calls Main or touches the machine. The image's tests do that, in an emulator.

func TestOnlyTheImagesCommandLineStartsTheFirmware(t *testing.T) {
	for line, want := range map[string]start{
		"console=ttyS1 unseenet.slot=2\n": {2, false}, "unseenet.trial=1 unseenet.slot=3": {3, true},
		"": {}, "root=/dev/sda1 quiet": {}, "unseenet.slot=4": {}, "xunseenet.slot=2 unseenet.slot=22": {},
	} {
		if got, ours := parseStart(line); got != want || ours != (want != start{}) {
			t.Errorf("%q: %+v, %v", line, got, ours)
		}
	}
}

func TestOnlyInitsDeadChildrenAreReaped(t *testing.T) {
	for stat, want := range map[string]bool{"41 (tor) Z 1 41": true, "41 (tor) Z 17 41": false, "41 (tor) t 1 41": false, "41 (a) Z 1 ) S 1 41": false, "": false} {
		if pid, is := zombie(stat); is != want || is && pid != 41 {
			t.Errorf("%q: %d, %v", stat, pid, is)
		}
	}
}

func TestAChildsEndIsExplained(t *testing.T) {
	for _, c := range []struct {
		log    string
		status syscall.WaitStatus
		want   string
	}{
		{"level=INFO\nunseenet-box: the keys are lost\nlevel=INFO", 1 << 8, "the keys are lost"},
		{"panic: somebody's post", 2 << 8, "it crashed"},
		{"unseenet-box: a warning", syscall.WaitStatus(syscall.SIGKILL), "it was killed, perhaps for lack of memory"},
		{"unseenet-box: a warning", 0, "it ended with status 0"},
	} {
		var last lastWords
		eachLine(strings.NewReader(c.log), func(line []byte) { last.hear(string(line)) })
		if got := last.explain(c.status); got != c.want {
			t.Errorf("%q: %s", c.log, got)
		}
	}
}

func TestAPanicBecomesAFailure(t *testing.T) {
	b := newBox(start{})
	<-b.spawn(func() { panic("a bug") })
	if e := <-b.ended; e.err == nil || !strings.Contains(e.err.Error(), "a bug") {
		t.Error(e.err)
	}
}

func TestInitResetsOnlyABoxThatCannotDoSoItself(t *testing.T) {
	for name, c := range map[string]struct {
		deaths, listeners int
		report            updates.Health
		press             hw.Press
		reset             bool
	}{
		"failing":                {2, 0, updates.Health{}, hw.LongPress, true},
		"a forgotten passphrase": {0, 0, updates.Health{Locked: true, AwaitsOwner: true}, hw.LongPress, true},
		"a short press":          {2, 0, updates.Health{}, hw.ShortPress, false},
		"starting":               {1, 0, updates.Health{Starting: true}, hw.LongPress, false},
		"listening":              {2, 1, updates.Health{}, hw.LongPress, false},
	} {
		b, reset := newBox(start{}), false
		b.endRun = func(why error) { reset = errors.Is(why, errReset) }
		b.vigil.began, b.vigil.deaths, b.listeners = time.Unix(1, 0), c.deaths, c.listeners
		b.vigil.hear(c.report, time.Unix(2, 0))
		if b.pressed(c.press); reset != c.reset {
			t.Errorf("%s: reset is %v", name, reset)
		}
	}
}

func TestAnOwnersCodeIsNeverShown(t *testing.T) {
	b := newBox(start{})
	b.memory, _ = memory{Code: "1234-5678-9ABC"}.take(sheetOf(filled))
	if file := string(b.scene().file()); strings.Contains(file, "Claim code") {
		t.Error(strings.TrimSpace(file))
	}
}

func TestSlotsThatCannotBeOpenedEndOnlyATrial(t *testing.T) {
	for _, trial := range []bool{false, true} {
		b := newBox(start{2, trial})
		b.card = "null/none" // which cannot exist
		if err := b.openSlots(); (err != nil) != trial || (len(b.notes) == 0) != trial {
			t.Errorf("trial %v: %v, %q", trial, err, b.notes)
		}
	}
}

func TestTheSlotsHearOfTheNetwork(t *testing.T) {
	at := func(address string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(address)} }
	for _, c := range []struct {
		network lan.Status
		offline bool
	}{
		{lan.Status{}, true},
		{lan.Status{Trouble: lan.NoAddress, Addresses: at("169.254.1.2/16")}, true},
		{lan.Status{Addresses: at("192.168.1.2/24")}, false},
	} {
		b := newBox(start{})
		if b.network = c.network; b.health().Offline != c.offline {
			t.Errorf("%+v: offline is %v", c.network, !c.offline)
		}
	}
}
