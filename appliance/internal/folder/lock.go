package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrClaimed is a folder that another process is using.
var ErrClaimed = errors.New("another unseenet-box is using the data folder")

// Claim takes the folder for one box, or gives ErrClaimed. The claim lasts until
// the file is closed in every process that has it, so a crash leaves none behind.
func (f Folder) Claim() (*os.File, error) {
	if err := os.MkdirAll(f.Runtime(), 0o700); err != nil {
		return nil, f.Unusable(err)
	}
	// A restored backup may have lost the mode, which is all that guards the control socket.
	_ = os.Chmod(f.Runtime(), 0o700) // some file systems have no modes
	return f.lock(filepath.Join(f.Runtime(), "lock"), os.O_RDWR|os.O_CREATE, syscall.LOCK_EX|syscall.LOCK_NB)
}

// InUse tells whether the folder is claimed. It makes no file, and two who ask do not take each other for a box.
func (f Folder) InUse() (bool, error) {
	file, err := f.lock(filepath.Join(f.Runtime(), "lock"), os.O_RDONLY, syscall.LOCK_SH|syscall.LOCK_NB)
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

// LockKeys waits until nobody else is reading or making the keys. Closing the file ends the lock.
func (f Folder) LockKeys() (*os.File, error) { return f.lock(string(f), os.O_RDONLY, syscall.LOCK_EX) }

func (f Folder) lock(path string, flag, how int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, f.Unusable(err)
	}
	if err = syscall.Flock(int(file.Fd()), how); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrClaimed
	}
	return nil, f.Unusable(err)
}
