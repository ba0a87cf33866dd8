// Package machine is what several parts of the box ask of the Linux machine
// under them.
package machine

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ReplaceFile gives path its new content all at once: after a power cut it
// holds the old or the new. It keeps its owner. A symbolic link at path is itself replaced.
func ReplaceFile(path string, data []byte, perm fs.FileMode) error {
	return ReplaceFileBy(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReplaceFileBy is ReplaceFile for content that is too large to hold in memory.
func ReplaceFileBy(path string, perm fs.FileMode, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path)+"*")
	if err != nil {
		return err
	}
	defer draft.Close()   // it is synced by then
	_ = draft.Chmod(perm) // FAT has no modes; elsewhere a failure leaves the strictest
	if old, err := os.Stat(path); err == nil {
		GiveToOwner(draft, old)
	}
	if err = errors.Join(write(draft), draft.Sync()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	// On FAT the new name points to the old content until the file itself is synced again.
	return errors.Join(draft.Sync(), SyncFolder(filepath.Dir(path)))
}

// GiveToOwner hands file to the owner of another, so that root never locks a
// person out of their own files. Nobody else can do so, or needs to.
func GiveToOwner(file *os.File, of fs.FileInfo) {
	if stat, ok := of.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}

// GivePathsToOwner is GiveToOwner for files that are not open. It follows no link at their end.
func GivePathsToOwner(of fs.FileInfo, paths ...string) {
	if stat, ok := of.Sys().(*syscall.Stat_t); ok {
		for _, path := range paths {
			_ = os.Lchown(path, int(stat.Uid), int(stat.Gid))
		}
	}
}

// RemoveDrafts removes what an interrupted ReplaceFile left beside path.
// Nobody may be replacing path meanwhile.
func RemoveDrafts(path string) error {
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(path)) {
			err = errors.Join(err, os.Remove(filepath.Join(filepath.Dir(path), entry.Name())))
		}
	}
	return err
}

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".draft-" }
