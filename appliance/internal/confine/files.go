package confine

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"unseenet-box/internal/machine"
)

// Own makes one file, socket or folder the user's, but not what is in it. It is for whoever starts the user.
func (u User) Own(path string) error {
	if u == (User{}) {
		return nil
	}
	return os.Lchown(path, u.ID(), u.ID())
}

// Give makes a folder if need be, and makes it and all in it private to the user, who must not be running.
// What a restore has laid out is run's until then. Links, pipes and sockets are removed: the box keeps none there.
func (u User) Give(folder string) error {
	if u == (User{}) {
		return nil
	}
	if err := machine.MakeFolder(folder); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	var failures error
	_ = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = u.give(root, path)
		}
		if failures == nil { // one bad file must not cost the user the rest
			failures = err
		}
		return nil
	})
	return errors.Join(failures, root.Chmod(".", 0o700))
}

func (u User) give(root *os.Root, path string) error {
	info, err := root.Lstat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return root.Remove(path)
	}
	// The box gives no file two names, so the other may be that of a file which is not the user's.
	if stat := info.Sys().(*syscall.Stat_t); int(stat.Uid) == u.ID() || stat.Nlink > 1 && !info.IsDir() {
		return nil
	}
	return root.Lchown(path, u.ID(), u.ID())
}
