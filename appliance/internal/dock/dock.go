// Package dock syncs and renews the identities in a person's vault (UN-RFC 0029
// and 0044). The vault may be their only copy: it records only what a node was
// seen to serve, and is written once, at the end, if anything changed.
package dock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/unicode/norm"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// Options are all that a docking is handed.
type Options struct {
	// Path is a vault, or the root of a stick that holds one.
	Path string
	// Copies is the folder that keeps the safety copy. Without one, the copy
	// lies beside the vault while that is being replaced.
	Copies string
	// Passphrase is asked once the vault is found fit to dock.
	Passphrase func() (string, error)
	// SpareKiB is the memory that unlocking the vault, and then reading it, may take.
	SpareKiB uint64

	Node string
	Dial onntp.Dialer
	// Patience is how long the node may take to greet. A look-up may take three
	// times as long, and a post nine.
	Patience time.Duration

	Now    func() time.Time
	Random io.Reader
	// Progress is told of each step that may take a while, in words fit for a terminal.
	Progress func(step string)
}

// Run docks one stick. Whatever happens, failures too, is in the report.
func Run(ctx context.Context, o Options) Report {
	report := Report{Node: o.Node, Identities: []Identity{}, Linked: []string{}}
	report.Error = problemOf(run(ctx, o, &report))
	report.conclude()
	return report
}

// docking is one unlocked vault.
type docking struct {
	Options
	stick *stick
	key   vault.Key
	vault *vault.Vault
}

func run(ctx context.Context, o Options, report *Report) error {
	s, err := openStick(o.Path, o.SpareKiB)
	if err != nil {
		return err
	}
	defer s.close()
	report.Vault = s.path
	d := &docking{Options: o, stick: s}
	if err := d.unlock(); err != nil {
		return s.withCopyHint(err)
	}
	if report.SafetyCopy, err = s.keepCopy(o.Copies); err != nil {
		return err
	}
	stopped := d.visitAll(ctx, report)
	if !d.vault.Changed() {
		s.tidy()
		return stopped
	}
	file, err := d.key.Seal(o.Random, d.vault.Plaintext())
	if err == nil {
		err = s.replace(file)
	}
	if err != nil {
		return err
	}
	report.Written = true
	return stopped
}

func (d *docking) unlock() error {
	passphrase, err := d.Passphrase()
	if err != nil {
		return failure(CodePassphrase, "%w", err)
	}
	d.Progress("Unlocking the vault")
	if d.key, err = vault.Derive(d.stick.content, passphrase, d.SpareKiB); err != nil {
		return vaultFailure(err)
	}
	plaintext, err := d.key.Open(d.stick.content)
	if err != nil {
		hint := ""
		if norm.NFC.String(passphrase) != norm.NFD.String(passphrase) {
			hint = " (a letter with an accent can be typed in two ways, and only the one first used will do)"
		}
		return failure(CodePassphrase, "%w; type it again%s, and if it is right, use another copy of the vault", err, hint)
	}
	if err := vault.CheckContent(plaintext, d.SpareKiB); err != nil {
		return vaultFailure(err)
	}
	if d.vault, err = vault.Parse(plaintext); err != nil {
		return vaultFailure(err)
	}
	return nil
}

func vaultFailure(err error) error {
	if errors.Is(err, vault.ErrCost) {
		return failure(CodeTooCostly, "%w", err)
	}
	return failure(CodeDamaged, "%w; check the path, or use another copy of the vault", err)
}

// visitAll gives an error only for what stops every identity alike.
func (d *docking) visitAll(ctx context.Context, report *Report) error {
	for _, id := range d.vault.Identities() {
		result, err := d.visit(ctx, id)
		if ctx.Err() != nil && err != nil {
			err = errInterrupted
		}
		result.Error = problemOf(err)
		report.Identities = append(report.Identities, result)
		if ctx.Err() != nil {
			return errInterrupted
		}
		if result.Error != nil && result.Error.Code == CodeUnreachable {
			return err
		}
	}
	return nil
}

// say reports a step.
func (d *docking) say(step, name string) { d.Progress(fmt.Sprintf("%s %s", step, quoted(name))) }
