// Package appliance puts the parts of the box together: its folder and keys, the
// node, the page and the dock.
package appliance

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"unseenet-box/appliance/internal/confine"
	"unseenet-box/appliance/internal/folder"
	"unseenet-box/appliance/internal/logcap"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/hw"
	"unseenet-box/internal/vault"
)

// Version is the box's release.
const Version = "0.1.0"

// PassphraseVariable names the variable that locks a new box and opens a locked one.
const PassphraseVariable = "UNSEENET_NODE_PASSPHRASE"

// Box is a data folder, and the world as the box is to see it.
type Box struct {
	Data string
	// Config is the path of a node.toml, or empty for the settings that the box keeps itself.
	Config string
	// Passphrase is that of PassphraseVariable. Ask is called if it is empty and one is needed.
	Passphrase string
	Ask        func(prompt string) (string, error)
	// Cost is that of a new lock.
	Cost vault.Cost

	// Out gets results; Err gets progress and warnings.
	Out, Err io.Writer
	Log      *slog.Logger
	Now      func() time.Time
	Random   io.Reader
	Dial     func(ctx context.Context, address string) (net.Conn, error)
	Board    hw.Board

	// firmware is nil on an ordinary machine.
	firmware *system.Firmware
	users    confine.Children
}

// NewLog gives a log with a cap on repeats, and a function that writes the last counts.
func NewLog(w io.Writer, verbose bool) (log *slog.Logger, flush func()) {
	return logcap.New(w, verbose)
}

// shellWord quotes a path for a command that people will paste.
func shellWord(path string) string {
	if strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789_./-") == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (b *Box) folder() folder.Folder { return folder.Folder(b.Data) }

// A box goes on when nobody reads its terminal, so these report no failure.

func (b *Box) say(line string) { _, _ = fmt.Fprintln(b.Out, line) }

func (b *Box) warn(line string) { _, _ = fmt.Fprintln(b.Err, "warning:", line) }
