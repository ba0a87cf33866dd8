//go:build slow

package disk_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/vault"
)

func (b dockingBox) photoStick() (image string) {
	files, image := b.TempDir(), filepath.Join(b.TempDir(), "stick.img")
	b.must(os.WriteFile(files+"/1.jpg", []byte("a photo"), 0o600))
	rig.Run(b, exec.Command("mkfs.ext4", "-qF", "-b1024", "-d", files, "-E", "lazy_itable_init=0,lazy_journal_init=0", image, "4M"))
	return image
}

// makeIdentity sends the form, whatever comes of it.
func (b dockingBox) makeIdentity(person *http.Client) {
	const field = `name="stick" value="`
	_, rest, _ := strings.Cut(rig.AwaitPage(b, person, b.base+"/sticks/new", field, time.Minute), field)
	number, _, _ := strings.Cut(rest, `"`)
	response, err := person.PostForm(b.base+"/sticks/new", url.Values{"stick": {number}, "name": {"a"}, "passphrase": {rig.Passphrase}, "again": {rig.Passphrase}})
	b.must(err)
	_, _ = io.Copy(io.Discard, response.Body)
	response.Body.Close()
}

// A spare and a restored copy are placed by the same steps. Those after the first whole vault are any docking's.
func TestAFirstVaultIsWholeOrAbsentAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, pulled := range []bool{true, false} {
		t.Run(map[bool]string{true: "pulled", false: "killed"}[pulled], func(t *testing.T) {
			t.Parallel()
			page := rig.FreeAddr(t)
			b := dockingBox{T: t, media: t.TempDir(), base: "http://" + page}
			rig.StartBox(t, rig.Node{Config: config, Args: []string{"--http", page, "--sticks", b.media}}).Claim(t)
			for step, whole := 1, false; !whole; step++ {
				image, person := b.photoStick(), rig.Visitor(t)
				root, unmount := b.plug(image)
				folder, err := os.Open(root)
				b.must(err)
				reached := b.atOpening(root, step, func(desk int) error {
					if pulled {
						return errors.Join(shutDown(folder), unix.Unmount(root, unix.MNT_DETACH))
					}
					return unix.Kill(desk, unix.SIGKILL)
				})
				if b.makeIdentity(person); !reached() {
					t.Fatalf("no vault was left by any of %d steps", step)
				} else if !pulled {
					b.must(unix.Syncfs(int(folder.Fd())))
				}
				image = b.copyOf(image)
				b.must(folder.Close())
				unmount()
				b.await(person, "/sticks", "Plug in your stick")

				root, unmount = b.plug(image)
				file, err := os.ReadFile(filepath.Join(root, vaultOnStick))
				if whole = !errors.Is(err, fs.ErrNotExist); whole {
					_, err = vault.Unseal(file, rig.Passphrase, 1<<20)
					b.must(err)
					rig.Send(t, person, b.base+"/sticks", rig.StickForm(t, person, b.base, rig.Passphrase))
				} else {
					b.makeIdentity(person)
				}
				t.Logf("step %d left a vault: %v", step, whole)
				b.await(person, "/me/welcome", "Your identity is ready")
				photo, err := os.ReadFile(root + "/1.jpg")
				left, globErr := filepath.Glob(filepath.Join(root, filepath.Dir(vaultOnStick), ".*"))
				if b.must(err, globErr); string(photo) != "a photo" || len(left) > 0 || whole && step < 5 {
					t.Fatalf("after step %d the photo is %q, and %v is left", step, photo, left)
				}
				rig.Send(t, person, b.base+"/me/eject", nil)
				b.await(person, "/sticks", "synced, saved and locked")
				unmount()
				b.await(person, "/sticks", "Plug in your stick")
			}
		})
	}
}
