package appliance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/appliance/internal/web/backups"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

func (s *station) addBackup() error {
	backups.Add(s.routes, backups.Options{
		CheckPassword: s.gate.Check, Write: s.writeBackup, Last: backup.Last(s.records).Load, Restore: s.restore,
		Locked: func() bool { return s.state().Locked }, Now: s.box.Now, Log: s.box.Log,
	})
	return nil
}

func (s *station) writeBackup(ctx context.Context, w io.Writer, passphrase string, withoutPosts bool) (err error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	state := s.state()
	posts := control.Exporter{Export: node.ExportNothing}
	if !withoutPosts {
		if posts, err = s.openExport(ctx); err != nil {
			return fmt.Errorf("%w, for %w; the start page says why", backup.ErrNoStore, err)
		}
	}
	posts.Settings = state.file
	note, err := s.box.writeBackup(ctx, w, passphrase, backedUp{s.keys, state.Locked, s.records, posts, withoutPosts})
	if err == nil {
		s.box.noteBackup(s.records, note)
	}
	return err
}

// openExport gives a node that is starting a moment.
func (s *station) openExport(ctx context.Context) (control.Exporter, error) {
	const pause = 100 * time.Millisecond
	for left := applyPatience; ; left -= pause {
		posts, err := control.OpenExport(ctx, s.box.folder().Runtime())
		if !errors.Is(err, control.ErrNotRunning) {
			return posts, err
		} else if left <= 0 || ctx.Err() != nil || s.state().Node.Why != "" {
			return posts, control.ErrNotRunning
		}
		time.Sleep(pause)
	}
}

// backedUp is a box whose keys are open.
type backedUp struct {
	keys         keyring.Keys
	locked       bool
	records      *records.Folder
	posts        control.Exporter
	withoutPosts bool
}

func (b *Box) writeBackup(ctx context.Context, w io.Writer, passphrase string, of backedUp) (note backup.Note, err error) {
	cost := backup.DefaultCost
	if b.Cost == vault.FastCost() {
		cost = backup.FastCost
	}
	note = backup.Note{Made: b.Now().UTC().Truncate(time.Second), WithoutPosts: of.withoutPosts}
	note.Contents, err = backup.Write(ctx, w, passphrase, backup.Source{
		About: backup.About{Version: Version, Made: note.Made, Locked: of.locked}, Keys: of.keys, Settings: of.posts.Settings,
		Folder: b.folder(), Records: of.records, Export: of.posts.Export, Cost: cost, SpareKiB: machine.SpareKiB(),
		More: func() (map[string][]byte, error) { return gatewaying.ForBackup(ctx, of.records, b.folder().Gateway()) },
	})
	return note, err
}

// noteBackup only logs a failure, for the backup of a full disk is a good one.
func (b *Box) noteBackup(kept *records.Folder, note backup.Note) {
	if err := backup.Last(kept).Save(note); err != nil {
		b.Log.Warn("the backup is made, but the box cannot note that; check the disk", "error", err)
	}
}
