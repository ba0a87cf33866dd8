// Package folder knows what lies where in a box's data folder, and who is using it.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"unseenet-box/internal/machine"
)

// Folder is the path of a data folder.
type Folder string

func (f Folder) join(name string) string { return filepath.Join(string(f), name) }

// Store is the node's own folder.
func (f Folder) Store() string { return f.join("store") }

// Keys are the files that hold the keys, in the order in which they are written and tried.
func (f Folder) Keys() []string { return []string{f.join("keys"), f.join("keys.copy")} }

// Runtime holds the lock and the control socket. It is private even where the
// owner made the data folder beforehand, and open to others.
func (f Folder) Runtime() string { return f.join("run") }

// Tor holds Tor's own state.
func (f Folder) Tor() string { return f.join("tor") }

// UsedTor is true of a box, or a folder of unseenet-node, that has been on the network.
func (f Folder) UsedTor() bool {
	_, noState := os.Lstat(f.Tor())
	_, noKey := os.Lstat(f.join("onion_key.vault"))
	return noState == nil || noKey == nil
}

// NoteTor makes UsedTor true, also where the Tor is the machine's and keeps its state elsewhere.
func (f Folder) NoteTor() error { return f.Unusable(machine.MakeFolder(f.Tor())) }

// Bridged is there if the box was last started with bridges.
func (f Folder) Bridged() string { return f.join("bridged") }

// Dates holds the clock and the timers. They have a folder because the node replaces them, and on the firmware it may not write beside the keys.
func (f Folder) Dates() string { return f.join("dates") }

// Clock is the file with the last time that was believed.
func (f Folder) Clock() string { return filepath.Join(f.Dates(), "clock") }

// Timers is the file with the dates of the timers that outlast a restart.
func (f Folder) Timers() string { return filepath.Join(f.Dates(), "timers") }

// Ripening holds the chains of the keys that the box ripens.
func (f Folder) Ripening() string { return f.join("ripening") }

// Records holds the settings, and what else the page is told.
func (f Folder) Records() string { return f.join("records") }

// Certificate is the page's, with its key. It is not sealed, for a locked box asks for its passphrase over TLS.
func (f Folder) Certificate() string { return f.join("page.pem") }

// SafetyCopies holds vaults as they were before a docking.
func (f Folder) SafetyCopies() string { return f.join("safety-copies") }

// HasSafetyCopies tells whether there is a file among them, or may be.
func (f Folder) HasSafetyCopies() bool {
	has := false
	_ = filepath.WalkDir(f.SafetyCopies(), func(_ string, entry fs.DirEntry, err error) error {
		has = has || !errors.Is(err, fs.ErrNotExist) && (err != nil || !entry.IsDir())
		return nil
	})
	return has
}

// Keeper holds the private posts that are kept for the household.
func (f Folder) Keeper() string { return f.join("keeper") }

// History is the file behind the page's charts.
func (f Folder) History() string { return f.join("history") }

// Gateway holds the journal of a Community box's gateway, its ripening and its socket.
func (f Folder) Gateway() string { return f.join("gateway") }

// parts are all that is the box's, and that a reset removes. The owner may keep other files beside them.
func (f Folder) parts() []string {
	return append(f.Keys(), f.Store(), f.Tor(), f.Bridged(), f.Dates(), f.Ripening(),
		f.Records(), f.Certificate(), f.SafetyCopies(), f.Keeper(), f.History(), f.Gateway())
}

func (f Folder) importMark() string { return f.join("import-unfinished") }

// Content is what a folder holds.
type Content int

// The contents, of which a folder has the last that applies.
const (
	Nothing Content = iota
	ReferenceNode
	Box
	UnfinishedImport
	// Unsettled is a reset or a restore that Settle will finish.
	Unsettled
)

// Content looks at the folder, which need not exist, and changes nothing.
func (f Folder) Content() (Content, error) {
	for _, sign := range []struct {
		content Content
		paths   []string
	}{
		{Unsettled, []string{f.replacement(), f.arriving()}},
		{UnfinishedImport, []string{f.importMark()}},
		{Box, append(f.Keys(), f.Store())},
		{ReferenceNode, []string{f.join("node_key.vault"), f.join("articles.sqlite")}},
	} {
		for _, path := range sign.paths {
			if _, err := os.Lstat(path); err == nil {
				return sign.content, nil
			} else if !errors.Is(err, fs.ErrNotExist) {
				return Nothing, f.Unusable(err)
			}
		}
	}
	return Nothing, nil
}

// Make makes the folder if it is not there, so that it outlasts a power cut.
func (f Folder) Make() error { return f.Unusable(machine.MakeFolder(string(f))) }

// Unusable adds the remedy to a failure to read or write in the folder, and leaves nil alone.
func (f Folder) Unusable(err error) error {
	remedy := "give --data a folder on a working disk"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		remedy = "run the box as the folder's owner, or give --data a folder that you may write to"
	case errors.Is(err, syscall.EROFS):
		remedy = "mount the disk for writing, or give --data another folder"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		remedy = "free some space on its disk"
	case errors.Is(err, syscall.ENOTDIR):
		remedy = "it needs a folder, not a file, in that place"
	}
	return fmt.Errorf("cannot use the data folder %s: %w; %s", f, err, remedy)
}

// CheckOwner refuses root in another user's box, which could not open the files that root would leave.
func (f Folder) CheckOwner() error {
	var keys syscall.Stat_t
	if os.Geteuid() != 0 || syscall.Stat(f.Keys()[0], &keys) != nil || keys.Uid == 0 {
		return nil
	}
	return fmt.Errorf("the box in %s belongs to user %d, and is stopped or locked; start or unlock it first, or put sudo -u '#%[2]d' before this command", f, keys.Uid)
}

// BeginImport marks the folder as no box yet, and clears what an earlier import left.
// The caller holds both locks, and has seen that there is no finished box.
func (f Folder) BeginImport() error {
	note := "An import into this folder has not finished. Run unseenet-box import again.\n"
	err := machine.ReplaceFile(f.importMark(), []byte(note), 0o600)
	for _, path := range append(f.Keys(), f.Store()) {
		if err == nil {
			err = os.RemoveAll(path)
		}
	}
	return f.Unusable(err)
}

// FinishImport makes the folder a box, in one step.
func (f Folder) FinishImport() error {
	if err := machine.SyncFolder(string(f)); err != nil {
		return f.Unusable(err)
	}
	return f.Unusable(errors.Join(os.Remove(f.importMark()), machine.SyncFolder(string(f))))
}

// Within tells whether the folder is other or would lie inside it, by whatever links.
func (f Folder) Within(other string) bool {
	outer, err := os.Stat(other)
	path, absErr := filepath.Abs(string(f))
	if err != nil || absErr != nil {
		return false
	}
	for ; ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, outer) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}
