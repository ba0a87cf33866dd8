package appliance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// BackupVariable names the variable that holds a backup's passphrase.
const BackupVariable = "UNSEENET_BACKUP_PASSPHRASE"

// BackupOptions say what the backup command is to write.
type BackupOptions struct {
	// To is a file, a folder for one with the usual name, or "-" for Out.
	To           string
	Replace      bool
	WithoutPosts bool
	// Passphrase is called once all else is known to be in order.
	Passphrase func() (string, error)
}

// Backup writes a backup of a box that may be running, stopped or waiting for its passphrase.
func (b *Box) Backup(ctx context.Context, o BackupOptions) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if err := b.needBox(); err != nil {
		return err
	}
	target, err := b.backupTarget(o)
	if err != nil {
		return err
	}
	of := backedUp{withoutPosts: o.WithoutPosts}
	if of.keys, of.locked, err = b.keys(); err != nil {
		return err
	}
	if of.records, err = b.openRecords(of.keys); err != nil {
		return err
	}
	passphrase, err := o.Passphrase()
	if err != nil {
		return err
	} else if err := backup.CheckPassphrase(passphrase); err != nil {
		return err
	}
	var closeStore func()
	if of.posts, closeStore, err = b.openPosts(ctx, of.keys, o.WithoutPosts); err != nil {
		return err
	}
	defer closeStore()

	var note backup.Note
	write := func(w io.Writer) (err error) {
		note, err = b.writeBackup(ctx, w, passphrase, of)
		return err
	}
	report := b.Out
	if o.To == "-" {
		report, err = b.Err, write(b.Out)
	} else {
		err = target.Write(write)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if b.folder().CheckOwner() == nil { // root would leave a record that the box cannot read
		b.noteBackup(of.records, note)
	}
	b.reportBackup(report, target.Path, note, of)
	return nil
}

func (b *Box) backupTarget(o BackupOptions) (backup.File, error) {
	if o.To == "-" {
		return backup.File{Path: "standard output"}, nil
	}
	target, err := backup.FileAt(o.To, b.Now(), o.Replace)
	if err == nil && folder.Folder(target.Path).Within(b.Data) {
		err = fmt.Errorf("%s is in the data folder, and would be lost with it; name a place on another disk", target.Path)
	}
	return target, err
}

// openPosts reaches the running node, or else opens the store. The settings are those of
// --config, or else those that the node runs with, or else those that the box keeps.
func (b *Box) openPosts(ctx context.Context, k keyring.Keys, without bool) (posts control.Exporter, closeStore func(), err error) {
	settings, file, err := b.ownSettings(k)
	if err != nil {
		return posts, nil, err
	}
	var claim *os.File
	err = whileClaimed(ctx, 3*time.Second, func() (err error) {
		if posts, err = control.OpenExport(ctx, b.folder().Runtime()); errors.Is(err, control.ErrNotRunning) && !without {
			if err = b.folder().CheckOwner(); err == nil {
				claim, err = b.folder().Claim()
			}
		}
		return err
	})
	running := posts.Export != nil
	if b.Config != "" || !running {
		posts.Settings = file
	}
	if !running && b.Config == "" && len(file) == 0 {
		b.warn("the box has saved no node.toml, so the backup has the node's default settings; if the box runs with --config, give that here too")
	}
	switch {
	case without:
		posts.Export = node.ExportNothing
		return posts, func() {}, nil
	case running:
		return posts, func() {}, nil
	case err == nil, errors.Is(err, folder.ErrClaimed): // a box that waits for its passphrase has not opened its store
		var n *node.Node
		if n, err = b.openStopped(k, settings); err == nil {
			posts.Export = n.Export
			return posts, func() { _, _ = n.Close(), claim.Close() }, nil // nothing was written that matters
		}
		_ = claim.Close() // which may be nil
	}
	return posts, nil, fmt.Errorf("%w: %w\n--without-posts saves the keys and the settings alone", backup.ErrNoStore, err)
}

// openStopped takes a box that has used Tor to have the network's sources.
func (b *Box) openStopped(k keyring.Keys, settings node.Settings) (*node.Node, error) {
	guard := b.openClock()
	return b.openNode(k, &running{settings: settings, now: guard.Now, clock: guard, network: network{tor: b.folder().UsedTor()}})
}

func (b *Box) reportBackup(to io.Writer, path string, note backup.Note, of backedUp) {
	text := fmt.Sprintf("Wrote %s (%s): %s.\nOnion address: %s\n", path, web.Size(note.Size), note.Holds(), of.keys.OnionKey().Address())
	if of.locked {
		text += "This box is locked. Restored from this backup, it will be locked under the backup's passphrase.\n"
	}
	_, _ = io.WriteString(to, text) // the backup is good all the same
	if lost := note.Lost(); lost > 0 {
		b.warn("the backup lacks " + web.Count(lost, "item") + " that could not be read; check the disk")
	}
}
