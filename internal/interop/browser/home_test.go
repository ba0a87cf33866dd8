//go:build slow

package browser_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/hw"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/onntp"
)

// homeSource is a node with 400 articles, behind a line that stalls halfway until it is released.
func homeSource(t *testing.T) (address string, release func()) {
	source, author := rig.StartBox(t, rig.Node{Config: articletest.CheapNode}), articletest.Key("author")
	client, err := onntp.Dial(t.Context(), onntp.Direct, source.Addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	next, size := articletest.Manifest(t, author, "alt.garden", time.Now(), ""), 0
	for i := range 400 {
		if err := client.Post(next.Raw); err != nil {
			t.Fatal(err)
		}
		next, size = articletest.Post(t, author, next.Group, time.Now(), fmt.Sprint("Post ", i)), size+len(next.Raw)
	}
	line, err := net.Listen("tcp", rig.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(func() { release(); line.Close() })
	go func() {
		for near, err := line.Accept(); err == nil; near, err = line.Accept() {
			far, err := net.Dial("tcp", source.Addr)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			go func() {
				_, _ = io.CopyN(near, far, int64(size/2))
				<-released
				_, _ = io.Copy(near, far)
				near.Close()
			}()
		}
	}()
	return line.Addr().String(), release
}

func (b *box) homeLight(want hw.Pattern) {
	b.t.Helper()
	rig.Eventually(b.t, fmt.Sprint("the light shows pattern ", want), patience, func() bool { return b.Board.Light() == want })
}

// homeNode is the process that has the box's store open.
func (b *box) homeNode() int {
	b.t.Helper()
	files, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, filepath.Join(b.Dir, "store")) {
			pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
			return pid
		}
	}
	b.t.Fatal("no process has the store open")
	return 0
}

func TestHomeFollowsTheFirstFillAndExplainsAKilledNode(t *testing.T) {
	t.Parallel()
	source, release := homeSource(t)
	b, p := claimedBox(t, boxOptions{Config: fmt.Sprintf("%s[network]\nsources = [%q]\n", articletest.CheapNode, source)})
	b.Board.Sense(hw.Reading{Celsius: 48})
	p.See("The box is fetching posts for the first time.", " of 400 posts, in 1 group so far")
	b.homeLight(hw.Starting)
	p.Until("the chart has the posts that were fetched", func() bool {
		figures := regexp.MustCompile(`(?s)([1-9]\d+) of 400 posts.*New posts\s+(\d+) in 24 hours`).FindStringSubmatch(p.Text())
		return figures != nil && figures[1] == figures[2]
	})
	p.check("home-filling")
	release()
	p.See("All is well.", "400 in 24 hours", "1 of 1", "Upkeep of the store")
	b.homeLight(hw.Well)
	p.check("home")

	// This comes first: after a few failed starts the page rightly says something graver.
	p.Must(syscall.Kill(b.homeNode(), syscall.SIGKILL))
	p.See("The node was started again after a stop", "400 in 24 hours")

	// With a file in its store's place, the node cannot come back.
	store, pid := filepath.Join(b.Dir, "store"), b.homeNode()
	exchange := func() {
		p.Must(unix.Renameat2(unix.AT_FDCWD, store+".away", unix.AT_FDCWD, store, unix.RENAME_EXCHANGE))
	}
	p.Must(os.WriteFile(store+".away", nil, 0o600))
	exchange()
	p.Must(syscall.Kill(pid, syscall.SIGKILL))
	p.See("The node, which keeps and serves the posts, has stopped.", "The box starts it again by itself.")
	b.homeLight(hw.NeedsAttention)
	p.check("home-down")
	p.Click("See the log")
	p.See("was killed")
	p.Click("Read")
	p.See("Reading is paused")
	p.check("reader-paused")
	exchange()
	p.See("alt.garden")
	p.Click("Home")
	p.See("400 in 24 hours")
}

func TestHomeAtRest(t *testing.T) {
	t.Parallel()
	b, p := claimedBox(t, boxOptions{})
	b.Board.Sense(hw.Reading{Celsius: 48})
	p.Press("More about this box")
	p.See("All is well.", "0 in 24 hours", "48 °C")
	year := time.Now().UTC().Format("2006") // first, since a page that is drawn later still has today in its table
	p.withoutScripts().Visit("/?span=month")
	p.See("The last month", "in 30 days")
	p.Press("The same as a table")
	p.Press("More about this box")
	p.See(year, "This box is unattended", "48 °C")
	p.check("home-details")

	b.Board.Sense(hw.Reading{UnderVoltage: true})
	p.Visit("/")
	p.See("The power supply is too weak.")
	b.homeLight(hw.NeedsAttention)
}

func TestHomeHasTheOwnerConfirmTheClock(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saved := machine.RecordFile{Path: filepath.Join(dir, "dates", "clock"), Format: clock.Format}
	if err := machine.MakeFolder(filepath.Dir(saved.Path)); err != nil {
		t.Fatal(err)
	}
	if err := saved.Save([]byte(time.Now().UTC().AddDate(0, -2, 0).Format(time.RFC3339))); err != nil {
		t.Fatal(err)
	}
	_, p := claimedBox(t, boxOptions{Dir: dir})
	p.withoutScripts().Visit("/")
	p.See("its clock", "new posts are turned away")
	p.check("home-clock")
	before := time.Now().UTC().Year()
	p.Click("Check the date")
	p.See("cannot be undone")
	p.Find(fmt.Sprint(before, "|", time.Now().UTC().Year()))
	p.check("home-confirm")
	p.Click("Yes, the date is right")
	p.See("The clock is confirmed.")
	p.See("All is well.")
}

func TestHomeSaysHowToConnect(t *testing.T) {
	t.Parallel()
	b, p := claimedBox(t, boxOptions{Tor: true})
	p.Click("Connect an app")
	p.See("unseenet node-add "+b.Node, "your household’s secret", "set use_metamail 0", "Set up the tunnel")
	if strings.Contains(p.Text(), ".onion") {
		t.Error("the onion address is shown unasked")
	}
	p.Press("Show the onion address")
	p.See(".onion, port 119")
	p.check("connect")

	// All of 127.0.0.0/8 is this machine's, and only a port that is open to the network answers beside 127.0.0.1.
	open := func() bool {
		conn, err := net.Dial("tcp", strings.Replace(b.Node, "127.0.0.1", "127.0.0.2", 1))
		return err == nil && conn.Close() == nil
	}
	for _, c := range []struct {
		button, says string
		open         bool
	}{{"Turn on for the home network", "can now connect", true}, {"Turn off", "can no longer connect", false}} {
		p.Click(c.button)
		if p.See(c.says); open() != c.open {
			t.Errorf("after %q, the port's being open is not %t", c.button, c.open)
		}
	}
}
