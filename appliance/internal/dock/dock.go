// Package dock syncs and renews the identities in a person's vault (UN-RFC 0029
// and 0044). The vault may be their only copy: it records only what a node was
// seen to serve, and is written once, at the end, if anything changed.
package dock

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/internal/vault"
)

// DirectPatience is for a node that is not behind Tor. A box holds its port while the node starts.
const DirectPatience = 15 * time.Second

// Options are all that a docking is handed.
type Options struct {
	// Path is a vault, or the root of a stick that holds one.
	Path string
	// Confined keeps a symbolic link from leading out of Path, for a stick that may be a stranger's.
	Confined bool
	// Copies is the folder that keeps the safety copy. Without one, the copy
	// lies beside the vault while that is being replaced.
	Copies string
	// Passphrase is asked once the vault is found fit to dock.
	Passphrase func() (string, error)
	// Key, if it is set, stands in for Passphrase. It is told where the vault is.
	Key func(path string) (vault.Key, error)
	// Writable, if it is set, runs whatever writes to the stick.
	Writable func(write func() error) error
	// SpareKiB is the memory that unlocking the vault, and then reading it, may take.
	SpareKiB uint64

	Node string
	Dial onntp.Dialer
	// Patience is how long the node may take to greet. A look-up may take three
	// times as long, and a post nine.
	Patience time.Duration
	// IfUnreachable is what to do about a node that does not answer.
	IfUnreachable string

	Now    func() time.Time
	Random io.Reader
	// Progress is told of each step that may take a while, in words fit for a terminal.
	Progress func(step string)
}

// Run docks one stick. Whatever happens, failures too, is in the report.
func Run(ctx context.Context, o Options) Report {
	d := &Docked{options: o}
	defer d.Close()
	report := newReport(o.Node)
	if report.Error = ProblemOf(d.open()); report.Error == nil {
		report = d.Sync(ctx, Plan{})
		var err error
		if report.Written, err = d.Save(); err != nil {
			report.Error = ProblemOf(err)
		}
	}
	if d.stick != nil {
		report.Vault, report.SafetyCopy = d.stick.path, d.stick.copy
	}
	report.conclude()
	return report
}

// Plan narrows a sync. The zero Plan does everything, now.
type Plan struct {
	// Only names the identities to visit, unless it is nil.
	Only []string
	// Hold names identities that are to publish nothing yet, so that each can do so at a
	// time of its own (UN-RFC 0029 section 11). One whose state has news is not held.
	Hold []string
}

// docking is one sync, on a copy of the vault.
type docking struct {
	Options
	Plan
	stick *stick
	key   vault.Key
	vault *vault.Vault
	// edited is when the vault was last changed since it was opened, if it was.
	edited time.Time
}

// visitAll gives an error only for what stops every identity alike.
func (d *docking) visitAll(ctx context.Context, report *Report) error {
	for _, id := range d.vault.Identities() {
		if d.Only != nil && !slices.Contains(d.Only, id.Name) {
			continue
		}
		result, err := d.visit(ctx, id)
		if ctx.Err() != nil && err != nil {
			err = errInterrupted
		}
		result.Error = ProblemOf(err)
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
