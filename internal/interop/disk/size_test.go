//go:build slow

package disk_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// history is a group's manifest, and then n posts of about size octets from the last 60 days, the oldest first.
func history(t *testing.T, n, size int) []*article.Article {
	author, now := articletest.Key("author"), time.Now()
	all := []*article.Article{articletest.Manifest(t, author, "alt.history", now, "")}
	for i := range n {
		date := now.Add(-60 * manifest.Day / time.Duration(n) * time.Duration(n-i))
		all = append(all, articletest.Post(t, author, all[0].Group, date, fmt.Sprint(i, strings.Repeat("a line of text\n", size/16))))
	}
	return all
}

func feed(t *testing.T, box *rig.Process, articles []*article.Article) {
	t.Helper()
	c := dial(t, box)
	for _, a := range articles {
		if err := takeThis(c, a, 239); err != nil {
			t.Fatal(err)
		}
	}
}

func policy(t *testing.T, c *onntp.Client, field string) canon.Value {
	t.Helper()
	var text string
	err := c.List("LIST UNSEENET-NODEINFO", 215, 100, func(line string) error { text += line; return nil })
	info, parseErr := canon.Parse([]byte(text))
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	return info.Get("policy").Get(field)
}

// watchSize measures a store's blocks every millisecond, and gives the most so far.
func watchSize(t *testing.T, dir string) *atomic.Int64 {
	var most atomic.Int64
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			// The newest first: then a segment that is copied meanwhile is not counted twice over.
			entries, _ := os.ReadDir(filepath.Join(dir, "store"))
			total := int64(0)
			for _, entry := range slices.Backward(entries) {
				if info, err := entry.Info(); err == nil {
					total += info.Sys().(*syscall.Stat_t).Blocks * 512
				}
			}
			most.Store(max(most.Load(), total))
		}
	})
	t.Cleanup(watching.Wait)
	return &most
}

// link passes connections on to a node, and counts its answers.
type link struct {
	addr                 string
	articles, newsListed atomic.Int64
}

func (l *link) Write(answers []byte) (int, error) {
	l.articles.Add(int64(strings.Count(string(answers), "Message-ID: ")))
	l.newsListed.Add(int64(strings.Count(string(answers), "230 list")))
	return len(answers), nil
}

func linkTo(t *testing.T, node *rig.Process) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	l := &link{addr: listener.Addr().String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", node.Addr); err == nil {
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				go func() { _, _ = io.Copy(io.MultiWriter(l, near), far); _ = near.Close() }()
			}
		}
	}()
	return l
}

// settles waits until several pulls in a row have fetched nothing.
func (l *link) settles(t *testing.T) {
	t.Helper()
	articles, since := int64(-1), int64(0)
	rig.Eventually(t, "pulls fetch nothing more", 5*time.Minute, func() bool {
		if now := l.articles.Load(); now != articles {
			articles, since = now, l.newsListed.Load()
		}
		return l.newsListed.Load() > since+10
	})
}

func peer(name, address, more string) string {
	return fmt.Sprintf("[[peer]]\nname = %q\naddress = %q\ngroups = \"nothing\"\n%s\n", name, address, more)
}

func TestFirstFillStaysUnderTheSize(t *testing.T) {
	t.Parallel()
	const size = 8_000_000
	all := history(t, 3000, 16000)
	shuffled := slices.Clone(all)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all)-1, func(i, j int) { shuffled[i+1], shuffled[j+1] = shuffled[j+1], shuffled[i+1] })
	source := start(t, "")
	feed(t, source, shuffled)

	dir, l := filepath.Join(t.TempDir(), "data"), linkTo(t, source)
	sized := func(size string) rig.Node {
		return rig.Node{Dir: dir, Config: config + "pull_interval = 1\n[card]\nsize = \"" + size + "\"\n" + peer("source", l.addr, "")}
	}
	most, box := watchSize(t, dir), rig.StartBox(t, sized("8 MB"))
	rig.Eventually(t, "the log says so", 5*time.Minute, func() bool { return strings.Contains(box.Output(), "retention is shortened") })
	l.settles(t)
	if fetched := l.articles.Load(); fetched > int64(len(all)) {
		t.Errorf("%d articles were fetched, of %d", fetched, len(all))
	}
	for range 2 {
		c := dial(t, box)
		days, _ := policy(t, c, "retention_days").Int64()
		if lost := lacking(t, c, all[len(all)-int(days)*50+1:]); days < 5 || days > 9 || len(lost) > 0 {
			t.Fatalf("the window is %d days, and lacks %d posts", days, len(lost))
		}
		if err := takeThis(c, all[1], 439); err != nil || len(lacking(t, c, all[:2000])) != 1999 {
			t.Fatal("old posts are still taken or served, or the manifest is not:", err)
		}
		box.Kill()
		box = rig.StartBox(t, box.Node)
		l.settles(t)
	}
	if t.Log("the most on the disk:", most.Load()); most.Load() > size || most.Load() < size*3/4 {
		t.Errorf("the store took %d octets", most.Load())
	}

	box.Stop()
	c := dial(t, rig.StartBox(t, sized("1 GB")))
	rig.Eventually(t, "all comes back", 5*time.Minute, func() bool { return len(lacking(t, c, all)) == 0 })
	if days, _ := policy(t, c, "retention_days").Int64(); days != 90 {
		t.Errorf("the window is %d days", days)
	}
}

func TestSmallDiskLooksAfterItself(t *testing.T) {
	all, box := history(t, 1500, 60000), start(t, filepath.Join(smallDisk(t), "data"))
	feed(t, box, all)
	c := dial(t, box)
	if days, _ := policy(t, c, "retention_days").Int64(); days < 13 || days > 20 || len(lacking(t, c, all[1200:])) > 0 {
		t.Errorf("the window is %d days, or the newest posts are missing", days)
	}
}

func TestRFC0012Section5_ArchiveServesReadersAndItsArchivePeer(t *testing.T) {
	t.Parallel()
	all := history(t, 60, 100)
	old, recent := all[1:55], all[57:]
	first := start(t, "")
	feed(t, first, all)
	first.Stop()

	const archive = config + "archive = true\nretention_days = 5\npull_interval = 1\n"
	second := rig.Node{Dir: filepath.Join(t.TempDir(), "data"), Addr: rig.FreeAddr(t)}
	keyOf := func(dir string) string {
		return fmt.Sprintf("key = %q\narchive = true", strings.TrimSpace(showKey(t, dir)))
	}
	first.Config, second.Config = archive+peer("second", second.Addr, keyOf(second.Dir)), archive+peer("first", first.Addr, keyOf(first.Dir))
	first = rig.StartBox(t, first.Node)
	c := dial(t, first)
	if lost := lacking(t, c, all); len(lost) > 0 || !policy(t, c, "archive").IsTrue() {
		t.Fatalf("it lacks %d articles, or does not say that it is an archive", len(lost))
	}
	c = dial(t, rig.StartBox(t, second))
	rig.Eventually(t, "the other archive has it all", 2*time.Minute, func() bool { return len(lacking(t, c, all)) == 0 })

	ordinary := dial(t, rig.StartReference(t, rig.Node{Config: config + "pull_interval = 1\n" + peer("first", first.Addr, "")}))
	rig.Eventually(t, "the reference has the window", 2*time.Minute, func() bool { return len(lacking(t, ordinary, recent)) == 0 })
	if lost := lacking(t, ordinary, old); len(lost) != len(old) {
		t.Errorf("an ordinary peer got %d archived posts", len(old)-len(lost))
	}

	first.Stop()
	rig.Run(t, rig.Box(t, "run", "--data", first.Dir, "--undrop-group", all[0].Group))
	first.Config = config + "retention_days = 5\n"
	first = rig.StartBox(t, first.Node)
	if lost := lacking(t, dial(t, first), all); len(lost) > 0 || !strings.Contains(first.Output(), "stays one") {
		t.Errorf("without its setting it lacks %d articles, or gives no warning", len(lost))
	}
}
