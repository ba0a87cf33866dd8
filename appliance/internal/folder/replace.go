package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"unseenet-box/internal/machine"
)

// A box is replaced by another, or by nothing, in steps that are each one rename. Staged has no effect.
// Once it is the replacement, the old box goes; once that is arriving, its files move up.

func (f Folder) staged() string      { return f.join("staged") }
func (f Folder) replacement() string { return f.join("replacement") }
func (f Folder) arriving() string    { return f.join("arriving") }

// Stage gives an empty folder in which to lay out the box that is to replace this one. The caller has the claim.
func (f Folder) Stage() (Folder, error) {
	if err := f.Unstage(); err != nil {
		return "", err
	}
	return Folder(f.staged()), Folder(f.staged()).Make()
}

// Unstage forgets what was staged.
func (f Folder) Unstage() error { return f.Unusable(os.RemoveAll(f.staged())) }

// Commit makes what was staged, and synced, the box. Nothing may have the old one open.
func (f Folder) Commit() error {
	if err := f.rename(f.staged(), f.replacement()); err != nil {
		return f.Unusable(err)
	}
	return f.Settle()
}

// Settle finishes a Commit that was interrupted, and forgets what was only staged. The caller has the claim.
func (f Folder) Settle() error {
	if _, err := os.Lstat(f.replacement()); err == nil {
		if err := f.clear(); err != nil {
			return f.Unusable(err)
		}
		if err := f.rename(f.replacement(), f.arriving()); err != nil {
			return f.Unusable(err)
		}
	}
	entries, err := os.ReadDir(f.arriving())
	if errors.Is(err, fs.ErrNotExist) {
		_ = f.Unstage() // it does no harm on a disk that cannot be written
		return nil
	}
	for _, entry := range entries {
		// The lock in the runtime folder is the claim, and stays.
		if to := f.join(entry.Name()); err == nil && to != f.Runtime() {
			err = f.rename(filepath.Join(f.arriving(), entry.Name()), to)
		}
	}
	if err == nil {
		err = errors.Join(os.RemoveAll(f.arriving()), machine.SyncFolder(string(f)))
	}
	return f.Unusable(err)
}

func (f Folder) clear() error {
	defer machine.BlankLater(f.Keys()...)()
	for _, path := range f.parts() {
		if err := errors.Join(machine.RemoveDrafts(path), machine.RecordFile{Path: path}.Remove()); err != nil {
			return err
		}
	}
	return machine.SyncFolder(string(f))
}

func (f Folder) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return machine.SyncFolder(string(f))
}
