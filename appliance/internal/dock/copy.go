package dock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
)

// A safety copy is the vault's file as it was found, still encrypted.

// copySuffix marks the copy beside the vault. A rename on FAT can be torn by a
// power cut, and UN-RFC 0007 section 2.3 wants nothing left on the host unasked.
const copySuffix = ".before-dock"

// keepCopy puts the safety copy in folder, if there is one.
func (s *stick) keepCopy(folder string) error {
	if folder == "" {
		return nil
	}
	// Named for the header's salt, which tells vaults apart and says nothing of their keys.
	const header, short = 33, 10
	sum := keys.Hash("unseenet-box safety copy", s.content[:header])
	path := filepath.Join(folder, keys.B32(sum[:short])+".vault")
	if holds(path, s.content) != nil {
		err := os.MkdirAll(folder, 0o700)
		if err == nil {
			err = writeChecked(path, s.content, 0o600)
		}
		if err != nil {
			return failure(CodeSafetyCopy, "no safety copy could be made (%w); choose a data folder that can be written", err)
		}
	}
	// Else a docking under sudo would shut the data folder's owner out of the next one.
	if data, err := os.Stat(filepath.Dir(folder)); err == nil {
		machine.GivePathsToOwner(data, path, folder)
	}
	s.copy = path
	return nil
}

// tidy removes what this or an interrupted docking left beside a vault that is
// known to be good. A stray copy would go on opening with an old passphrase.
func (s *stick) tidy() {
	beside := s.path + copySuffix
	// What stays is harmless, and is tried again at the next docking.
	_ = errors.Join(machine.RemoveDrafts(s.path), machine.RemoveDrafts(beside), os.Remove(beside))
}

func (s *stick) withCopyHint(err error) error { return fmt.Errorf("%w%s", err, copyHint(s.path)) }

// copyHint points to the copy that an interrupted docking left, if there is one.
func copyHint(path string) string {
	if _, err := os.Stat(path + copySuffix); err != nil {
		return ""
	}
	return fmt.Sprintf(". A docking was cut short, and left the vault as it was before in %s; you can rename that to %s",
		path+copySuffix, filepath.Base(path))
}
