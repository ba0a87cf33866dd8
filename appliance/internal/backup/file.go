package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"unseenet-box/internal/machine"
)

// File is a place for a backup.
type File struct {
	Path    string
	replace bool
}

// FileAt takes a folder to mean a file in it with the usual name.
func FileAt(path string, now time.Time, replace bool) (File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(path, "/") {
		path = filepath.Join(path, Name(now))
	}
	f := File{path, replace}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return f, f.unwritable(err)
	}
	return f, f.vacant()
}

func (f File) vacant() error {
	switch info, err := os.Lstat(f.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return f.unwritable(err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; name one, or - for standard output", f.Path)
	case !f.replace:
		return fmt.Errorf("%s exists; name another file, or add --force to replace it", f.Path)
	}
	return nil
}

func (f File) unwritable(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot write %s (%w); name a file in a folder that has room, and that you may write to", f.Path, err)
}

// Write gives the file its name only once it is whole and synced.
func (f File) Write(write func(io.Writer) error) error {
	dir := filepath.Dir(f.Path)
	draft, err := os.CreateTemp(dir, ".unfinished-backup-*")
	if err != nil {
		return f.unwritable(err)
	}
	defer func() { _, _ = draft.Close(), os.Remove(draft.Name()) }() // after a success both fail
	err = write(draft)
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == draft.Name() {
		return f.unwritable(cause)
	} else if err := cmp.Or(err, f.vacant()); err != nil {
		return err
	}
	if err := cmp.Or(draft.Sync(), draft.Close()); err != nil {
		return f.unwritable(err)
	}
	if err := cmp.Or(os.Rename(draft.Name(), f.Path), machine.SyncFolder(dir)); err != nil {
		return f.unwritable(err)
	}
	return nil
}
