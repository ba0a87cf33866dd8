package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/node"
)

// Source is a box to back up. It may be running.
type Source struct {
	// About needs no Format.
	About
	Keys     keyring.Keys
	Settings []byte
	Folder   folder.Folder
	Records  *records.Folder
	Export   func(context.Context, io.Writer) (node.Exported, error)
	// More gives records that are not on the card as such. They take the place of any that are.
	More func() (map[string][]byte, error)

	Cost     Cost
	SpareKiB uint64
}

type writer struct {
	Source
	archive  *tar.Writer
	contents Contents
	// part holds lines of the store that are not yet in the archive.
	part  bytes.Buffer
	parts int
}

// Write makes a backup. It writes nothing to the box's disk. After an error, what w
// got lacks age's last chunk, so that no program takes it for a whole file.
func Write(ctx context.Context, w io.Writer, passphrase string, from Source) (Contents, error) {
	counted := &counter{Writer: w}
	sealed, err := encrypt(counted, passphrase, from.Cost, from.SpareKiB)
	if err != nil {
		return Contents{}, err
	}
	b := &writer{Source: from, archive: tar.NewWriter(sealed)}
	files, store := func() error { return b.files(ctx) }, func() error { return b.store(ctx) }
	for _, step := range []func() error{b.head, b.records, files, store, b.archive.Close, sealed.Close} {
		if err := step(); err != nil {
			return Contents{}, err
		}
	}
	b.contents.Size = counted.octets
	return b.contents, nil
}

type counter struct {
	io.Writer
	octets int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.octets += int64(len(p))
	return c.Writer.Write(p)
}

func (b *writer) add(name string, content []byte) error {
	err := b.archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600, ModTime: b.Made})
	if err == nil {
		_, err = b.archive.Write(content)
	}
	return err
}

func (b *writer) head() error {
	b.Format = format
	about, err := json.Marshal(b.About)
	if err != nil {
		return err
	}
	keys, _ := json.Marshal(entryOf(b.Keys)) // octets cannot fail
	if err := errors.Join(b.add(aboutName, append(about, '\n')), b.add(keysName, append(keys, '\n'))); err != nil {
		return err
	}
	return b.add(settingsName, b.Settings)
}

// A failing card is when a backup is wanted most, so records and files that cannot be read are only counted.

func (b *writer) records() error {
	var more map[string][]byte
	if b.More != nil {
		var err error
		if more, err = b.More(); err != nil {
			b.contents.Unreadable++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if err := b.add(recordsPrefix+name, more[name]); err != nil {
			return err
		}
	}
	names, err := b.Records.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return more[name] != nil })
	for i := 0; i < len(names) && err == nil; i++ {
		var content []byte
		switch content, err = b.Records.Read(names[i]); {
		case errors.Is(err, records.ErrDamaged):
			b.contents.Unreadable, err = b.contents.Unreadable+1, nil
		case errors.Is(err, fs.ErrNotExist):
			err = nil
		case err == nil:
			err = b.add(recordsPrefix+names[i], content)
		}
	}
	return err
}

func (b *writer) files(ctx context.Context) error {
	data := os.DirFS(string(b.Folder))
	visit := func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() && !strings.Contains(path, "/.") { // not a draft
			if content, err = read(data, path, entry); err == nil {
				b.contents.Files++
				return errors.Join(b.add(filesPrefix+path, content), ctx.Err())
			}
		}
		switch {
		case errors.Is(err, syscall.EIO), errors.Is(err, errUnfit):
			b.contents.Unreadable++
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return b.Folder.Unusable(err)
		}
		return nil
	}
	for _, top := range slices.Concat(copied()) {
		if err := fs.WalkDir(data, top, visit); err != nil {
			return err
		}
	}
	return nil
}

// errUnfit is a file that a restore would refuse. The box makes none.
var errUnfit = errors.New("the file cannot be in a backup")

func read(data fs.FS, path string, entry fs.DirEntry) ([]byte, error) {
	if !entry.Type().IsRegular() || !mayHold(path) {
		return nil, errUnfit
	}
	file, err := data.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(content) > maxFile {
		return nil, errUnfit
	}
	return content, err
}

func (b *writer) store(ctx context.Context) (err error) {
	if b.contents.Store, err = b.Export(ctx, b); err != nil {
		return err
	}
	return b.endPart(b.part.Len())
}

// Write takes the store's lines. They go in parts, since tar must know an entry's size beforehand.
func (b *writer) Write(lines []byte) (int, error) {
	const partSize = 1 << 20
	b.part.Write(lines)
	if end := bytes.LastIndexByte(lines, '\n'); end >= 0 && b.part.Len() >= partSize {
		return len(lines), b.endPart(b.part.Len() - len(lines) + end + 1)
	}
	return len(lines), nil
}

func (b *writer) endPart(size int) error {
	b.parts++
	return b.add(partName(b.parts), b.part.Next(size))
}
