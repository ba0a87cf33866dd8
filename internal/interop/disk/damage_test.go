//go:build slow

package disk_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
)

type harm struct{ at, length int }

// harms are the start, the end and some places between, of what a file has in use.
func harms(content []byte, random *rand.Rand) []harm {
	used := len(bytes.TrimRight(content, "\x00"))
	if used == 0 {
		return nil
	}
	all := []harm{{0, 8}, {0, 4096}, {max(0, used-8), 8}}
	for range min(6, used/4096) {
		all = append(all, harm{random.IntN(used), 8}, harm{random.IntN(used) &^ 4095, 4096})
	}
	return all
}

func TestDamageToAnyFile(t *testing.T) {
	articles := corpus(t, "alt.damage", 200, 1500)
	whole := start(t, "")
	postAll(t, dial(t, whole), articles)
	whole.Stop()
	key, random, tried := showKey(t, whole.Dir), rand.New(rand.NewPCG(1, 2)), 0
	err := fs.WalkDir(os.DirFS(whole.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(whole.Dir, name))
		for _, h := range harms(content, random) {
			damaged := bytes.Clone(content)
			for i := h.at; i < min(h.at+h.length, len(damaged)); i++ {
				damaged[i] ^= byte(1 + random.IntN(255))
			}
			tried++
			t.Run(fmt.Sprintf("%s at %d for %d", name, h.at, h.length), func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "data")
				if err := os.CopyFS(dir, os.DirFS(whole.Dir)); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(dir, name), damaged, 0o600); err != nil {
					t.Fatal(err)
				}
				servesTheRest(t, dir, key, articles)
			})
		}
		return err
	})
	if err != nil || tried < 30 {
		t.Fatalf("tried %d places: %v", tried, err)
	}
}

func servesTheRest(t *testing.T, dir, key string, articles []*article.Article) {
	const mostInOnePage = 4
	box := start(t, dir)
	c := dial(t, box)
	lost := lacking(t, c, articles)
	if len(lost) > mostInOnePage {
		t.Fatalf("%d articles are lost", len(lost))
	}
	postAll(t, c, lost) // so a peer could bring them back
	if still := lacking(t, c, articles); len(still) > 0 {
		t.Fatalf("%d articles cannot be had again", len(still))
	}
	if g, err := c.Group(articles[0].Group); err != nil || g.Count != int64(len(articles)) {
		t.Errorf("%+v, %v", g, err)
	}
	if got := showKey(t, dir); got != key {
		t.Errorf("the key was %s and is %s", key, got)
	}
}

// spoilIndex overwrites the middle of the index's largest file.
func spoilIndex(t *testing.T, dir string) {
	var path string
	var largest []byte
	names, _ := filepath.Glob(filepath.Join(dir, "store", "index.0*"))
	for _, name := range names {
		if content, _ := os.ReadFile(name); len(content) > len(largest) {
			path, largest = name, content
		}
	}
	copy(largest[len(largest)/2:], bytes.Repeat([]byte{0xa5}, 512))
	if err := os.WriteFile(path, largest, 0o600); err != nil {
		t.Fatalf("the index is %v: %v", names, err)
	}
}

func TestADamagedIndexCostsNoArticle(t *testing.T) {
	articles, box := corpus(t, "alt.index", 200, 100), start(t, "")
	postAll(t, dial(t, box), articles)
	box.Stop()
	spoilIndex(t, box.Dir)
	if lost := lacking(t, dial(t, rig.StartBox(t, box.Node)), articles); len(lost) > 0 {
		t.Errorf("%d articles are lost", len(lost))
	}
	if _, err := os.Stat(filepath.Join(box.Dir, "store", "index.damaged")); err != nil {
		t.Errorf("the index was not set aside: %v", err)
	}
}
