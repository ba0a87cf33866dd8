//go:build slow

package disk_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestOwnerLogsInOnADiskWithoutAFreeBlock(t *testing.T) {
	root, address := smallDisk(t), rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Dir: filepath.Join(root, "data"), Config: config, Args: []string{"--http", address}})
	box.Claim(t)
	box.Kill()
	rig.AwaitClosed(t, box.Addr) // its child holds the folder too
	// A certificate that is lost cannot be saved anew, and that must not keep the page down.
	if err := os.Remove(filepath.Join(box.Dir, "page.pem")); err != nil {
		t.Fatal(err)
	}
	fillUp(t, root)
	rig.StartBox(t, box.Node)
	owner, base := rig.Visitor(t), "https://"+address
	if _, path := rig.Send(t, owner, base+"/login", url.Values{"password": {rig.Password}, "next": {"/settings"}}); path != "/settings" {
		t.Errorf("the login ends at %s", path)
	}
	page, _ := rig.Send(t, owner, base+"/settings/access/password", url.Values{"current": {rig.Password}, "password": {"a new password"}, "again": {"a new password"}})
	if !strings.Contains(page, "The password is changed") {
		t.Error(page)
	}
}
