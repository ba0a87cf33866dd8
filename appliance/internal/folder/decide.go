package folder

import (
	"os"
	"slices"
)

// Decide is the step of Commit after which there is no way back, and may be taken while the old box
// is still open. Settle does the rest, now or at the next start.
func (f Folder) Decide() error { return f.Unusable(f.rename(f.staged(), f.replacement())) }

// Blank tells whether a Commit would remove nothing. A folder without a box may hold safety copies or chains.
func (f Folder) Blank() bool {
	return !slices.ContainsFunc(f.parts(), func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}
