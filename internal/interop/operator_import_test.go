package interop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// numbered lists a group's articles, each after its number.
func numbered(t *testing.T, address, group string) (articles []string) {
	t.Helper()
	reader := readerOf(t, address)
	if _, err := reader.Group(group); err != nil {
		t.Fatal(err)
	}
	if err := reader.List("LISTGROUP", 211, 100, func(number string) error {
		articles = append(articles, number)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	for i, number := range articles {
		raw, err := reader.Article(number)
		if err != nil {
			t.Fatal(err)
		}
		articles[i] += " " + string(raw)
	}
	return articles
}

func TestImportTakesOverAReferenceNode(t *testing.T) {
	t.Parallel()
	old := rig.StartReference(t, rig.Node{Config: articletest.CheapNode})
	unseenet, group := referenceUser(t, old.Addr)
	unseenet("post", group, "--subject", "Before", "--body", "Posted to the old node")
	articles := numbered(t, old.Addr, group)
	boxRefuses(t, rig.Box(t, "import", "--from", old.Dir, "--data", t.TempDir()), "unseenet-node seems to be running")
	old.Kill()
	// A real Tor made this key, on a private network.
	rig.Run(t, rig.Reference(t, "python", "-c", `import os, sys
from unseenet.core.vault import seal, unseal
key = unseal(open(sys.argv[1], "rb").read(), "test")
open(sys.argv[2], "wb").write(seal(key, os.environ["UNSEENET_NODE_PASSPHRASE"], ops=1, mem=8 << 20))`,
		"../../appliance/internal/keyring/testdata/onion_key.vault", filepath.Join(old.Dir, "onion_key.vault")))
	const challenge = " list me, please \n"
	signature := rig.Run(t, rig.Reference(t, "unseenet-node", "--data", old.Dir, "--sign", challenge))
	before := folderDigest(t, old.Dir)

	dir, config := filepath.Join(t.TempDir(), "box"), scratchFile(t, old.Config)
	importing := func(from, to string, env ...string) *exec.Cmd {
		return boxWith(t, env, "import", "--from", from, "--data", to, "--config", config)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(old.Dir, link); err != nil {
		t.Fatal(err)
	}
	boxRefuses(t, rig.Box(t, "run", "--data", old.Dir), "unseenet-box import --from "+old.Dir)
	boxRefuses(t, rig.Box(t, "run", "--data", old.Dir, "--show-key"), "unseenet-box import")
	boxRefuses(t, importing(old.Dir, old.Dir), "a new folder beside it")
	boxRefuses(t, importing(old.Dir, filepath.Join(link, "new", "box")), "a new folder beside it")
	boxRefuses(t, importing(t.TempDir(), dir), "is no folder of unseenet-node")
	boxRefuses(t, importing(old.Dir, dir, noNodePassphrase+"wrong"), "give the old node's passphrase")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused import made a folder")
	}

	// This one fails after it has written the keys and begun the store.
	damaged := t.TempDir()
	if err := os.CopyFS(damaged, os.DirFS(old.Dir)); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(damaged, "articles.sqlite"), 5000); err != nil {
		t.Fatal(err)
	}
	boxRefuses(t, importing(damaged, dir), "the import did not finish")
	boxRefuses(t, rig.Box(t, "run", "--data", dir), "has not finished", "run unseenet-box import again")

	output, err := importing(old.Dir, dir).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	key := shownKey(t, dir)
	textHolds(t, old.Output(), "Node key: "+key)
	textHolds(t, string(output), key, "hskm232uz3pnnliwm3cnp5q2kkpecbcq3r5u23ge734psgtnrugu4nqd.onion", "2 of 2", "articles 2, groups 1", "is locked")
	boxRefuses(t, importing(old.Dir, dir), "already holds a box")
	if folderDigest(t, old.Dir) != before {
		t.Error("the old folder was changed")
	}
	if _, err := os.Stat(filepath.Join(dir, "tor")); err != nil {
		t.Error("the box does not know that its address has been in use:", err)
	}

	box := rig.StartBox(t, rig.Node{Dir: dir, Addr: old.Addr, Config: old.Config})
	if got := numbered(t, box.Addr, group); len(got) != 2 || !slices.Equal(got, articles) {
		t.Errorf("the box serves\n%s\nnot\n%s", strings.Join(got, "\n"), strings.Join(articles, "\n"))
	}
	if got := rig.Run(t, rig.Box(t, "run", "--data", dir, "--sign", challenge)); got != signature {
		t.Errorf("the box signs %s, and the reference %s", got, signature)
	}
	unseenet("post", group, "--subject", "After", "--body", "Posted to the box")
	textHolds(t, unseenet("--json", "read", group), "Posted to the old node", "Posted to the box")
}
