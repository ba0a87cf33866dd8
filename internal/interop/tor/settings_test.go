//go:build slow

package tor_test

import (
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

func TestOnlyItsOwnSettingsRestartTor(t *testing.T) {
	t.Parallel()
	n, page := network(t), rig.FreeAddr(t)
	w := n.Wrap(t, "")
	box := rig.StartBox(t, through(w, alone, "--http", page))
	owner := box.Claim(t)
	save := func(path string, form url.Values) {
		t.Helper()
		if answer, _ := rig.Send(t, owner, "http://"+page+path, form); !strings.Contains(answer, "Saved.") {
			t.Fatalf("%s answers:\n%s", path, answer)
		}
	}
	post, onion := plant(t, box, "alt.home", "Through every change"), tornet.OnionOf(t, box)
	first := w.Pid(t)

	step(t, "a peer is added, whose address the whole log then names")
	nowhere := strings.Repeat("a", 56) + ".onion"
	save("/settings/peers/new", url.Values{"peer-name": {nowhere}, "was-peer-name": {""}, "peer-address": {nowhere}, "was-peer-address": {""}})
	awaitOnion(t, n.Socks, onion, post)
	awaitWords(t, box, "peer="+nowhere)
	if w.Pid(t) != first || syscall.Kill(first, 0) != nil {
		t.Fatal("Tor did not go on")
	}

	step(t, "one of Tor's settings is changed")
	save("/settings/tor", url.Values{"tor-patience": {"600"}, "was-tor-patience": {"300"}})
	rig.Eventually(t, "the same address is published again", patience, func() bool { return strings.Count(box.Output(), reachable+onion) == 2 })
	if w.Pid(t) == first || syscall.Kill(first, 0) == nil {
		t.Error("the old Tor still runs")
	}
	visit(t, n, onion, post)

	log := rig.AwaitPage(t, owner, "http://"+page+"/settings/log.txt", "cannot reach the peer", patience)
	if !strings.Contains(log, "Tor") || regexp.MustCompile(`\.onion|[a-z2-7]{20}|127\.0`).MatchString(log) {
		t.Errorf("the shared log is\n%s", log)
	}
}
