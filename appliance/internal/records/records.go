// Package records keeps the small things that the box must not lose, sealed under its key.
package records

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/chacha20poly1305"

	"unseenet-box/internal/machine"
)

// A file is the magic, a nonce, and the content under XChaCha20-Poly1305 with the record's name as associated data.
// A record has two, alike. A previous copy would bring a revoked device back if the last were damaged.
const (
	magic      = "UNSBOXRECORD1"
	twinSuffix = ".copy"
	// MaxSize bounds a record's content.
	MaxSize = 4 << 20
)

// The spare file is given up when the disk is full, so that the owner can still save the setting that frees space.
const (
	spareName = ".spare"
	spareSize = 256 << 10
)

// ErrDamaged is a record of which neither file can be read.
var ErrDamaged = errors.New("both copies are damaged")

var errClosed = errors.New("the box is restarting, so nothing was saved; try again in a moment")

// Options are what a Folder is made from.
type Options struct {
	Dir    string
	Key    [32]byte
	Random io.Reader
	Log    *slog.Logger
}

// Folder holds records by name. One process writes it; any goroutine may.
type Folder struct {
	options Options
	seal    cipher.AEAD
	mu      sync.Mutex
	closed  bool
}

// Open touches nothing on the disk.
func Open(o Options) (*Folder, error) {
	key, err := hkdf.Key(sha256.New, o.Key[:], nil, "unseenet-box records", chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	seal, err := chacha20poly1305.NewX(key)
	return &Folder{options: o, seal: seal}, err
}

// Close ends all writing, so that a late request cannot put a record into the box that replaces this one.
func (f *Folder) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
}

func (f *Folder) twins(name string) [2]string {
	path := filepath.Join(f.options.Dir, name)
	return [2]string{path, path + twinSuffix}
}

// Names lists the records.
func (f *Folder) Names() ([]string, error) {
	entries, err := os.ReadDir(f.options.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if name := strings.TrimSuffix(entry.Name(), twinSuffix); ValidName(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ValidName allows up to 64 small letters, digits and hyphens.
func ValidName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// Read gives fs.ErrNotExist for a record that was never written.
func (f *Folder) Read(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, content, err := f.read(name)
	return content, err
}

func (f *Folder) read(name string) (file, content []byte, err error) {
	absent := 0
	for _, path := range f.twins(name) {
		file, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			absent++
		} else if keptFromReading(err) {
			return nil, nil, err
		} else if content, ok := f.open(name, file); ok {
			return file, content, nil
		}
	}
	if absent == 2 {
		return nil, nil, fs.ErrNotExist
	}
	return nil, nil, fmt.Errorf("the box's %s cannot be read: %w", name, ErrDamaged)
}

// keptFromReading tells an error that says nothing of the file. Callers write over a damaged record, as they must after a failing card's EIO.
func keptFromReading(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

func (f *Folder) open(name string, file []byte) ([]byte, bool) {
	body, ok := bytes.CutPrefix(file, []byte(magic))
	if !ok || len(body) < chacha20poly1305.NonceSizeX {
		return nil, false
	}
	content, err := f.seal.Open(nil, body[:chacha20poly1305.NonceSizeX], body[chacha20poly1305.NonceSizeX:], []byte(name))
	return content, err == nil
}

// Write returns once the content is synced. After a power cut the record holds the old content or the new.
func (f *Folder) Write(name string, content []byte) error {
	if !ValidName(name) || len(content) > MaxSize {
		return fmt.Errorf("%.80q cannot be kept: a record has a short plain name and at most %d MiB", name, MaxSize>>20)
	}
	nonce := make([]byte, chacha20poly1305.NonceSizeX)
	if _, err := io.ReadFull(f.options.Random, nonce); err != nil {
		return err
	}
	file := f.seal.Seal(slices.Concat([]byte(magic), nonce), nonce, content, []byte(name))

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errClosed
	}
	twins := f.twins(name)
	if err := f.replace(twins[0], file); err != nil {
		return fmt.Errorf("nothing was saved: %w; check that the card or disk has room and can be written", err)
	}
	if err := f.replace(twins[1], file); err != nil {
		f.options.Log.Warn("a record has only one copy until the next start; check the disk", "error", errors.Join(err, remove(twins[1])))
	}
	return nil
}

func (f *Folder) replace(path string, file []byte) error {
	err := errors.Join(machine.MakeFolder(f.options.Dir), machine.RemoveDrafts(path))
	if err == nil {
		err = machine.ReplaceFile(path, file, 0o600)
	}
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && f.GiveUpSpare() {
		return machine.ReplaceFile(path, file, 0o600)
	}
	return err
}

// GiveUpSpare frees a little room on a full disk, and tells whether there was any to free.
func (f *Folder) GiveUpSpare() bool { return remove(filepath.Join(f.options.Dir, spareName)) == nil }

// Remove forgets a record, which need not exist.
func (f *Folder) Remove(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errClosed
	}
	twins := f.twins(name)
	for _, path := range []string{twins[1], twins[0]} {
		if err := errors.Join(machine.RemoveDrafts(path), remove(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return machine.SyncFolder(filepath.Dir(path))
}

// Mend makes twins alike again, and puts the spare file back. It only logs a failure: a box on a full disk must still start.
func (f *Folder) Mend() {
	f.mu.Lock()
	defer f.mu.Unlock()
	names, err := f.Names()
	for _, name := range names {
		good, _, unreadable := f.read(name)
		for _, path := range f.twins(name) {
			if file, _ := os.ReadFile(path); unreadable == nil && !bytes.Equal(file, good) {
				err = errors.Join(err, f.replace(path, good))
			}
		}
	}
	if err != nil {
		f.options.Log.Warn("a record has only one copy until the next start; check the disk", "error", err)
	}
	if spare := filepath.Join(f.options.Dir, spareName); machine.MakeFolder(f.options.Dir) == nil {
		if _, err := os.Lstat(spare); err != nil {
			_ = machine.ReplaceFile(spare, make([]byte, spareSize), 0o600) // there is no room to spare now
		}
	}
}
