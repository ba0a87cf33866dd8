//go:build slow

package tor_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/onntp"
)

// card is ext4 on a loop device, mounted as a plain Linux machine would.
type card string

func newCard(t testing.TB) card {
	image, root := filepath.Join(t.TempDir(), "card.img"), t.TempDir()
	rig.Run(t, exec.Command("mkfs.ext4", "-qF", "-b4096", "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "1G"))
	// Without nodiratime, looking for changed files would itself write.
	rig.Run(t, exec.Command("mount", "-o", "loop,nodiratime", image, root))
	t.Cleanup(func() { rig.Run(t, exec.Command("umount", "--lazy", root)) })
	return card(root)
}

// written gives the bytes that the device has been sent, once the kernel holds none back.
func (c card) written(t testing.TB) int64 {
	rig.Run(t, exec.Command("sync", "--file-system", string(c)))
	var stat unix.Stat_t
	must(t, unix.Stat(string(c), &stat))
	counters, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	must(t, err)
	sectors, err := strconv.ParseInt(strings.Fields(string(counters))[6], 10, 64)
	must(t, err)
	return 512 * sectors
}

func (c card) changedSince(moment time.Time) (files []string) {
	_ = filepath.WalkDir(string(c), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.ModTime().After(moment) {
				files = append(files, fmt.Sprintf("%s (%d bytes)", strings.TrimPrefix(path, string(c)), info.Size()))
			}
		}
		return nil
	})
	return files
}

// BenchmarkIdleWrites counts what a whole box sends to its card while its source has nothing new.
// An iteration is a minute. -benchtime 60x takes in every hourly timer; to a shorter run the saving of the time is added.
func BenchmarkIdleWrites(b *testing.B) {
	n, c, page := network(b), newCard(b), rig.FreeAddr(b)
	source := rig.StartBox(b, through(n.Wrap(b, ""), alone))
	post, onion := plant(b, source, "alt.home", "All that there is"), tornet.OnionOf(b, source)
	awaitOnion(b, n.Socks, onion, post)

	// As on the public network, Tor learns how long its circuits take, and keeps that with its guards.
	home := through(n.Wrap(b, "", "--LearnCircuitBuildTimeout", "1"),
		fmt.Sprintf("%spull_interval = 120\n[network]\nsources = [%q]\n", articletest.CheapNode, onion), "--http", page)
	home.Dir = filepath.Join(string(c), "data")
	box := rig.StartBox(b, home)
	awaitPage := claim(b, box, page)
	rig.Eventually(b, "the box has the source's article", patience, func() bool { return serves(b.Context(), onntp.Direct, box.Addr, post) })
	awaitPage("All is well.")
	time.Sleep(time.Minute) // for what the start has left to write

	first, logged := c.written(b), len(box.Output())
	for last := first; b.Loop(); {
		began := time.Now()
		time.Sleep(time.Minute)
		if now := c.written(b); now > last {
			fmt.Println(began.Format(time.TimeOnly), now-last, "bytes:", c.changedSince(began))
			last = now
		}
	}
	end := c.written(b)
	perHour := float64(end-first) / b.Elapsed().Hours()
	if b.Elapsed() < time.Hour {
		rig.Run(b, rig.Box(b, "clock", "--confirm", "--data", box.Dir))
		saving := c.written(b) - end
		fmt.Println("the hourly saving of the time:", saving, "bytes")
		perHour += float64(saving)
	}
	b.ReportMetric(24*perHour/1e6, "MB/day")
	b.ReportMetric(float64(len(box.Output())-logged), "bytes-logged")
	awaitPage("All is well.")
}
