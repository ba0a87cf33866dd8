package interop_test

import (
	"mime/multipart"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func (p ownersPage) restore(file, passphrase string) (page string) {
	p.t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body) // which cannot fail to write to memory
	_ = form.WriteField("passphrase", passphrase)
	part, _ := form.CreateFormFile("file", "box-backup.tar.age")
	_, _ = part.Write([]byte(file))
	_ = form.Close()
	_, page = gateAsk(p.t, p.owner, "POST", p.base+"/setup/restore", body.String(), "Content-Type", form.FormDataContentType())
	return page
}

func TestABoxWhoseCardLostItsBridgesIsRestoredFromThePageAndWaitsForThem(t *testing.T) {
	t.Parallel()
	old, oldPage, _ := startWithPage(t)
	if err := os.WriteFile(filepath.Join(old.Dir, "bridged"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	file, _ := rig.Send(t, oldPage.owner, oldPage.base+"/settings/backup", url.Values{
		"password": {rig.Password}, "passphrase": {backupPassphrase}, "again": {backupPassphrase},
	})
	old.Stop()

	address := rig.FreeAddr(t)
	box := rig.StartBox(t, rig.Node{Tor: true, Args: []string{"--http", address}})
	page, blank := holdPage(t, box, address), shownKey(t, box.Dir)
	textHolds(t, page.restore(file, "not its passphrase"), "does not open this backup")
	textHolds(t, page.restore(file[:len(file)-1], backupPassphrase), "cut short")
	if shownKey(t, box.Dir) != blank {
		t.Error("a restore that was refused changed the keys")
	}
	textHolds(t, page.restore(file, backupPassphrase), "Your box is back")
	page.says("/", "Log in")
	rig.Send(t, page.owner, page.base+"/login", url.Values{"password": {rig.Password}})
	page.says("/", "cannot use its settings")
	if shownKey(t, box.Dir) != shownKey(t, old.Dir) || strings.Contains(box.Output(), torStandIn) {
		t.Error("the keys are not the old box's, or Tor was started")
	}
}
