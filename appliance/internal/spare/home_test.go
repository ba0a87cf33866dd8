package spare_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/spare"
	sparescreens "unseenet-box/appliance/internal/web/spare"
	"unseenet-box/appliance/internal/web/welcome"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/vault"
)

const passphrase = desktest.Passphrase

type home struct {
	*desktest.Home
	calls   desk.Calls
	records *records.Folder
	shelf   *spare.Shelf
	dir     string
}

func newHome(t *testing.T, o desktest.Options) *home {
	t.Parallel()
	h := &home{dir: filepath.Join(t.TempDir(), "kept")}
	o.Calls, o.Parts = &h.calls, append([]desk.Part{welcome.Part, sparescreens.Part}, o.Parts...)
	h.Home = desktest.New(t, o)
	var err error
	h.records, err = records.Open(records.Options{Dir: t.TempDir(), Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	h.Must(err)
	h.openShelf()
	return h
}

func (h *home) openShelf() {
	var err error
	h.shelf, err = spare.Open(spare.Options{Dir: h.dir, Records: h.records, Now: h.Now, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	h.Must(err)
	h.shelf.Answer(&h.calls)
}

// photos is a stick without a vault.
func (h *home) photos() *desktest.Stick {
	s := h.StickAt(h.TempDir())
	h.Must(os.WriteFile(filepath.Join(s.Root, "1.jpg"), []byte("a photo"), 0o600))
	return s
}

// files gives every file under root, with its content.
func (h *home) files(root string) string {
	var all strings.Builder
	h.Must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // folders have none
		fmt.Fprintf(&all, "%s %s\n", strings.TrimPrefix(path, root), content)
		return err
	}))
	return all.String()
}

// untouched fails the test if do changes anything on the stick.
func (h *home) untouched(s *desktest.Stick, do func()) {
	h.Helper()
	before := h.files(s.Root)
	if do(); h.files(s.Root) != before {
		h.Fatalf("the stick was changed to:\n%q", h.files(s.Root))
	}
}

func contact(name string) string {
	return fmt.Sprintf(`"contacts":{%q:{"name":%q}}`, articletest.Key(name).Public(), name)
}

// rewrite is what another program does to a vault. It always gives a new salt.
func (h *home) rewrite(s *desktest.Stick, passphrase string, content canon.Value) {
	file, err := vault.Seal(rand.Reader, passphrase, vault.Cost{Passes: 1, KiB: 8}, content.Ordered())
	h.Must(err)
	h.Must(os.WriteFile(s.Path, file, 0o600))
}

// finish follows a form that begins some work to its end.
func finish(b *desktest.Browser, path string, fields ...string) desktest.Page {
	page := b.Post(path, fields...)
	if strings.HasPrefix(page.Path, "/me/work/") {
		return b.Settle().Get(page.Path)
	}
	b.Settle()
	return page
}

func number(s *desktest.Stick) string { return fmt.Sprint(s.View().Number) }
