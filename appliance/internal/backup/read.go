package backup

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/node"
)

// Archive is a backup whose first entries have been read. It may yet turn out to be cut short.
type Archive struct {
	About
	Keys     keyring.Keys
	Settings []byte

	file    *watched
	plain   *watched
	entries *tar.Reader
	// at is the entry in hand, or nil after the last.
	at    *tar.Header
	parts int
}

// watched remembers why a reader failed, which those above it do not tell apart from a cut file.
type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}

// Open takes one run of scrypt, of at most spareKiB.
func Open(file io.Reader, passphrase string, spareKiB uint64) (*Archive, error) {
	a := &Archive{file: &watched{Reader: file}, plain: &watched{}}
	var err error
	if a.plain.Reader, err = decrypt(a.file, passphrase, spareKiB); err == nil {
		err = a.head()
	}
	if err != nil {
		return nil, a.cause(err)
	}
	return a, nil
}

func (a *Archive) cause(err error) error {
	switch {
	case a.file.failure != nil:
		return fmt.Errorf("the backup could not be read to its end (%w); try again", a.file.failure)
	case a.plain.failure != nil:
		return ErrDamaged
	case errors.Is(err, node.ErrExport):
		return fmt.Errorf("%w (%.200s)", ErrDamaged, err.Error())
	}
	return err
}

func (a *Archive) head() error {
	a.entries = tar.NewReader(a.plain)
	about, err := a.small(aboutName)
	// A later format may give the other members another meaning.
	var first struct {
		Format int `json:"unseenet-box-backup"`
	}
	if json.Unmarshal(about, &first) == nil && first.Format > format {
		return ErrNewer
	} else if err != nil || first.Format != format || json.Unmarshal(about, &a.About) != nil {
		return ErrForeign
	}
	var entry keysEntry
	keys, err := a.small(keysName)
	err = cmp.Or(err, json.Unmarshal(keys, &entry))
	var whole bool
	if a.Keys, whole = entry.keys(); err != nil || !whole {
		return ErrDamaged
	}
	a.Settings, err = a.small(settingsName)
	return err
}

func (a *Archive) small(name string) ([]byte, error) {
	if a.next() != nil || a.at == nil || a.at.Name != name {
		return nil, ErrDamaged
	}
	return a.content(maxSmall)
}

// next passes over folders, which an archive has that was packed again by hand.
func (a *Archive) next() (err error) {
	for {
		switch a.at, err = a.entries.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return ErrDamaged
		case a.at.Typeflag == tar.TypeReg:
			return nil
		case a.at.Typeflag != tar.TypeDir:
			return a.misfit()
		}
	}
}

func (a *Archive) misfit() error {
	return fmt.Errorf("%w (%.80q does not belong in it, or is too large)", ErrDamaged, a.at.Name)
}

func (a *Archive) content(limit int64) ([]byte, error) {
	if a.at.Size > limit {
		return nil, a.misfit()
	}
	content, err := io.ReadAll(a.entries)
	if err != nil {
		return nil, ErrDamaged
	}
	return content, nil
}

// Unpack lays out all but the keys and the settings in an empty folder, whose records are given.
// It returns nil only once the file has proved whole to its last octet, and all is synced.
func (a *Archive) Unpack(ctx context.Context, into folder.Folder, kept *records.Folder) error {
	err := a.unpack(ctx, into, kept)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return errors.New("there is no room for all that the backup holds; free some space, or use a larger card")
	} else if err != nil {
		return a.cause(err)
	}
	return nil
}

func (a *Archive) unpack(ctx context.Context, into folder.Folder, kept *records.Folder) error {
	for count := 0; ; count++ {
		if err := cmp.Or(ctx.Err(), a.next()); err != nil {
			return err
		}
		if a.at == nil || count == maxEntries {
			return ErrDamaged
		} else if a.at.Name == partName(1) {
			break
		}
		if err := a.place(into, kept); err != nil {
			return err
		}
	}
	a.parts = 1
	if err := node.Restore(ctx, into.Store(), a.Keys.Box, readerFunc(a.readStore)); err != nil {
		return err
	}
	// Only age's last chunk shows that nothing is missing.
	if _, err := io.Copy(io.Discard, a.plain); err != nil {
		return err
	}
	return syncDisk(string(into))
}

func (a *Archive) place(into folder.Folder, kept *records.Folder) error {
	if name, ok := strings.CutPrefix(a.at.Name, recordsPrefix); ok && records.ValidName(name) {
		content, err := a.content(records.MaxSize)
		if err != nil {
			return err
		}
		return kept.Write(name, content)
	}
	path, ok := strings.CutPrefix(a.at.Name, filesPrefix)
	if !ok || !mayHold(path) {
		return a.misfit()
	}
	content, err := a.content(maxFile)
	if err != nil {
		return err
	}
	path = filepath.Join(string(into), path) // no entry makes a link, so none can lead out
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) { // an earlier entry is in its way
		return a.misfit()
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// readStore joins the store's parts, which end the archive.
func (a *Archive) readStore(p []byte) (int, error) {
	for a.at != nil {
		switch n, err := a.entries.Read(p); {
		case n > 0 || err == nil:
			return n, nil
		case !errors.Is(err, io.EOF):
			return 0, ErrDamaged
		}
		a.parts++
		if err := a.next(); err != nil {
			return 0, err
		} else if a.at != nil && a.at.Name != partName(a.parts) {
			return 0, a.misfit()
		}
	}
	return 0, io.EOF
}

// syncDisk takes one flush for what may be thousands of files.
func syncDisk(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Syncfs(int(dir.Fd()))
}
