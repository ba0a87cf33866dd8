// Package bundle reads and writes an update's file: a tar archive with a signed head, and then a slot.
package bundle

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"unseenet-box/updates/internal/keylist"
)

// Limits, in octets.
const (
	MaxBundle = 256 << 20
	MaxHead   = 1 << 20
	maxSlot   = MaxBundle - 2*MaxHead
)

// The files in the archive, in their order. The signatures end the head.
const (
	descriptionName = "release.json"
	listsName       = "release-keys"
	sumsName        = "SHA256SUMS.txt"
	signaturesName  = "SHA256SUMS.txt.sig"
	slotName        = "unseenet-box.slot"
)

// ErrNotBundle is some other file.
var ErrNotBundle = errors.New("this is no update for the box; choose a file whose name ends in .unseenet-update, and do not unpack it")

func damaged(cause error) error {
	return fmt.Errorf("the update is damaged or was changed (%w); fetch it again", cause)
}

// Reader is a bundle whose head has been read.
type Reader struct {
	*Head
	source  *io.LimitedReader
	archive *tar.Reader
}

// Read reads the head, and not an octet more.
func Read(source io.Reader) (*Reader, error) {
	r := &Reader{source: &io.LimitedReader{R: source, N: MaxHead}}
	r.archive = tar.NewReader(r.source)
	var files []file
	for {
		header, err := r.archive.Next()
		if files == nil && (err == nil && header.Name != descriptionName || errors.Is(err, tar.ErrHeader) || ended(err)) {
			return nil, ErrNotBundle
		} else if err != nil {
			return nil, r.explain(err)
		}
		// A sparse file could be far longer than the octets that it takes.
		before := r.source.N
		data, err := io.ReadAll(io.LimitReader(r.archive, MaxHead))
		if err != nil {
			return nil, r.explain(err)
		} else if before-r.source.N != header.Size {
			return nil, damaged(tar.ErrHeader)
		}
		if header.Name == signaturesName {
			if r.Head, err = headOf(files, data); err != nil {
				return nil, err
			}
			r.source.N += MaxBundle - MaxHead
			return r, nil
		}
		files = append(files, file{header.Name, data})
	}
}

func ended(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func (r *Reader) explain(err error) error {
	switch {
	case r.source.N == 0:
		return fmt.Errorf("the update is too long: its head has %d MiB at most, and the whole %d MiB", MaxHead>>20, MaxBundle>>20)
	case ended(err):
		return errors.New("the update is cut short; fetch or copy it again")
	case errors.Is(err, tar.ErrHeader):
		return damaged(err)
	}
	return fmt.Errorf("the update did not arrive whole: %w", err)
}

// Spool gives the slot, if it is the one that the head names, in a file in folder.
// That has no name, so that nothing stays behind after a power cut.
func (r *Reader) Spool(folder string) (*os.File, error) {
	spool, err := os.CreateTemp(folder, "slot")
	if err != nil {
		return nil, notStored(err)
	}
	_ = os.Remove(spool.Name()) // it is of use even if it keeps its name
	if err = r.copySlot(spool); err == nil {
		err = r.checkSlot(spool)
	}
	if err != nil {
		spool.Close()
		return nil, err
	}
	return spool, nil
}

func notStored(err error) error {
	return fmt.Errorf("the update cannot be stored while it is checked (%w); if the card is full, make room and try again", err)
}

// copySlot passes over other files, which a later format may put before the slot.
func (r *Reader) copySlot(w io.Writer) error {
	for {
		header, err := r.archive.Next()
		if err != nil {
			return r.explain(err)
		}
		if header.Name == slotName {
			break
		}
	}
	hash := sha256.New()
	buffer := make([]byte, 128<<10)
	for left := r.Size; left > 0; {
		piece := buffer[:min(left, int64(len(buffer)))]
		if _, err := io.ReadFull(r.archive, piece); err != nil {
			return r.explain(err)
		}
		if _, err := io.MultiWriter(hash, w).Write(piece); err != nil {
			return notStored(err)
		}
		left -= int64(len(piece))
	}
	if [sha256.Size]byte(hash.Sum(nil)) != r.SlotSum {
		return damaged(errors.New("the slot does not match its checksum"))
	}
	return nil
}

func (h *Head) checkSlot(slot io.ReaderAt) error {
	inside, err := ReleaseOf(slot)
	if err == nil && inside != h.Release {
		err = fmt.Errorf("it says that it is %s for %s, but holds %s for %s", h.Version, h.Board, inside.Version, inside.Board)
	}
	if err != nil {
		return fmt.Errorf("the update was packed wrongly (%w); tell its publisher", err)
	}
	return nil
}

// Write writes a bundle whose slot comes from copySlot.
func (h *Head) Write(w io.Writer, copySlot func(io.Writer) error) error {
	archive := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, Format: tar.FormatUSTAR})
	}
	for _, f := range append(h.files, file{signaturesName, []byte(keylist.Release.Text(h.Signatures))}) {
		if err := begin(f.name, int64(len(f.data))); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	if err := begin(slotName, h.Size); err != nil {
		return err
	}
	if err := copySlot(archive); err != nil {
		return err
	}
	return archive.Close()
}
