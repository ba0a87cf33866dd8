package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// InUse tells whether the folder is claimed. It makes no file.
func (f Folder) InUse() (bool, error) {
	file, err := f.lock(filepath.Join(f.Runtime(), "lock"), os.O_RDONLY, syscall.LOCK_NB)
	switch {
	case err == nil:
		return false, file.Close()
	case errors.Is(err, ErrClaimed):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	}
	return false, err
}
