package appliance

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/onntp"
)

// DockOptions say what to dock, and where.
type DockOptions struct {
	// Path is a vault, or the root of a stick that holds one.
	Path string
	// Node is a node's HOST:PORT.
	Node string
	// Data is the folder under which a safety copy is kept, if any.
	Data       string
	Passphrase func() (string, error)
	Progress   func(step string)
}

// DockReport is what a docking did, failures included.
type DockReport = dock.Report

// Dock syncs and renews the identities in a vault.
func Dock(ctx context.Context, o DockOptions) DockReport {
	options := dock.Options{
		Path: o.Path, Passphrase: o.Passphrase, SpareKiB: machine.SpareKiB(),
		Node: o.Node, Dial: onntp.Direct, Patience: 4 * time.Second,
		Now: time.Now, Random: rand.Reader, Progress: o.Progress,
	}
	if o.Data != "" {
		options.Copies = filepath.Join(o.Data, "safety-copies")
	}
	return dock.Run(ctx, options)
}
