//go:build slow

package disk_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// homeSays logs in afresh, and waits for words on the home page.
func homeSays(t *testing.T, address string, words ...string) {
	t.Helper()
	owner := rig.Visitor(t)
	rig.Send(t, owner, "http://"+address+"/login", url.Values{"password": {rig.Password}})
	for _, want := range words {
		rig.AwaitPage(t, owner, "http://"+address+"/", want, time.Minute)
	}
}

func TestThePageTellsWhatWasSetAside(t *testing.T) {
	page, articles := rig.FreeAddr(t), corpus(t, "alt.index", 200, 100)
	box := rig.StartBox(t, rig.Node{Config: config, Args: []string{"--http", page}})
	owner := box.Claim(t)
	postAll(t, dial(t, box), articles)
	if sound := rig.AwaitPage(t, owner, "http://"+page+"/", "All is well.", time.Minute); strings.Contains(sound, "damage") {
		t.Errorf("a sound store is told of damage:\n%s", sound)
	}
	box.Stop()
	key := showKey(t, box.Dir)
	spoilIndex(t, box.Dir)
	// It is still told after the next start, which finds nothing wrong.
	for range 2 {
		box = rig.StartBox(t, box.Node)
		homeSays(t, page, "It set the damaged index aside", "All is well.", "<dd>201</dd>", strings.TrimSpace(key))
		box.Stop()
	}
}

func TestThePageSaysThatTheDiskIsFull(t *testing.T) {
	t.Parallel()
	root, page, articles := smallDisk(t), rig.FreeAddr(t), corpus(t, "alt.full", 400, 20_000)
	box := rig.StartBox(t, rig.Node{Dir: filepath.Join(root, "box"), Config: config, Args: []string{"--http", page}})
	box.Claim(t)
	postAll(t, dial(t, box), articles[:10])
	filler := fillUp(t, root)
	untilPutOff(t, dial(t, box), articles[10:])
	for _, restart := range []bool{false, true} {
		if restart {
			box.Stop()
			box = rig.StartBox(t, box.Node)
		}
		homeSays(t, page, "<h1>The disk is full.</h1>", "Reading works", "Delete other files", `href="/settings/space"`)
		for command, words := range map[string]string{"status": "The disk is full.", "doctor": "It is full"} {
			rig.Eventually(t, command+" fails, and says "+words, time.Minute, func() bool {
				output, err := rig.Box(t, command, "--data", box.Dir).Output()
				return err != nil && strings.Contains(string(output), words)
			})
		}
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	homeSays(t, page, "All is well.")
}
