package interop_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

// sticksMount mounts a stick's folder under media, as a desktop does, and gives the way to take it out.
func sticksMount(t *testing.T, stick, point string) (pull func()) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(point, 0o700), unix.Mount(stick, point, "", unix.MS_BIND, "")); err != nil {
		t.Fatal(err)
	}
	pull = func() { _ = unix.Unmount(point, unix.MNT_DETACH) } // it may be out already
	t.Cleanup(pull)
	return pull
}

func TestSticksOfTheReferenceAreDockedAndPairedAndLeaveNoSecretBehind(t *testing.T) {
	t.Parallel()
	media, stick, photos, page := t.TempDir(), t.TempDir(), t.TempDir(), rig.FreeAddr(t)
	base, vault := "http://"+page, filepath.Join(stick, "Unseenet", "data", "unseenet.vault")
	if err := errors.Join(os.MkdirAll(filepath.Dir(vault), 0o700), os.WriteFile(photos+"/1.jpg", []byte("a photo"), 0o600), os.Mkdir(media+"/unmounted", 0o700)); err != nil {
		t.Fatal(err)
	}
	// Seen in other products: a drive that was in at the start was overwritten.
	before, pullPhotos := folderDigest(t, photos), sticksMount(t, photos, media+"/PHOTOS")
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + anyPeer, Args: []string{"--http", page, "--sticks", media, "-v"}})
	box.Claim(t)
	s, person := dockScene{t, box.Addr}, rig.Visitor(t)
	says := ownersPage{t, base, person}.says
	says("/sticks", "There is no vault on this stick")
	pullPhotos()
	says("/sticks", "Plug in your stick")
	if folderDigest(t, photos) != before {
		t.Error("the photos were changed")
	}

	seed := strings.Trim(s.client(vault, `
		s.mark_in_use()
		date_manifests(days=-700)
		inbox = groups.make_manifest(s.identity(), "inbox", "inbox", retention_days=30, min_pow=6, pow_bits=12)
		await s._publish_key_bound(s.my_inbox, lambda *_: inbox)
		s.add_contact(key(1), "Sonia Secretova")
		return s.identity().seed.hex()`), `"`)
	pull := sticksMount(t, stick, media+"/ANNAS-STICK")
	rig.Send(t, person, base+"/sticks", rig.StickForm(t, person, base, rig.Passphrase))
	textHolds(t, says("/me/", "Safe to remove"), "Renewed: inbox")
	rig.Send(t, person, base+"/me/pairing", url.Values{"name": {"the blue one"}})

	desk := fmt.Sprint("/proc/", childRunning(box, "desk"))
	if limits := s.read(desk + "/limits"); !regexp.MustCompile(`core file size +0 +0`).Match(limits) {
		t.Errorf("the desk may dump its core:\n%s", limits)
	}
	// Unless the test is root, this is shut to it, as to any program of the desk's user.
	environment, _ := os.ReadFile(desk + "/environ")
	if given := string(environment) + string(s.read(desk+"/cmdline")); strings.Contains(given, rig.Passphrase) {
		t.Errorf("the desk was given the passphrase in %q", given)
	}
	secret, err := base64.StdEncoding.DecodeString(string(regexp.MustCompile(`"secret":"(.*?)"`).FindSubmatch(s.read(filepath.Dir(vault) + "/unseenet-box.pairing"))[1]))
	s.must(err)
	pull()
	says("/me/", "Plug in your stick")
	rig.Eventually(t, "the desk has ended", time.Minute, func() bool { return childRunning(box, "desk") == 0 })

	s.client(vault, `
		assert (await served("inbox"))["serial"] == 2 and await s.renew_key_bound() == []
		assert (await network_state())["contacts"][key(1)]["name"] == "Sonia Secretova"`)
	pull = sticksMount(t, stick, media+"/ANNAS-STICK")
	says("/sticks", "synced, saved and locked")
	pull()
	says("/sticks", "Plug in your stick")

	s.client(vault, `s.change_passphrase(os.environ["UNSEENET_PASSPHRASE"], "a later passphrase")`)
	sticksMount(t, stick, media+"/ANNAS-STICK")
	says("/sticks", "which ended its pairing")
	rig.Send(t, person, base+"/sticks", rig.StickForm(t, person, base, "a later passphrase"))
	says("/me/", "Safe to remove")
	box.Stop()

	raw, err := hex.DecodeString(seed)
	s.must(err)
	kept := map[string][]byte{"the log": []byte(box.Output())}
	s.must(filepath.WalkDir(box.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept[path] = s.read(path)
		}
		return err
	}))
	for _, private := range [][]byte{raw, secret, []byte(rig.Passphrase), []byte("a later passphrase"), []byte("Sonia Secretova"), []byte("ANNAS-STICK"), s.read(vault)[:33]} {
		for _, form := range []string{string(private), hex.EncodeToString(private), base64.RawStdEncoding.EncodeToString(private)} {
			for path, content := range kept {
				if bytes.Contains(content, []byte(form)) {
					t.Errorf("%s holds %q", path, form)
				}
			}
		}
	}
}

func TestSticksNeedThePageAndAFolder(t *testing.T) {
	t.Parallel()
	run := []string{"run", "--no-tor", "--data", t.TempDir(), "--sticks"}
	boxRefuses(t, rig.Box(t, append(run, t.TempDir(), "--http", "off")...), "--http off", "unseenet-box dock")
	boxRefuses(t, rig.Box(t, append(run, scratchFile(t, "x"))...), "name the folder")
}
