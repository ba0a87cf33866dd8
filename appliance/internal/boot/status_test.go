package boot

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"unseenet-box/appliance/internal/lan"
	"unseenet-box/hw"
)

var (
	online = scene{up: true, code: "1234-5678-9ABC", network: lan.Status{
		Name: "attic", Addresses: []netip.Prefix{netip.MustParsePrefix("192.168.1.5/24"), netip.MustParsePrefix("fe80::1/64")},
	}}
	unplugged  = scene{up: true, network: lan.Status{Trouble: lan.NoLink, Detail: "Plug in a cable."}}
	unanswered = scene{up: true, network: lan.Status{Trouble: lan.NoAddress, Detail: "No DHCP server answers."}}
	settling   = scene{up: true, network: lan.Status{Trouble: lan.NoLink, Settling: true}}
)

func TestTheFileAndTheLightSayWhichTroubleItIs(t *testing.T) {
	for _, c := range []struct {
		scene
		begins      string
		said, shown hw.Pattern
	}{
		{online, "State: running\r\n\r\nPage: https://attic.local/\r\nPage: https://192.168.1.5/\r\n\r\nClaim code: 1234-5678-9ABC\r\n", hw.Well, hw.Well},
		{online, "State: running", hw.Dark, hw.Starting},
		{unplugged, "State: no link\r\n\r\nPlug in a cable.\r\n ", hw.Unclaimed, hw.NoLink},
		{unplugged, "State: no link", hw.StickBusy, hw.StickBusy},
		{unanswered, "State: no address\r\n\r\nNo DHCP server answers.\r\n ", hw.NeedsAttention, hw.NoAddress},
		{scene{network: lan.Status{Trouble: lan.WiFiRefused}}, "State: Wi-Fi refused", hw.Dark, hw.NoLink},
		{scene{failure: "Why."}, "State: failed\r\n\r\nWhy.\r\n ", hw.Well, hw.NeedsAttention},
		{scene{failure: strings.Repeat("é", statusSize)}, "State: failed", hw.Dark, hw.NeedsAttention},
	} {
		if file := c.file(); !bytes.HasPrefix(file, []byte(c.begins)) || len(file) != statusSize || !utf8.Valid(file) {
			t.Errorf("%d octets: %.200q", len(file), file)
		}
		if shown := c.light(c.said); shown != c.shown {
			t.Errorf("%.20q: the light shows %d, not %d", c.begins, shown, c.shown)
		}
	}
}

func TestTheStatusFileIsWrittenRarely(t *testing.T) {
	for name, c := range map[string]struct {
		at          func(second int) scene
		least, most int
	}{
		"a start like the last": {func(s int) scene { return map[bool]scene{true: settling, false: online}[s < 20] }, 0, 0},
		"a cable pulled":        {func(int) scene { return unplugged }, 1, 1},
		"a flicker":             {func(s int) scene { return map[bool]scene{true: unplugged, false: online}[s%60 < 4] }, 0, 0},
		"a loose cable":         {func(s int) scene { return map[bool]scene{true: unplugged, false: online}[s%60 < 30] }, 8, 10},
	} {
		w, writes := newScribe(online.file()), 0
		for second := 0; second < 2*3600; second += 2 {
			if file := w.due(c.at(second), time.Unix(1e9+int64(second), 0)); file != nil {
				w.onCard = file
				writes++
			}
		}
		if writes < c.least || writes > c.most {
			t.Errorf("%s: %d writes in two hours", name, writes)
		}
	}
}

func TestFailedStartsRestEverLongerAndStopWriting(t *testing.T) {
	file, writes := online.file(), 0
	for _, want := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 24 * time.Hour, 24 * time.Hour, 24 * time.Hour} {
		r := restAfter(file)
		if r.length != want {
			t.Errorf("%v, not %v", r.length, want)
		}
		if next := (scene{failure: "Why.\n" + r.words}).file(); !bytes.Equal(next, file) {
			file = next
			writes++
		}
	}
	if writes != 4 {
		t.Errorf("%d writes", writes)
	}
}
