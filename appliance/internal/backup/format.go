// Package backup writes and reads the one file that holds all of a box that cannot be
// fetched again: a tar archive, encrypted with age. docs/formats.md describes it.
package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/node"
)

const format = 1

// The entries, in their order.
const (
	aboutName     = "backup.json"
	keysName      = "keys.json"
	settingsName  = "node.toml"
	recordsPrefix = "records/"
	filesPrefix   = "files/"
	storePrefix   = "store/"
)

func partName(n int) string { return fmt.Sprintf("%s%08d.jsonl", storePrefix, n) }

// The limits. The disk bounds the rest.
const (
	maxSmall   = 2 << 20 // each of the first three entries
	maxFile    = 32 << 20
	maxEntries = 1_000_000 // besides the parts of the store
	maxPath    = 255
)

// What can be wrong with a backup. Each says what to do.
var (
	ErrPassphrase = errors.New("the passphrase does not open this backup; give the one that was chosen when it was made")
	ErrForeign    = errors.New("this file is not a backup of a box; choose the one whose name ends in .tar.age")
	ErrDamaged    = errors.New("the backup is cut short or damaged; copy it again from where you keep it, or use another")
	ErrNewer      = errors.New("the backup was made by a newer version of the box; update this one first")
)

// ErrNoStore is a box whose posts cannot be reached. Its keys and settings can still be saved.
var ErrNoStore = errors.New("the box's posts cannot be read now")

// About is the first entry.
type About struct {
	Format int `json:"unseenet-box-backup"`
	// Version is the release that made it, like "0.1.0".
	Version string    `json:"version"`
	Made    time.Time `json:"made"`
	// Locked is set if the box needed a passphrase to start.
	Locked bool `json:"locked"`
}

// Fits gives ErrNewer if a release may not know the records and facts of this backup.
func (a About) Fits(version string) error {
	numbers := func(version string) (n [3]int) {
		_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]) // what is missing counts as 0
		return n
	}
	if theirs, ours := numbers(a.Version), numbers(version); slices.Compare(theirs[:], ours[:]) > 0 {
		return ErrNewer
	}
	return nil
}

// Contents count what a backup holds besides the keys and the settings.
type Contents struct {
	Store node.Exported `json:"store"`
	Files int64         `json:"files"`
	// Unreadable counts the files and records that had to be left out.
	Unreadable int64 `json:"unreadable"`
	// Size is that of the encrypted file.
	Size int64 `json:"size"`
}

// Lost counts all that belongs in the backup and could not be read.
func (c Contents) Lost() int64 { return c.Unreadable + c.Store.Damaged }

// Name is the usual name of a backup. It says nothing of the box.
func Name(made time.Time) string {
	return "box-backup-" + made.UTC().Format(time.DateOnly) + ".tar.age"
}

type keysEntry struct {
	Box      []byte `json:"box_key"`
	NodeSeed []byte `json:"node_seed"`
	Onion    []byte `json:"onion_key"`
}

func entryOf(k keyring.Keys) keysEntry {
	return keysEntry{k.Box[:], k.NodeSeed[:], k.OnionKey()[:]}
}

func (e keysEntry) keys() (k keyring.Keys, ok bool) {
	if len(e.Box) != len(k.Box) || len(e.NodeSeed) != len(k.NodeSeed) || len(e.Onion) != len(k.Onion) {
		return k, false
	}
	return keyring.Keys{Box: [32]byte(e.Box), NodeSeed: [32]byte(e.NodeSeed), Onion: (*keyring.OnionKey)(e.Onion)}, true
}

// copied names the files and the folders that are taken as they are. With the clock,
// a new box whose own is years ahead does not let the restored posts expire.
func copied() (files, folders []string) {
	var f folder.Folder // whose paths are bare names
	return []string{f.Bridged(), f.Clock(), f.Timers()}, []string{f.Ripening(), f.Keeper(), f.SafetyCopies()}
}

// mayHold tells whether a file in the data folder can be in a backup.
func mayHold(path string) bool {
	files, folders := copied()
	top, _, inFolder := strings.Cut(path, "/")
	return slices.Contains(files, path) || inFolder && slices.Contains(folders, top) && fs.ValidPath(path) && len(path) <= maxPath &&
		!strings.Contains(path, "/.") && !strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' })
}
