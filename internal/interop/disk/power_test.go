//go:build slow

package disk_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
)

// card is ext4 on a loop device. The store's own tests cut the power at every
// write of a simulated disk; these show that a real one agrees.
type card struct{ image, data string }

func newCard(t *testing.T) card {
	image := filepath.Join(t.TempDir(), "card.img")
	rig.Run(t, exec.Command("mkfs.ext4", "-qF", "-b4096", "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "256M"))
	return mount(t, image)
}

func mount(t *testing.T, image string) card {
	t.Helper()
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		t.Fatalf("this test needs root and loop devices: %v", err)
	}
	root := t.TempDir()
	// With so late a commit, only what the box has synced reaches the image.
	rig.Run(t, exec.Command("mount", "-o", "loop,noatime,commit=600", image, root))
	t.Cleanup(func() { rig.Run(t, exec.Command("umount", "--lazy", root)) })
	return card{image, filepath.Join(root, "data")}
}

// afterCut is the card as it would be found if the power went now.
func (c card) afterCut(t *testing.T) card {
	image := filepath.Join(t.TempDir(), "card.img")
	rig.Run(t, exec.Command("cp", "--sparse=always", c.image, image))
	return mount(t, image)
}

func TestCutLosesWhatWasNotSynced(t *testing.T) {
	c := newCard(t)
	if err := os.WriteFile(c.data, []byte("unsynced"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := os.ReadFile(c.afterCut(t).data); err == nil {
		t.Fatalf("%q survived, so the other tests prove nothing", data)
	}
}

func TestPowerCutAfterTheFirstStart(t *testing.T) {
	c := newCard(t)
	key := showKey(t, c.data)
	for range 2 { // once with keys alone, once with an empty store
		c = c.afterCut(t)
		start(t, c.data).Kill()
		if got := showKey(t, c.afterCut(t).data); got != key {
			t.Fatalf("the key was %s and is %s", key, got)
		}
	}
}

func TestPowerCutLosesNothingAcknowledged(t *testing.T) {
	c, articles := newCard(t), corpus(t, "alt.power", 1200, 1500)
	var acknowledged []*article.Article
	for round, cutAfter := range []int{1, 7, 60, 200, 400, 0} {
		box := start(t, c.data)
		if lost := lacking(t, dial(t, box), acknowledged); len(lost) > 0 {
			t.Fatalf("cut %d lost %d of %d acknowledged articles", round, len(lost), len(acknowledged))
		}
		if cutAfter == 0 {
			return
		}
		if round == 0 {
			postAll(t, dial(t, box), articles[:1])
			acknowledged, articles = articles[:1:1], articles[1:]
		}
		// Two post and two feed, and the cut comes while the others are in the middle of it.
		share := cutAfter/4 + 20
		acks := make(chan *article.Article, 4*share)
		var senders sync.WaitGroup
		for i, mine := range slices.Collect(slices.Chunk(articles[:4*share], share)) {
			client := dial(t, box)
			senders.Go(func() {
				for _, a := range mine {
					if i%2 == 0 && client.Post(a.Raw) != nil || i%2 == 1 && takeThis(client, a, 239) != nil {
						return
					}
					acks <- a
				}
			})
		}
		go func() { senders.Wait(); close(acks) }()
		count := 0
		for a := range acks {
			if acknowledged, count = append(acknowledged, a), count+1; count == cutAfter {
				box.Kill()
			}
		}
		if count < cutAfter {
			t.Fatalf("only %d of %d were taken", count, cutAfter)
		}
		c, articles = c.afterCut(t), articles[4*share:]
	}
}
