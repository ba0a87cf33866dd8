//go:build slow

package disk_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/interop/rig"
)

// paged is a box that keeps its own settings, with its owner at the page.
type paged struct {
	*rig.Process
	t     *testing.T
	base  string
	owner *http.Client
}

func startPaged(t *testing.T, dir string, claimed bool) paged {
	t.Helper()
	address := rig.FreeAddr(t)
	p := paged{rig.StartBox(t, rig.Node{Dir: dir, Args: []string{"--http", address}}), t, "http://" + address, nil}
	if !claimed {
		p.owner = p.Claim(t)
		return p
	}
	p.owner = rig.Visitor(t)
	p.send("/login", url.Values{"password": {rig.Password}})
	return p
}

func (p paged) send(path string, form url.Values) string {
	p.t.Helper()
	page, _ := rig.Send(p.t, p.owner, p.base+path, form)
	return page
}

func (p paged) get(path string) string {
	p.t.Helper()
	response, err := p.owner.Get(p.base + path)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		p.t.Fatalf("%s: %s (%v)", path, response.Status, err)
	}
	return string(page)
}

func hiddenField(page, name string) []string {
	return regexp.MustCompile(`name="` + name + `" value="(\w+)"`).FindStringSubmatch(page)[1:]
}

// dieAt has the box killed as it is about to make its next such system call, on a path or on any.
func (p paged) dieAt(call, path string) {
	p.t.Helper()
	said := filepath.Join(p.t.TempDir(), "strace")
	log, err := os.Create(said)
	if err != nil {
		p.t.Fatal(err)
	}
	defer log.Close()
	strace := exec.Command("strace", "-f", "-p", strconv.Itoa(p.Pid()), "-e", "trace="+call, "-e", "inject="+call+":error=EIO:signal=KILL")
	if strace.Stderr = log; path != "" {
		strace.Args = append(strace.Args, "-P", path)
	}
	if err := strace.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _, _ = strace.Process.Kill(), strace.Wait() })
	rig.Eventually(p.t, "strace has attached", time.Minute, func() bool {
		text, _ := os.ReadFile(said)
		return strings.Contains(string(text), "attached")
	})
}

func TestPowerCutLeavesTheOldSettingOrTheNew(t *testing.T) {
	c := newCard(t)
	box, was := startPaged(t, c.data, false), "unseenet"
	for i, cut := range []struct {
		call, path string
		saved      bool
	}{
		{"", "", true}, // after the page has said so
		{"fsync", "", false},
		{"/^rename", "settings", false},
		{"fsync", ".", false},
		{"/^rename", "settings.copy", true},
	} {
		name := fmt.Sprint("name", i)
		if cut.path != "" {
			cut.path = filepath.Join(c.data, "records", cut.path)
		}
		if cut.call != "" {
			box.dieAt(cut.call, cut.path)
		}
		response, err := box.owner.PostForm(box.base+"/settings/about", url.Values{"node-name": {name}, "was-node-name": {was}})
		if err == nil {
			_ = response.Body.Close()
		}
		if box.Kill(); (err == nil) != (cut.call == "") {
			t.Fatalf("the cut %v came at another time: %v", cut, err)
		}
		rig.AwaitClosed(t, box.Addr) // or its child might write to the card while that is copied
		c = c.afterCut(t)
		box = startPaged(t, c.data, true)
		is := hiddenField(box.get("/settings/about"), "was-node-name")[0]
		if cut.saved || is == name && cut.call == "fsync" { // another sync may have carried the renaming along
			was = name
		}
		if is != was {
			t.Fatalf("after the cut %v the name is %q, not %q", cut, is, was)
		}
	}
}

func TestOwnerFreesAFullDiskFromThePage(t *testing.T) {
	t.Parallel()
	root, hog, wanted := smallDisk(t), corpus(t, "alt.hog", 600, 60000), corpus(t, "alt.wanted", 20, 60000)
	box := startPaged(t, filepath.Join(root, "data"), false)
	box.send("/settings/file", url.Values{"text": {config}, "version": hiddenField(box.get("/settings/file"), "version")})
	c := dial(t, box.Process)
	postAll(t, c, hog[:150])
	fillUp(t, root)
	untilPutOff(t, c, hog[150:])
	box.Kill()
	rig.AwaitClosed(t, box.Addr) // its child holds the folder too
	if err := os.WriteFile(filepath.Join(root, "crumbs"), make([]byte, 33<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}

	box = startPaged(t, box.Dir, true)
	untilPutOff(t, dial(t, box.Process), hog[400:])
	if page := box.get("/settings/space"); !strings.Contains(page, "There is no room for new posts") {
		t.Error(page)
	}
	question := box.send("/settings/space", url.Values{"node-retention_days": {"30"}, "was-node-retention_days": {"90"}})
	if page := box.send("/settings/confirm", url.Values{"change": hiddenField(question, "change")}); !strings.Contains(page, `value="30"`) {
		t.Error(page)
	}
	c = dial(t, box.Process)
	if lost := lacking(t, c, hog[:150]); len(lost) > 0 {
		t.Fatalf("%d articles cannot be read on a full disk", len(lost))
	}
	if page := box.send("/settings/drop", url.Values{"group": {hog[0].Group}}); !strings.Contains(page, "The group is dropped") {
		t.Error(page)
	}
	for _, a := range wanted {
		rig.Eventually(t, "the dropped group's room is used", 3*time.Minute, func() bool { return c.Post(a.Raw) == nil })
	}
}
