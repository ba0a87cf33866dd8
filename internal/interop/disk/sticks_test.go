//go:build slow

package disk_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/vault"
)

const vaultOnStick = "Unseenet/data/unseenet.vault"

// dockingBox is a box that watches a folder, in which sticks are mounted: ext4, on loop devices.
type dockingBox struct {
	*testing.T
	media, base string
}

func (b dockingBox) must(errs ...error) {
	b.Helper()
	if err := errors.Join(errs...); err != nil {
		b.Fatal(err)
	}
}

// await waits until the page has one of the words.
func (b dockingBox) await(person *http.Client, path string, words ...string) {
	b.Helper()
	rig.Eventually(b, fmt.Sprintf("%s says one of %q", path, words), time.Minute, func() bool {
		page := rig.AwaitPage(b, person, b.base+path, "</html>", time.Minute)
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(page, w) })
	})
}

// newStick gives the image of one whose identity has an inbox that is overdue, and a state to publish.
func (b dockingBox) newStick(name string) (image string) {
	inbox := articletest.Manifest(b, articletest.Key(name), "inbox", time.Now().Add(-400*manifest.Day), `"type":"inbox"`)
	file, err := vault.Seal(rand.Reader, rig.Passphrase, vault.FastCost(), fmt.Appendf(nil,
		`{"identities":{"a":{"seed":"%x","display":"a","in_use":true}},"groups":{%q:{"owner":true,"manifest":%s}}}`, articletest.Key(name).Seed(), inbox.Group, inbox.Body))
	files, image := b.TempDir(), filepath.Join(b.TempDir(), "stick.img")
	path := filepath.Join(files, vaultOnStick)
	b.must(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, file, 0o600))
	rig.Run(b, exec.Command("mkfs.ext4", "-qF", "-b1024", "-d", files, "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "4M"))
	return image
}

// plug mounts with so late a commit that only what the desk has synced reaches the image.
func (b dockingBox) plug(image string) (root string, unmount func()) {
	root, err := os.MkdirTemp(b.media, "stick")
	b.must(err)
	rig.Run(b, exec.Command("mount", "-o", "loop,noatime,commit=600", image, root))
	unmount = func() { _ = unix.Unmount(root, unix.MNT_DETACH) } // it may be out already
	b.Cleanup(unmount)
	return root, unmount
}

// atOpening holds the desk as it opens its nth file or folder on the stick, and calls cut with its process.
// The function that it gives ends the watch, and tells whether the desk came so far.
func (b dockingBox) atOpening(root string, n int, cut func(desk int) error) (reached func() bool) {
	fd, err := unix.FanotifyInit(unix.FAN_CLASS_CONTENT|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK, unix.O_RDONLY|unix.O_CLOEXEC)
	b.must(err, unix.FanotifyMark(fd, unix.FAN_MARK_ADD|unix.FAN_MARK_MOUNT, unix.FAN_OPEN_PERM|unix.FAN_ONDIR, unix.AT_FDCWD, root))
	events, done := os.NewFile(uintptr(fd), "fanotify"), make(chan error, 1)
	go func() {
		var failed error
		for {
			var event unix.FanotifyEventMetadata
			if binary.Read(events, binary.NativeEndian, &event) != nil {
				done <- failed
				return
			}
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", event.Pid)); bytes.HasSuffix(line, []byte("\x00desk\x00")) {
				if n--; n == 0 {
					failed = cut(int(event.Pid))
				}
			}
			_ = binary.Write(events, binary.NativeEndian, unix.FanotifyResponse{Fd: event.Fd, Response: unix.FAN_ALLOW}) // a killed desk waits for none
			_ = unix.Close(int(event.Fd))
		}
	}()
	return func() bool {
		b.must(events.Close(), <-done)
		return n <= 0
	}
}

// journey unlocks the stick, pairs it and ejects it, or gets as far as it can.
func (b dockingBox) journey(person *http.Client) {
	send := func(path string, form url.Values) {
		response, err := person.PostForm(b.base+path, form)
		b.must(err)
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	send("/sticks", rig.StickForm(b, person, b.base, rig.Passphrase))
	const asks, gone = `name="passphrase"`, "Plug in your stick"
	b.await(person, "/me/", "afe to remove", asks, gone)
	send("/me/pairing", url.Values{"name": {"blue"}})
	send("/me/eject", nil)
	b.await(person, "/sticks", asks, gone)
}

// finishes docks the stick again, and gives two copies of its vault: as it was found, and as it was left.
func (b dockingBox) finishes(image string) (found, left string) {
	// The reference is to see the vault before the box does.
	found, left = filepath.Join(b.TempDir(), "found"), filepath.Join(b.TempDir(), "left")
	rig.Run(b, exec.Command("cp", filepath.Join(filepath.Dir(mount(b.T, b.copyOf(image)).data), vaultOnStick), found))
	root, unmount := b.plug(image)
	person := rig.Visitor(b)
	rig.Send(b, person, b.base+"/sticks", rig.StickForm(b, person, b.base, rig.Passphrase))
	b.await(person, "/me/", "synced and saved")
	rig.Send(b, person, b.base+"/me/eject", nil)
	b.await(person, "/sticks", "synced, saved and locked")
	rig.Run(b, exec.Command("cp", filepath.Join(root, vaultOnStick), left))
	entries, err := os.ReadDir(filepath.Join(root, filepath.Dir(vaultOnStick)))
	b.must(err)
	for _, entry := range entries {
		if name := entry.Name(); name != "unseenet.vault" && name != "unseenet.vault.lock" && name != "unseenet-box.pairing" {
			b.Errorf("%s was left on the stick", name)
		}
	}
	unmount()
	return found, left
}

func (b dockingBox) copyOf(image string) string {
	other := filepath.Join(b.TempDir(), "stick.img")
	rig.Run(b, exec.Command("cp", "--sparse=always", image, other))
	return other
}

// shutDown makes a file system fail from now on and write nothing more, as one whose stick is gone.
func shutDown(folder *os.File) error {
	const request, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	return unix.IoctlSetPointerInt(int(folder.Fd()), request, withoutFlushing)
}

// To the stick, a power cut is a pull: it keeps what was synced.
func TestAStickPulledOrADeskKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, pulled := range []bool{true, false} {
		t.Run(map[bool]string{true: "pulled", false: "killed"}[pulled], func(t *testing.T) {
			t.Parallel()
			page := rig.FreeAddr(t)
			b := dockingBox{T: t, media: t.TempDir(), base: "http://" + page}
			box := rig.StartBox(t, rig.Node{Config: config, Args: []string{"--http", page, "--sticks", b.media}})
			box.Claim(t)
			var vaults []string
			for step, reached := 1, true; reached; step++ {
				image := b.newStick(fmt.Sprint("step ", step))
				root, unmount := b.plug(image)
				folder, err := os.Open(root)
				b.must(err)
				wasReached := b.atOpening(root, step, func(desk int) error {
					if pulled {
						return errors.Join(shutDown(folder), unix.Unmount(root, unix.MNT_DETACH))
					}
					return unix.Kill(desk, unix.SIGKILL)
				})
				person := rig.Visitor(t)
				b.journey(person)
				if reached = wasReached(); !reached && step < 20 {
					t.Fatalf("the journey has only %d steps", step)
				}
				if !pulled {
					b.must(unix.Syncfs(int(folder.Fd())))
				}
				image = b.copyOf(image)
				b.must(folder.Close())
				unmount()
				b.await(person, "/sticks", "Plug in your stick")
				found, left := b.finishes(image)
				b.await(person, "/sticks", "Plug in your stick")
				vaults = append(vaults, found, left)
			}
			opened := rig.Run(t, rig.Reference(t, "python", append([]string{"testdata/finished.py", box.Addr}, vaults...)...))
			if want := fmt.Sprint(len(vaults) / 2); strings.TrimSpace(opened) != want {
				t.Errorf("the reference opened %s pairs of vaults, and not %s", opened, want)
			}
			t.Log(len(vaults)/2-1, "steps")
		})
	}
}

func TestAStickThatIsSafeToRemoveHasNothingUnwritten(t *testing.T) {
	t.Parallel()
	page, person := rig.FreeAddr(t), rig.Visitor(t)
	b := dockingBox{T: t, media: t.TempDir(), base: "http://" + page}
	rig.StartBox(t, rig.Node{Config: config, Args: []string{"--http", page, "--sticks", b.media}}).Claim(t)
	image := b.newStick("ann")
	b.plug(image)
	rig.Send(t, person, b.base+"/sticks", rig.StickForm(t, person, b.base, rig.Passphrase))
	b.await(person, "/me/", "synced and saved")
	rig.Send(t, person, b.base+"/me/pairing", url.Values{"name": {"blue"}})
	rig.Send(t, person, b.base+"/me/pairing/end", nil)
	entries, err := os.ReadDir(filepath.Join(filepath.Dir(mount(t, b.copyOf(image)).data), filepath.Dir(vaultOnStick)))
	if b.must(err); len(entries) != 2 {
		t.Errorf("the stick has %v, and not the vault and its lock", entries)
	}
}
