package appliance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"unseenet-box/appliance/internal/backup"
	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/backups"
	"unseenet-box/appliance/internal/web/gate"
	"unseenet-box/internal/machine"
	"unseenet-box/node"
)

func openBackup(file io.Reader, passphrase string) (*backup.Archive, error) {
	a, err := backup.Open(file, passphrase, machine.SpareKiB())
	if err != nil {
		return nil, err
	}
	return a, a.Fits(Version)
}

// lockFor gives the passphrase of the restored box. A backup holds the bare keys,
// so that it needs one passphrase alone, and that one takes the place of a lock's.
func (b *Box) lockFor(locked bool, ofBackup string) string {
	if locked {
		return cmp.Or(b.Passphrase, ofBackup)
	}
	return b.Passphrase
}

// stageBackup lays a whole box out beside the present one, which it leaves alone. The caller has the claim, and unstages after an error.
func (b *Box) stageBackup(ctx context.Context, a *backup.Archive, lock string) (folder.Folder, error) {
	dir, err := b.folder().Stage()
	if err != nil {
		return dir, err
	}
	staged := &Box{Data: string(dir), Cost: b.Cost, Random: b.Random, Log: b.Log}
	kept, err := staged.openRecords(a.Keys)
	if err == nil {
		err = a.Unpack(ctx, dir, kept)
	}
	if err != nil {
		return dir, err
	}
	// A box that ran without a page has no role, and was hidden. It must not be offered the public one (UN-RFC 0023 section 6.3).
	p, err := profileIn(kept).Load()
	if err != nil {
		return dir, fmt.Errorf("%w (%w)", backup.ErrDamaged, err)
	}
	p.Role, p.Joined = cmp.Or(p.Role, homeRole), true
	note := backup.Note{Made: a.Made, Restored: true}
	if err := cmp.Or(profileIn(kept).Save(p), kept.Write(settingsRecord, a.Settings), backup.Last(kept).Save(note)); err != nil {
		return dir, err
	}
	_, err = staged.saveKeys(a.Keys, lock)
	return dir, err
}

// restore is for the page. After an error nothing has changed; otherwise the box is the backup's, even if the power goes now.
func (s *station) restore(ctx context.Context, file io.Reader, passphrase string) (restored backups.Restored, err error) {
	err = s.alone(func() (err error) {
		restored, err = s.stageRestore(ctx, file, passphrase)
		return err
	})
	return restored, err
}

func (s *station) stageRestore(ctx context.Context, file io.Reader, passphrase string) (backups.Restored, error) {
	if err := s.checkBlank(ctx); err != nil {
		return backups.Restored{}, err
	}
	a, err := openBackup(file, passphrase)
	if err != nil {
		return backups.Restored{}, err
	}
	b, lock := s.box, s.box.lockFor(a.Locked || s.chosen.Locked, passphrase)
	restored := backups.Restored{
		Made: a.Made, Onion: a.Keys.OnionKey().Address(), Locked: lock != "", AsBackup: lock == passphrase, Config: b.Config != "",
	}
	var programs []node.SettingFinding
	if a.Settings, programs, err = node.KeepPrograms(nil, a.Settings); err != nil {
		return restored, fmt.Errorf("the backup's settings cannot be read (%w); restore it with unseenet-box restore", err)
	}
	for _, left := range programs {
		restored.Programs = append(restored.Programs, left.Subject)
	}
	staged, err := b.stageBackup(ctx, a, lock)
	if err == nil {
		_, absent := os.Stat(filepath.Join(staged.Records(), gate.PasswordRecord))
		restored.NoPassword, err = absent != nil, s.suit(staged)
	}
	if err == nil {
		err = b.folder().Decide()
	}
	if err != nil {
		return restored, errors.Join(err, b.folder().Unstage())
	}
	s.restart(b.folder().Settle)
	return restored, nil
}

// checkBlank looks further than the setup, which a box that ran without a page has never been through.
func (s *station) checkBlank(ctx context.Context) error {
	inUse := errors.New("this box is in use, and its keys and posts would be lost; finish setting it up, make a backup of it, and reset it first")
	if s.chosen.Joined || s.box.folder().UsedTor() {
		return inUse
	}
	if s.box.folder().HasSafetyCopies() {
		return errors.New("this box is in use, and its safety copies of sticks would be lost; finish setting it up, make a backup of it, and reset it first")
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	posts, err := s.openExport(ctx)
	var held node.Exported
	if err == nil {
		held, err = posts.Export(ctx, io.Discard)
	}
	if err != nil {
		return fmt.Errorf("the box cannot see whether it is blank, for %w; restart it and try again", err)
	} else if held.Articles > 0 {
		return inUse
	}
	return nil
}

// suit fits a staged box to the way that this one is run.
func (s *station) suit(staged folder.Folder) error {
	// Without --config, a box whose settings lack its bridges waits for them by itself.
	if _, err := os.Stat(staged.Bridged()); err == nil && s.box.Config != "" && len(s.chosen.Settings.Tor().Bridges) == 0 && !s.options.NoTor {
		return errors.New("the old box hid its use of Tor behind bridges, and this one would not; start it with a --config that names them")
	}
	// The browser has just been told to trust this one.
	certificate, err := os.ReadFile(s.box.folder().Certificate())
	if err != nil {
		return nil
	}
	return machine.ReplaceFile(staged.Certificate(), certificate, 0o600)
}

// Restore makes a box in a folder that holds none. ask gives the backup's passphrase.
func (b *Box) Restore(ctx context.Context, file io.Reader, ask func() (string, error)) error {
	if err := b.checkRestorable(); err != nil {
		return err
	}
	passphrase, err := ask()
	if err != nil {
		return err
	}
	a, err := openBackup(file, passphrase)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	lock := b.lockFor(a.Locked, passphrase)
	if err := b.restoreInto(ctx, a, lock); err != nil {
		return err
	}
	b.say(fmt.Sprintf("Restored the backup of %s into %s.", web.Date(a.Made), b.Data))
	b.say("Node key: " + a.Keys.Node().Public().String())
	b.say("Onion address: " + a.Keys.OnionKey().Address())
	if lock == passphrase {
		b.say("The box is locked, now under the backup's passphrase.")
	} else if lock != "" {
		b.say("The box is locked under the passphrase in " + PassphraseVariable + ".")
	}
	b.say("It has the old box's settings, and needs no --config. Start it with: unseenet-box run --data " + shellWord(b.Data))
	b.warn("never run the old box again: two boxes with one address take each other's visitors")
	return nil
}

func (b *Box) checkRestorable() error {
	content, err := b.folder().Content()
	if err == nil && (content != folder.Nothing || !b.folder().Blank()) {
		err = fmt.Errorf("%s already holds a box or a part of one, which a restore never replaces; give --data a new folder", b.Data)
	}
	return err
}

func (b *Box) restoreInto(ctx context.Context, a *backup.Archive, lock string) error {
	dir := b.folder()
	_, absent := os.Stat(b.Data)
	claim, err := b.takeFolder(ctx)
	if err != nil {
		return err
	}
	defer claim.Close()
	keysLock, err := dir.LockKeys() // so that no other command makes a box meanwhile
	if err != nil {
		return err
	}
	defer keysLock.Close()
	if err := b.checkRestorable(); err != nil {
		return err
	}
	if _, err = b.stageBackup(ctx, a, lock); err == nil {
		return dir.Commit()
	}
	if dir.Unstage() == nil && errors.Is(absent, fs.ErrNotExist) {
		_, _ = os.RemoveAll(dir.Runtime()), os.Remove(b.Data) // an empty folder does no harm
	}
	return fmt.Errorf("nothing was changed: %w", err)
}
