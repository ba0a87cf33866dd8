package dock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/machine"
)

// firstDraft is a vault that is being placed. Like any draft, it is cleared by the next docking.
const firstDraft = "." + vaultName + ".draft-first"

var errHasVault = failure(CodeNotSaved, "the stick has a vault, or what is left of one, and the box never replaces that; use another stick")

// CheckBlank gives nil for a stick that has no vault, nor the copy that a docking left of one.
func CheckBlank(root string) error {
	for _, name := range []string{vaultName, vaultName + copySuffix} {
		if found, err := search(root, name); err != nil {
			return failure(CodeNoVault, "the stick cannot be read: %w", err)
		} else if len(found) > 0 {
			return errHasVault
		}
	}
	return nil
}

// Place puts a vault's file on a stick that has none, and reads it back. It changes no other file.
// However it ends, the stick has the whole vault or none. writable is as in Options.
func Place(root string, content []byte, writable func(write func() error) error) error {
	// The folder is opened before writable has seen that the stick is in. So the vault cannot
	// land on the bare folder of one that is pulled, and no symbolic link leads out of it.
	stick, err := os.OpenRoot(root)
	if err == nil {
		defer stick.Close()
		err = writable(func() error { return place(stick, content) })
	}
	if _, coded := errors.AsType[codedError](err); coded {
		return err
	} else if errors.Is(err, fs.ErrExist) {
		return failure(CodeNotSaved, "something else lies where the vault belongs, in Unseenet/data; move it on a computer, or use another stick")
	} else if err != nil {
		return failure(CodeNotSaved, "the stick cannot be written (%w); check that it is in, and neither full nor read-only, and try again", err)
	}
	return nil
}

func place(stick *os.Root, content []byte) error {
	root := stick.Name()
	if err := CheckBlank(root); err != nil {
		return err
	}
	folders := []string{"Unseenet", "Unseenet/data"}
	if _, err := stick.Stat("UNSEENET-PORTABLE"); err == nil { // the first client then looks beside this
		folders = []string{"data"}
	}
	var home string
	for _, home = range folders {
		if info, err := stick.Lstat(home); err == nil && !info.IsDir() {
			return fs.ErrExist
		}
		if err := errors.Join(stick.MkdirAll(home, 0o700), machine.SyncFolder(filepath.Join(root, filepath.Dir(home)))); err != nil {
			return err
		}
	}
	draft, path := filepath.Join(home, firstDraft), filepath.Join(home, vaultName)
	_ = stick.Remove(draft) // that of a try which was cut short, if any
	file, err := stick.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close() // it is synced by then
	if owner, err := stick.Stat("."); err == nil {
		machine.GiveToOwner(file, owner)
		for _, folder := range folders {
			machine.GivePathsToOwner(owner, filepath.Join(root, folder))
		}
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync()); err == nil {
		err = holds(filepath.Join(root, draft), content)
	}
	if err == nil {
		err = renameBesideNothing(stick, draft, path)
	}
	if err != nil {
		_ = stick.Remove(draft)
		return err
	}
	// FAT writes where a renamed file lies only with the file.
	return errors.Join(file.Sync(), machine.SyncFolder(filepath.Join(root, home)), holds(filepath.Join(root, path), content))
}

// renameBesideNothing renames within a folder, unless the new name is taken.
func renameBesideNothing(stick *os.Root, from, to string) error {
	folder, err := stick.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	fd := int(folder.Fd())
	if err := unix.Renameat2(fd, filepath.Base(from), fd, filepath.Base(to), unix.RENAME_NOREPLACE); !errors.Is(err, unix.EINVAL) {
		return err
	}
	// File systems in user space, like NTFS's, do not know the flag.
	if _, err := stick.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return fs.ErrExist
	}
	return stick.Rename(from, to)
}

// Peek gives the file of a stick's vault, and writes nothing.
func Peek(root string) ([]byte, error) {
	path, err := Find(root)
	if err != nil {
		return nil, err
	}
	content, _, err := readFile(path)
	return content, err
}

// Swap replaces the vault on a stick, if that is still the file that Peek gave. The stick must be writable.
func Swap(root string, peeked, content []byte, spareKiB uint64) error {
	s, err := openStick(Options{Path: root, Confined: true, SpareKiB: spareKiB})
	if err != nil {
		return err
	}
	defer s.close()
	s.content = peeked
	return s.replace(content)
}
