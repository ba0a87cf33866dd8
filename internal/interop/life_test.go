package interop_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

const torStandIn = "the tests start no Tor"

func hiddenFields(page string) url.Values {
	form := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		form.Set(field[1], field[2])
	}
	return form
}

// holdPage uses the link of a new box, and takes no step of the setup.
func holdPage(t *testing.T, box *rig.Process, address string) ownersPage {
	t.Helper()
	var key []string
	rig.Eventually(t, "the box prints its link", time.Minute, func() bool {
		key = regexp.MustCompile(`key=(\w+)\n`).FindStringSubmatch(box.Output())
		return key != nil
	})
	page := ownersPage{t, "http://" + address, rig.Visitor(t)}
	rig.Send(t, page.owner, page.base+"/claim", url.Values{"key": {key[1]}})
	return page
}

// submit sends the form at path, and gives the answer without following it.
func (p ownersPage) submit(path string, fields url.Values) (status int, page string) {
	p.t.Helper()
	form := hiddenFields(p.says(path, "<form"))
	for name, values := range fields {
		form[name] = values
	}
	once := *p.owner
	once.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return gateAsk(p.t, &once, "POST", p.base+path, form.Encode())
}

func greeted(address string) (bool, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	greeting, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.HasPrefix(greeting, "20"), nil
}

func TestTheNodesPortRefusesNobodyWhileSettingsChange(t *testing.T) {
	t.Parallel()
	box, page, _ := startWithPage(t)
	done := make(chan struct{})
	var knocking sync.WaitGroup
	defer knocking.Wait()
	defer close(done)
	knocking.Go(func() {
		for {
			if _, err := greeted(box.Addr); err != nil {
				t.Error(err)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	})
	for i := range 3 {
		name := fmt.Sprint("attic", i)
		if status, said := page.submit("/settings/file", url.Values{"text": {articletest.CheapNode + "name = '" + name + "'\n"}}); status != http.StatusSeeOther {
			t.Fatal(said)
		}
		page.says("/", name)
	}
}

func TestChangesRestartsAndAStopAtOnceEndWell(t *testing.T) {
	t.Parallel()
	box, page, _ := startWithPage(t)
	group := plantGroup(t, box.Addr, "alt.garden", "")
	var pressing sync.WaitGroup
	for _, press := range []string{"/connect/lan lan=on", "/connect/lan lan=off", "/settings/restart ", "/settings/devices/home-only "} {
		path, form, _ := strings.Cut(press, " ")
		pressing.Go(func() {
			for { // until the page is gone
				response, err := page.owner.Post(page.base+path, "application/x-www-form-urlencoded", strings.NewReader(form))
				if err != nil {
					return
				}
				response.Body.Close()
				time.Sleep(150 * time.Millisecond)
			}
		})
	}
	rig.Eventually(t, "the box has had several lives", time.Minute, func() bool {
		_, log := gateAsk(t, page.owner, "GET", page.base+"/settings/log.txt", "")
		return strings.Count(log, "the box has started") >= 3
	})
	box.Stop()
	pressing.Wait()
	if _, err := readerOf(t, rig.StartBox(t, box.Node).Addr).Group(group); err != nil {
		t.Error(err)
	}
}

func TestANodeThatHangsStopsNeitherARestartNorAReset(t *testing.T) {
	t.Parallel()
	box, page, _ := startWithPage(t)
	key := shownKey(t, box.Dir)
	for _, step := range [][2]string{{"/settings/restart", "All is well."}, {"/settings/reset", "Welcome to your box"}} {
		child := childrenOf(box.Pid())[0]
		_ = syscall.Kill(child, syscall.SIGSTOP)
		if status, said := page.submit(step[0], url.Values{"password": {rig.Password}}); status != http.StatusSeeOther {
			t.Fatal(said)
		}
		_ = syscall.Kill(child, syscall.SIGKILL) // as the box would, after half a minute
		rig.Eventually(t, "the child is gone", time.Minute, func() bool { return syscall.Kill(child, 0) != nil })
		page.says("/", step[1])
	}
	if shownKey(t, box.Dir) == key {
		t.Error("the box was not reset")
	}
}

func TestNothingIsDialledAndNoTorStartsBeforeTheBoxJoins(t *testing.T) {
	t.Parallel()
	peered := func(peer string) string {
		return fmt.Sprintf("[node]\npull_interval = 1\n[network]\nsources = []\n[tor]\ndirect_peers = true\n[[peer]]\nname = 'friend'\naddress = 'test:%s'\n", peer)
	}
	address := rig.FreeAddr(t)
	peer, calls := bait(t)
	box := rig.StartBox(t, rig.Node{Tor: true, Config: peered(peer), Args: []string{"--http", address}})
	// A bare node that starts later shows when the box would have dialled.
	other, othersCalls := bait(t)
	bare := rig.StartBox(t, rig.Node{Tor: true, Config: peered(other)})
	rig.Eventually(t, "the bare node dials", 2*time.Minute, func() bool { return othersCalls.Load() > 0 && strings.Contains(bare.Output(), torStandIn) })
	if _, err := os.Stat(filepath.Join(box.Dir, "tor")); err == nil || calls.Load() > 0 || strings.Contains(box.Output(), torStandIn) {
		t.Fatalf("%d calls, or Tor was started", calls.Load())
	}
	box.Claim(t)
	rig.Eventually(t, "the box dials", 2*time.Minute, func() bool { return calls.Load() > 0 && strings.Contains(box.Output(), torStandIn) })
}

func TestTheSwitchOpensTheNodeToTheHomeAlone(t *testing.T) {
	t.Parallel()
	box, page, _ := startWithPage(t)
	_, port, _ := net.SplitHostPort(box.Addr)
	// The second address of loopback is reached only by a port that is open on all. The rig's LAN has a public one.
	beside, public := "127.0.0.2:"+port, rig.LANHost(t)+":"+port
	flip := func(to, says string, shared bool) {
		t.Helper()
		_, said := gateAsk(t, page.owner, "POST", page.base+"/connect/lan", "lan="+to)
		textHolds(t, said, says)
		for address, want := range map[string]bool{box.Addr: true, beside: shared, public: false} {
			if got, err := greeted(address); got != want {
				t.Errorf("%s, after %q: %v, %v", address, says, got, err)
			}
		}
	}
	other, err := net.Listen("tcp", "127.0.0.3:"+port)
	if err != nil {
		t.Fatal(err)
	}
	flip("on", "another program", false)
	other.Close()
	rig.AwaitClosed(t, other.Addr().String()) // a process that another test is starting may have a copy
	flip("on", "can now connect", true)
	page.submit("/settings/restart", nil)
	rig.Eventually(t, "the switch outlasts a restart", time.Minute, func() bool {
		ok, _ := greeted(beside)
		return ok && strings.Count(box.Output(), "ONNTP listening") == 2
	})
	flip("off", "no longer connect", false)
}

func TestABoxWhoseSettingsAreLostWaitsForItsOwner(t *testing.T) {
	t.Parallel()
	for how, files := range map[string][]string{"damaged": {"records/settings", "records/settings.copy"}, "gone, and had bridges": {"bridged"}} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			address := rig.FreeAddr(t)
			box := rig.StartBox(t, rig.Node{Tor: true, Args: []string{"--http", address}})
			page := claimPage(t, box, address)
			for _, name := range files {
				if err := os.WriteFile(filepath.Join(box.Dir, name), []byte("damage"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			page.submit("/settings/restart", nil)
			page.says("/", "cannot use its settings")
			if children := childrenOf(box.Pid()); len(children) > 0 {
				t.Errorf("Tor or the node runs: %v", children)
			}
			_, question := page.submit("/settings/file", url.Values{"text": {articletest.CheapNode}})
			textHolds(t, question, "name no bridges")
			rig.Send(t, page.owner, page.base+"/settings/confirm", hiddenFields(question))
			readerOf(t, box.Addr)
			page.submit("/settings/restart", nil)
			rig.Eventually(t, "the node starts with the box again", time.Minute, func() bool { return strings.Count(box.Output(), "ONNTP listening") == 3 })
		})
	}
}

func TestRFC0023Section6_3AFolderThatRanHiddenWithoutAPageIsRefusedTheCommunityRole(t *testing.T) {
	t.Parallel()
	for whose, config := range map[string]string{"its own Tor": "[node]\n", "the machine's Tor": fmt.Sprintf("[tor]\ncontrol = %q\n", rig.FreeAddr(t))} {
		t.Run(whose, func(t *testing.T) {
			t.Parallel()
			box := rig.StartBox(t, rig.Node{Tor: true, Config: config})
			box.Stop()
			address, node := rig.FreeAddr(t), box.Node
			node.Args = []string{"--http", address}
			page := holdPage(t, rig.StartBox(t, node), address)
			rig.Send(t, page.owner, page.base+"/setup/password", url.Values{"password": {rig.Password}, "again": {rig.Password}})
			_, said := page.submit("/setup/role", url.Values{"role": {"community"}})
			textHolds(t, said, "only by a full reset")
		})
	}
}
