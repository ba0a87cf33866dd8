//go:build slow

package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/article"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

func smallDisk(t *testing.T) string {
	root := t.TempDir()
	if err := unix.Mount("tmpfs", root, "tmpfs", 0, "size=32m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Unmount(root, unix.MNT_DETACH) })
	return root
}

// fillUp takes every free block, as another program might.
func fillUp(t *testing.T, root string) (path string) {
	path = filepath.Join(root, "filler")
	if err := os.WriteFile(path, make([]byte, 33<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatal(err)
	}
	return path
}

// untilPutOff posts until the box asks to try later, and gives how many it took.
func untilPutOff(t *testing.T, c *onntp.Client, articles []*article.Article) int {
	t.Helper()
	for i, a := range articles {
		if err := c.Post(a.Raw); article.ReasonOf(err) == article.Later && strings.Contains(err.Error(), "disk is full") {
			return i
		} else if err != nil {
			t.Fatal(err)
		}
	}
	t.Fatal("the disk never filled")
	return 0
}

func TestFullDiskDefersAndRecovers(t *testing.T) {
	t.Parallel()
	root, articles := smallDisk(t), corpus(t, "alt.full", 600, 60000)
	box := start(t, filepath.Join(root, "data"))
	c := dial(t, box)
	postAll(t, c, articles[:20])
	filler := fillUp(t, root)
	taken := 20 + untilPutOff(t, c, articles[20:])
	next := articles[taken]

	for _, end := range []func(*rig.Process){(*rig.Process).Kill, (*rig.Process).Stop, nil} {
		for range 100 {
			if err := takeThis(c, next, 431); err != nil {
				t.Fatal(err)
			}
		}
		_, offerErr := c.Ask("IHAVE "+next.ID.String(), 335)
		sendErr := c.SendBlock(next.Raw)
		if _, err := c.Expect(436); errors.Join(offerErr, sendErr, err) != nil {
			t.Fatal(offerErr, sendErr, err)
		}
		if lost := lacking(t, c, articles[:taken]); len(lost) > 0 {
			t.Fatalf("%d articles cannot be read on a full disk", len(lost))
		}
		if lines := strings.Count(box.Output(), "\n"); lines > 30 {
			t.Fatalf("the log has grown to %d lines", lines)
		}
		if end != nil {
			end(box)
			box = rig.StartBox(t, box.Node)
			c = dial(t, box)
		}
	}

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "the box takes articles again", 2*time.Minute, func() bool { return c.Post(next.Raw) == nil })
}

func TestOperatorCanEmptyAFullDisk(t *testing.T) {
	t.Parallel()
	root, hog, wanted := smallDisk(t), corpus(t, "alt.hog", 600, 60000), corpus(t, "alt.wanted", 50, 60000)
	box := start(t, filepath.Join(root, "data"))
	c := dial(t, box)
	untilPutOff(t, c, hog)
	rig.Run(t, rig.Box(t, "run", "--data", box.Dir, "--drop-group", hog[0].Group))
	for _, a := range wanted {
		rig.Eventually(t, "the dropped group's room is used", 3*time.Minute, func() bool { return c.Post(a.Raw) == nil })
	}
	if lost := lacking(t, c, wanted); len(lost) > 0 {
		t.Fatalf("%d articles are lost", len(lost))
	}
}
