package dock

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/internal/vault"
)

// Docked is a vault that is unlocked, and locked against other programs. It is safe for concurrent use.
type Docked struct {
	options Options
	key     vault.Key

	// syncing lets one Sync run at a time.
	syncing sync.Mutex

	saving sync.Mutex
	stick  *stick
	tidied bool

	mu sync.Mutex
	// vault and saved are replaced, and never changed. saved is what the stick holds.
	vault, saved *vault.Vault
	edited       time.Time
}

// Open finds the vault, checks that it can be written, and unlocks it. See ProblemOf for its errors.
func Open(o Options) (*Docked, error) {
	d := &Docked{options: o}
	if err := d.open(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Docked) open() (err error) {
	if d.stick, err = openStick(d.options); err != nil {
		return err
	}
	if err := d.unlock(); err != nil {
		return d.stick.withCopyHint(err)
	}
	d.saved = d.vault
	return d.stick.keepCopy(d.options.Copies)
}

func (d *Docked) unlock() error {
	plaintext, err := d.plaintext()
	if err != nil {
		return err
	}
	if err := vault.CheckContent(plaintext, d.options.SpareKiB); err != nil {
		return vaultFailure(err)
	}
	if d.vault, err = vault.Parse(plaintext); err != nil {
		return vaultFailure(err)
	}
	return nil
}

func (d *Docked) plaintext() (plaintext []byte, err error) {
	o := d.options
	if o.Key != nil {
		if d.key, err = o.Key(d.stick.path); err == nil {
			plaintext, err = d.key.Open(d.stick.content)
		}
		if err != nil && d.key.Fits(d.stick.content) {
			return nil, failure(CodeDamaged, "the vault is damaged; put another copy of it in its place")
		} else if err != nil {
			return nil, failure(CodePassphrase, "%w", err)
		}
		return plaintext, nil
	}
	passphrase, err := o.Passphrase()
	if err != nil {
		return nil, failure(CodePassphrase, "%w", err)
	}
	o.Progress("Unlocking the vault")
	if d.key, err = vault.Derive(d.stick.content, passphrase, o.SpareKiB); err != nil {
		return nil, vaultFailure(err)
	}
	if plaintext, err = d.key.Open(d.stick.content); err != nil {
		hint := ""
		if norm.NFC.String(passphrase) != norm.NFD.String(passphrase) {
			hint = " (a letter with an accent can be typed in two ways, and only the one first used will do)"
		}
		return nil, failure(CodePassphrase, "%w; type it again%s, and if it is right, use another copy of the vault", err, hint)
	}
	return plaintext, nil
}

func vaultFailure(err error) error {
	if errors.Is(err, vault.ErrCost) {
		return failure(CodeTooCostly, "%w", err)
	}
	return failure(CodeDamaged, "%w; check the path, or use another copy of the vault", err)
}

// Close lets other programs have the vault. It saves nothing.
func (d *Docked) Close() {
	if d.stick != nil {
		d.stick.close()
	}
}

// Path is the vault's file.
func (d *Docked) Path() string { return d.stick.path }

// Key opens and seals the vault.
func (d *Docked) Key() vault.Key { return d.key }

// Vault gives a copy of the vault as it is now.
func (d *Docked) Vault() *vault.Vault {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.vault.Copy()
}

// Change keeps what edit does, unless it fails. It does not wait for a Sync.
func (d *Docked) Change(edit func(*vault.Vault) error) (changed bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.vault.Copy()
	if err := edit(next); err != nil {
		return false, err
	}
	changed, d.vault = !next.Same(d.vault), next
	return changed, nil
}

// Edited notes that the person has just changed their state, which dates that change in the next Sync.
func (d *Docked) Edited() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.edited = d.options.Now()
}

// Unsaved tells whether the stick lacks anything.
func (d *Docked) Unsaved() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.vault.Same(d.saved)
}

// Sync merges and renews, and writes nothing to the stick. What is changed meanwhile is kept, and goes out with the next.
func (d *Docked) Sync(ctx context.Context, plan Plan) Report {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	d.mu.Lock()
	base := d.vault
	work := &docking{Options: d.options, Plan: plan, stick: d.stick, key: d.key, vault: base.Copy(), edited: d.edited}
	d.mu.Unlock()

	report := newReport(d.options.Node)
	report.Error = ProblemOf(work.visitAll(ctx, &report))
	report.conclude()

	d.mu.Lock()
	defer d.mu.Unlock()
	work.vault.Redo(base, d.vault)
	d.vault = work.vault
	return report
}

// Save replaces the vault on the stick and reads it back, if anything has changed.
func (d *Docked) Save() (written bool, err error) {
	d.saving.Lock()
	defer d.saving.Unlock()
	d.mu.Lock()
	now, saved := d.vault, d.saved
	d.mu.Unlock()
	if now.Same(saved) {
		// After a write that failed, the copy beside the vault may be the only whole one.
		if !d.tidied && holds(d.stick.path, d.stick.content) == nil {
			_ = d.options.write(CodeNotSaved, func() error { d.stick.tidy(); return nil }) // the next docking tries again
			d.tidied = true
		}
		return false, nil
	}
	file, err := d.key.Seal(d.options.Random, now.Copy().Plaintext())
	if err == nil {
		err = d.options.write(CodeNotSaved, func() error { return d.stick.replace(file) })
	}
	if err != nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saved, d.tidied = now, true
	return true, nil
}
