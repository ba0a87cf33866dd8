//go:build slow

package bench

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
)

// card is ext4 on a loop device of its own, whose counters see the journal's writes too.
type card struct{ image, root string }

// newCard lays a copy of dir over it until the step ends. It has room for that twice more.
func newCard(t testing.TB, dir string) card {
	image := filepath.Join(t.TempDir(), "card.img")
	// Or the kernel would write the tables in the background, and they would be counted.
	rig.Run(t, exec.Command("mkfs.ext4", "-qF", "-b4096", "-m0", "-E", "lazy_itable_init=0,lazy_journal_init=0",
		image, fmt.Sprint(2048+3*onDisk(t, dir)>>20, "M")))
	c := mount(t, image)
	rig.Run(t, exec.Command("cp", "-a", dir+"/.", c.root))
	rig.Run(t, exec.Command("mount", "--bind", c.root, dir))
	t.Cleanup(func() { rig.Run(t, exec.Command("umount", "--lazy", dir)) })
	c.sync(t)
	return c
}

func mount(t testing.TB, image string) card {
	if _, err := os.Stat("/dev/loop-control"); err != nil {
		t.Fatalf("a card needs root and loop devices (%v); leave it out with -rows", err)
	}
	c := card{image, t.TempDir()}
	rig.Run(t, exec.Command("mount", "-o", "loop,noatime", image, c.root))
	t.Cleanup(func() { rig.Run(t, exec.Command("umount", "--lazy", c.root)) })
	return c
}

// afterCut is the card as it would be found if the power went now: what only the kernel holds is not in the image.
func (c card) afterCut(t testing.TB) card {
	image := filepath.Join(t.TempDir(), "card.img")
	rig.Run(t, exec.Command("cp", "--sparse=always", c.image, image))
	// This drops the copy from the kernel's cache, where no start after a cut would find it.
	rig.Run(t, exec.Command("dd", "of="+image, "oflag=nocache", "conv=notrunc,fdatasync", "count=0", "status=none"))
	return mount(t, image)
}

func (c card) sync(t testing.TB) {
	root, err := os.Open(c.root)
	must(t, err)
	defer root.Close()
	must(t, unix.Syncfs(int(root.Fd())))
}

// writes are what the device was given.
type writes struct{ octets, flushes float64 }

func (c card) writes(t testing.TB) writes {
	c.sync(t)
	return writes{512 * c.count(t, sectorsWritten), c.count(t, flushesDone)}
}

// The device's counters, by Linux's Documentation/block/stat.rst.
const readsDone, sectorsWritten, flushesDone = 0, 6, 15

func (c card) count(t testing.TB, counter int) float64 {
	var root unix.Stat_t
	must(t, unix.Stat(c.root, &root))
	stat, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(root.Dev), unix.Minor(root.Dev)))
	must(t, err)
	n, err := strconv.ParseFloat(strings.Fields(string(stat))[counter], 64)
	must(t, err)
	return n
}

// writesOf counts up to the server's clean stop, and so the checkpoint that it puts off.
func (c card) writesOf(t testing.TB, s *server, work func()) writes {
	before := c.writes(t)
	work()
	s.stop()
	after := c.writes(t)
	return writes{after.octets - before.octets, after.flushes - before.flushes}
}

func onDisk(t testing.TB, dir string) (octets int64) {
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var file unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &file)
		}
		octets += 512 * file.Blocks
		return err
	}))
	return octets
}

// pace is a way for articles to arrive. Its load is one in share of the feed's.
type pace struct {
	name  string
	share int
}

func paces() []pace { return []pace{{"burst", 2}, {"trickle", 10}, {"sparse", 50}} }

func wornCount(articles int) (count int) {
	for _, p := range paces() {
		count += articles / p.share
	}
	return count
}

func (s *subject) wear(t testing.TB) {
	c, left := newCard(t, s.dir), s.worn()
	for _, p := range paces() {
		posts := left[:s.articles/p.share]
		left = left[len(posts):]
		server := s.start(t)
		server.readBack(t, s.fed()[:1])
		written := c.writesOf(t, server, func() {
			switch p.name {
			case "burst":
				server.feed(t, posts)
			case "trickle":
				server.drip(t, posts, func() {})
			case "sparse": // as the kernel would between rare arrivals
				server.drip(t, posts, func() { c.sync(t) })
			}
			server.readBack(t, posts)
		})
		s.note(t, p.name, written.octets/octets(posts))
		s.note(t, p.name+"-flushes", written.flushes/float64(len(posts)))
	}
}
