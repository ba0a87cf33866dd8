//go:build slow

package browser_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/onntp"
)

const backupPassphrase = "five words make it good"

// backupClient waits for the node, which comes up later than the page.
func (b *box) backupClient() (client *onntp.Client) {
	b.t.Helper()
	rig.Eventually(b.t, "the node answers", patience, func() bool {
		var err error
		client, err = onntp.Dial(b.t.Context(), onntp.Direct, b.Node, patience)
		return err == nil
	})
	b.t.Cleanup(client.Close)
	return client
}

// foundFamilyGroup makes a local group with one post.
func (b *box) foundFamilyGroup() string {
	b.t.Helper()
	ann, client := articletest.Key("ann"), b.backupClient()
	family := articletest.Manifest(b.t, ann, "family", time.Now(), `"local":true`)
	for _, raw := range [][]byte{family.Raw, articletest.Post(b.t, ann, family.Group, time.Now(), "Grandmother's recipe").Raw} {
		if err := client.Post(raw); err != nil {
			b.t.Fatal(err)
		}
	}
	return family.Group
}

func (p *tab) fillBackup(ownersPassword string) {
	p.Fill("The box's password", ownersPassword)
	p.Fill("A passphrase for this backup", backupPassphrase)
	p.Fill("The passphrase again", backupPassphrase)
}

func (p *tab) restoreBackup(file []byte, passphrase string) {
	p.t.Helper()
	p.Fill("The backup's passphrase", passphrase)
	p.Upload("Backup file", file)
	p.Click("Restore")
}

// commandsBackup is that of a box which has never had a page.
func commandsBackup(t *testing.T, dir string, args ...string) []byte {
	rig.Run(t, rig.Box(t, "run", "--data", dir, "--show-key"))
	cmd := rig.Box(t, append([]string{"backup", "--data", dir, "-"}, args...)...)
	cmd.Env = append(cmd.Env, "UNSEENET_BACKUP_PASSPHRASE="+backupPassphrase)
	return []byte(rig.Run(t, cmd))
}

func TestBackupIsDownloadedAndRestoredOnABlankBox(t *testing.T) {
	old, p := claimedBox(t, boxOptions{Config: articletest.CheapNode + "name = \"our-house\"\n[operator]\nnotify = \"a-program\"\n"})
	group := old.foundFamilyGroup()
	p.Visit("/settings/devices")
	p.Click("Turn the tunnel on")
	p.Fill("Name of the device", "Kitchen tablet")
	p.Click("Add device")

	p.Visit("/settings")
	p.Click("Backup")
	p.See("No backup has been made yet")
	p.fillBackup("not the password")
	p.Click("Download a backup")
	p.See("not the box's password")
	p.check("backup-refused")
	p.fillBackup(password)
	name, file := p.Download("Download a backup")
	if !regexp.MustCompile(`^box-backup-[\d-]{10}\.tar\.age$`).MatchString(name) || bytes.Contains(file, []byte("recipe")) {
		t.Errorf("%s has %d octets", name, len(file))
	}
	p.Visit("/settings/backup")
	p.See("The last backup was made", "1 local group and 2 posts")
	p.check("backup")
	p.Visit("/setup/restore")
	p.Lacks("Backup file")
	old.stop()

	blank := startBox(t, boxOptions{})
	blanksKey := blank.says(`Node key: \S+`)
	p = blank.holdingTab().withoutScripts()
	p.Click("Restore a backup instead")
	p.check("restore")
	p.restoreBackup(file, "the wrong passphrase")
	p.See("does not open this backup")
	p.check("restore-refused")
	p.restoreBackup(file[:len(file)-1], backupPassphrase)
	p.See("Nothing was changed", "cut short")
	if _, err := os.Stat(blank.Dir + "/staged"); err == nil || blank.says(`Node key: \S+`) != blanksKey {
		t.Error("a refused backup left its traces")
	}
	p.restoreBackup(file, backupPassphrase)
	p.See("Your box is back", "[operator] notify")
	p.check("restore-done")
	blank.says(regexp.QuoteMeta(old.says(`Node key: \S+`)))
	p.Click("Continue")
	p.Fill("Password", password)
	p.Click("Log in")

	p.Visit("/settings/devices")
	p.See("Kitchen tablet")
	p.Visit("/settings/backup")
	p.See("This box was restored from it")
	p.Visit("/settings/file")
	if source, _ := evaluate[string](p, "document.querySelector('textarea').value"); !strings.Contains(source, "our-house") || strings.Contains(source, "a-program") {
		t.Errorf("the settings are:\n%s", source)
	}
	if g, err := blank.backupClient().Group(group); err != nil || g.Count != 2 {
		t.Errorf("the group is %+v, %v", g, err)
	}
	// The key file is what Tor is given its key from.
	want, _ := os.ReadFile(old.Dir + "/keys")
	if got, err := os.ReadFile(blank.Dir + "/keys"); err != nil || !bytes.Equal(got, want) {
		t.Error("the key files differ", err)
	}
}

func TestBackupOfALockedBoxStaysLocked(t *testing.T) {
	file := commandsBackup(t, filepath.Join(t.TempDir(), "old"))
	blank := startBox(t, boxOptions{})
	p := blank.holdingTab()
	p.Visit("/setup/restore")
	p.restoreBackup(file, backupPassphrase)
	p.See("stays locked, now under the backup's passphrase", "had no password")
	blank.says("The box is locked")
	p.Click("Continue")
	p.Fill("Passphrase", backupPassphrase)
	p.Click("Unlock")
	p.See("Forgot the password?") // and no setup, with its choice of a role
}

func TestBackupIsRestoredNeitherOverPostsNorWithoutItsBridges(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "old")
	commandsBackup(t, dir)
	if err := os.WriteFile(dir+"/bridged", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	file := commandsBackup(t, dir)
	b := startBox(t, boxOptions{Config: articletest.CheapNode, Tor: true})
	p := b.holdingTab()
	p.Visit("/setup/restore")
	p.restoreBackup(file, backupPassphrase)
	p.See("Nothing was changed", "behind bridges")
	b.foundFamilyGroup()
	p.restoreBackup(file, backupPassphrase)
	p.See("Nothing was changed", "this box is in use")
}
