//go:build slow

package tor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/onntp"
)

func TestAStallIsNamedAndRetriesSlowDown(t *testing.T) {
	t.Parallel()
	// This network's authority is a closed port.
	closed := rig.FreeAddr(t)
	n := &tornet.Network{Authority: "authority orport=" + portOf(closed) + " no-v2 v3ident=" + strings.Repeat("F", 40) + " " + closed + " " + strings.Repeat("F", 40)}
	for cause, before := range map[string]string{"this network blocks Tor": "", "check the cable": "run='unshare --net'"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			page := rig.FreeAddr(t)
			box := rig.StartBox(t, through(n.Wrap(t, before), alone+"[tor]\npatience = 5\n", "--http", page))
			claim(t, box, page)(cause)
			awaitWords(t, box, "in=1s patience=10s")
			awaitWords(t, box, "in=2s patience=20s")
			if post := plant(t, box, "alt.home", "Meanwhile"); !serves(t.Context(), onntp.Direct, box.Addr, post) {
				t.Error("the box does not serve this machine")
			}
		})
	}
}

// Tor alone is given the wrong time, by libfaketime.
func TestAWrongClockIsNamedAndTorComesUpOnceItIsSet(t *testing.T) {
	t.Parallel()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	if len(libraries) == 0 {
		t.Fatal("libfaketime is not installed")
	}
	for name, offset := range map[string]string{"in 1970": "@1970-01-02 00:00:00", "ten years ahead": "+10y", "three days behind": "-3d"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := network(t).Wrap(t, "export LD_PRELOAD="+libraries[0]+" FAKETIME_TIMESTAMP_FILE=time FAKETIME_CACHE_DURATION=1 "+
				"FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_FORCE_MONOTONIC_FIX=0")
			must(t, os.WriteFile(w.Beside("time"), []byte(offset), 0o600))
			page := rig.FreeAddr(t)
			box := rig.StartBox(t, through(w, alone+"[tor]\npatience = 100\n", "--http", page))
			awaitPage := claim(t, box, page)
			awaitPage("the clock seems wrong")
			must(t, os.WriteFile(w.Beside("time"), []byte("+0"), 0o600))
			tornet.OnionOf(t, box)
			awaitPage("Tor is connected")
		})
	}
}

func TestTheConsensusVouchesForAClockThatJumped(t *testing.T) {
	t.Parallel()
	w := network(t).Wrap(t, "while [ ! -e go ]; do sleep 0.2; done")
	node := through(w, alone, "--http", rig.FreeAddr(t))
	node.Dir = t.TempDir()
	saved := machine.RecordFile{Path: filepath.Join(node.Dir, "dates", "clock"), Format: clock.Format}
	must(t, machine.MakeFolder(filepath.Dir(saved.Path)))
	must(t, saved.Save([]byte(time.Now().UTC().AddDate(0, -2, 0).Format(time.RFC3339))))
	rig.StartBox(t, node).Claim(t)
	believed := func() bool { return rig.Box(t, "clock", "--data", node.Dir).Run() == nil }
	if believed() {
		t.Fatal("a jump of two months is believed without a witness")
	}
	must(t, os.WriteFile(w.Beside("go"), nil, 0o600))
	rig.Eventually(t, "the clock is believed", patience, believed)
}

// No cache is known that freezes today's Tor, so the wrapper cuts Tor off while it finds a certain file there.
func TestAStaleCacheIsCleared(t *testing.T) {
	t.Parallel()
	w := network(t).Wrap(t, `cache=$(sed -n 's/^CacheDirectory "\(.*\)"$/\1/p' "$2"); echo "$cache" >cache
[ -e "$cache/stale" ] && set -- "$@" --Socks5Proxy `+rig.FreeAddr(t))
	box := rig.StartBox(t, through(w, alone))
	onion := tornet.OnionOf(t, box)
	box.Kill()
	w.AwaitEnd(t)
	guards := guardsOf(box.Dir)
	must(t, os.WriteFile(filepath.Join(strings.TrimSpace(contentOf(w.Beside("cache"))), "stale"), nil, 0o600))
	box.Config += "[tor]\npatience = 15\n"
	box = rig.StartBox(t, box.Node)
	awaitWords(t, box, "so that is cleared")
	if again := tornet.OnionOf(t, box); again != onion {
		t.Errorf("%s became %s", onion, again)
	}
	box.Stop()
	for _, guard := range guards {
		if now := strings.Join(guardsOf(box.Dir), "\n"); !strings.Contains(now, guard) {
			t.Errorf("%s is not among\n%s", guard, now)
		}
	}
}
