package appliance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/machine"
)

// holdsBox tells a box from an empty folder. Anything else is an error, and is left as it is.
func (b *Box) holdsBox() (bool, error) {
	content, err := b.folder().Content()
	switch content {
	case folder.ReferenceNode:
		err = fmt.Errorf("%s is a folder of unseenet-node, which the box does not change; take it over with\n"+
			"  unseenet-box import --from %s --data NEW-FOLDER\nand then run with --data NEW-FOLDER", b.Data, shellWord(b.Data))
	case folder.Unsettled:
		err = fmt.Errorf("a reset or a restore in %s has not finished; unseenet-box run --data %s finishes it", b.Data, shellWord(b.Data))
	case folder.UnfinishedImport:
		err = fmt.Errorf("an import into %s has not finished; wait for it, or run unseenet-box import again", b.Data)
	}
	return content == folder.Box, err
}

// needBox is for commands that would make no sense on a new box.
func (b *Box) needBox() error {
	holds, err := b.holdsBox()
	if err == nil && !holds {
		return fmt.Errorf("there is no box in %s; give --data the folder that the box runs with", b.Data)
	}
	return err
}

// makeFolder is for commands that start a new box if there is none.
func (b *Box) makeFolder() error {
	if _, err := b.holdsBox(); err != nil {
		return err
	}
	return b.folder().Make()
}

// claim waits a moment, for a box that was just stopped may not be quite gone.
func (b *Box) claim(ctx context.Context) (claim *os.File, err error) {
	err = whileClaimed(ctx, 2*time.Second, func() (err error) {
		claim, err = b.folder().Claim()
		return err
	})
	if errors.Is(err, folder.ErrClaimed) {
		err = fmt.Errorf("%w %s; stop it first, or give --data another folder", err, b.Data)
	}
	return claim, err
}

func whileClaimed(ctx context.Context, limit time.Duration, try func() error) error {
	const pause = 50 * time.Millisecond
	for ; ; limit -= pause {
		if err := try(); !errors.Is(err, folder.ErrClaimed) || limit <= 0 {
			return err
		}
		if !idle.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// keys gives the box's keys, after making them if the folder is new.
func (b *Box) keys() (k keyring.Keys, locked bool, err error) {
	file, made, err := b.loadOrMakeKeys()
	if err != nil {
		return keyring.Keys{}, false, err
	}
	if made != nil {
		return *made, file.Locked, nil // without a second run of Argon2
	}
	k, err = b.unlock(file)
	return k, file.Locked, err
}

// openRecords touches nothing on the disk.
func (b *Box) openRecords(k keyring.Keys) (*records.Folder, error) {
	return records.Open(records.Options{Dir: b.folder().Records(), Key: k.Box, Random: b.Random, Log: b.Log})
}

// loadOrMakeKeys holds the lock on the keys, so that two first starts agree.
func (b *Box) loadOrMakeKeys() (file keyring.File, made *keyring.Keys, err error) {
	lock, err := b.folder().LockKeys()
	if err != nil {
		return file, nil, err
	}
	defer lock.Close()
	if _, err := b.holdsBox(); err != nil { // an import may have begun meanwhile
		return file, nil, err
	}
	if file, err = keyring.Load(b.folder(), b.Log); !errors.Is(err, keyring.ErrNone) {
		return file, nil, err
	}
	k, err := keyring.Generate(b.Random)
	if err != nil {
		return file, nil, err
	}
	file, err = b.saveKeys(k, b.Passphrase)
	return file, &k, err
}

func (b *Box) saveKeys(k keyring.Keys, passphrase string) (keyring.File, error) {
	file, err := b.sealKeys(k, passphrase)
	if err != nil {
		return file, err
	}
	return file, keyring.Save(b.folder(), file)
}

func (b *Box) sealKeys(k keyring.Keys, passphrase string) (keyring.File, error) {
	if spare := machine.SpareKiB(); passphrase != "" && spare < uint64(b.Cost.KiB) {
		return keyring.File{}, fmt.Errorf("locking the box takes %d MiB of memory for a moment, and %d are free; "+
			"free some, or leave the box unattended, without %s", b.Cost.KiB>>10, spare>>10, PassphraseVariable)
	}
	return keyring.Seal(k, passphrase, b.Cost, b.Random)
}

func (b *Box) unlock(file keyring.File) (keyring.Keys, error) {
	if !file.Locked {
		if b.Passphrase != "" {
			b.warn("this box is not locked: it was made without " + PassphraseVariable + ", so setting that now has no effect; lock it on its page")
		}
		return file.Open("", 0)
	}
	passphrase, err := b.passphrase("the box in " + b.Data)
	if err != nil {
		return keyring.Keys{}, err
	}
	k, err := file.Open(passphrase, machine.SpareKiB())
	if errors.Is(err, keyring.ErrPassphrase) {
		err = fmt.Errorf("%w; give the one that the box was locked with, in %s or at the prompt", err, PassphraseVariable)
	}
	if err != nil {
		return k, fmt.Errorf("cannot unlock the box in %s: %w", b.Data, err)
	}
	return k, nil
}

func (b *Box) passphrase(of string) (string, error) {
	if b.Passphrase != "" {
		return b.Passphrase, nil
	}
	passphrase, err := b.Ask("Node passphrase: ")
	if err != nil {
		return "", fmt.Errorf("%s is locked, and %w; set %s, or run this in a terminal", of, err, PassphraseVariable)
	}
	return passphrase, nil
}
