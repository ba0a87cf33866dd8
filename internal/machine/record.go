package machine

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
)

// Record is something small that outlasts a power cut.
type Record interface {
	// Load gives fs.ErrNotExist if nothing was ever saved.
	Load() ([]byte, error)
	Save(data []byte) error
}

// RecordFile is a Record in a file with a checksum, beside the copy that it replaced.
type RecordFile struct {
	Path string
	// Format is the content's name and version, like "clock 1".
	Format string
}

func (f RecordFile) previous() string { return f.Path + ".previous" }

func (f RecordFile) head(data []byte) []byte {
	return fmt.Appendf(nil, "unseenet-box %s %08x\n", f.Format, crc32.ChecksumIEEE(data))
}

// Load gives the previous copy if the last is missing or damaged.
func (f RecordFile) Load() ([]byte, error) {
	data, err := f.read(f.Path)
	if err == nil {
		return data, nil
	}
	if data, previousErr := f.read(f.previous()); previousErr == nil || errors.Is(err, fs.ErrNotExist) {
		return data, previousErr
	}
	return nil, err
}

func (f RecordFile) read(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	_, data, _ := bytes.Cut(file, []byte("\n"))
	if !bytes.HasPrefix(file, f.head(data)) {
		return nil, fmt.Errorf("%s is damaged, or of a later version", path)
	}
	return data, nil
}

// Save is for one writer at a time.
func (f RecordFile) Save(data []byte) error {
	_ = RemoveDrafts(f.Path) // they only waste room
	if _, err := f.read(f.Path); err == nil {
		if err := os.Rename(f.Path, f.previous()); err != nil {
			return err
		}
	}
	return ReplaceFile(f.Path, append(f.head(data), data...), 0o600)
}

// Remove forgets the record, which need not exist.
func (f RecordFile) Remove() error {
	return errors.Join(os.RemoveAll(f.previous()), os.RemoveAll(f.Path))
}

// RecordInMemory is a Record for simulations. It is for one goroutine at a time.
type RecordInMemory struct{ data []byte }

// Load gives what was last saved.
func (m *RecordInMemory) Load() ([]byte, error) {
	if m.data == nil {
		return nil, fs.ErrNotExist
	}
	return m.data, nil
}

// Save keeps a copy.
func (m *RecordInMemory) Save(data []byte) error {
	m.data = append([]byte{}, data...)
	return nil
}
