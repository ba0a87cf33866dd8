// Package ripening ripens keys on this machine, and keeps their chains (UN-RFC 0025).
// It never needs more of a key than its public half.
package ripening

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/ripen"
)

// chainFormat is a manifest's "ripening" object, with the member "key" added.
const chainFormat = "chain 1"

// Chains is a folder with a folder for each key. That holds "chain", the finished
// segments, and "work", the checkpoints of the next. Several processes may use it.
type Chains struct {
	Dir string
	Log *slog.Logger
	// Seal is set for a key that the disk must not give away. Dir is then that key's own
	// folder, and is never made here: a prover that is late cannot bring a forgotten key back.
	Seal *Seal
}

func (c Chains) path(key keys.Public, name string) string {
	if c.Seal != nil {
		return filepath.Join(c.Dir, name)
	}
	return filepath.Join(c.Dir, keys.B32(key[:]), name)
}

// Record is a small file in a key's folder, which it makes when it is first saved.
func (c Chains) Record(key keys.Public, name, format string) machine.Record {
	return record{c, key, machine.RecordFile{Path: c.path(key, name), Format: format}}
}

type record struct {
	chains Chains
	key    keys.Public
	file   machine.RecordFile
}

func (r record) Load() ([]byte, error) {
	data, err := r.file.Load()
	if err != nil {
		return nil, err
	}
	return r.chains.Seal.open(data)
}

func (r record) Save(data []byte) error {
	sealed, err := r.chains.Seal.close(data)
	if err := errors.Join(err, r.chains.makeFolder(r.key)); err != nil {
		return err
	}
	return r.file.Save(sealed)
}

func (c Chains) makeFolder(key keys.Public) error {
	if c.Seal != nil {
		return nil
	}
	return os.MkdirAll(c.path(key, ""), 0o700)
}

// Keys lists those that have a folder.
func (c Chains) Keys() (list []keys.Public, err error) {
	entries, err := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if key, err := keys.ParsePublic("ed25519:" + entry.Name()); err == nil {
			list = append(list, key)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return list, err
}

// Chain gives a key's finished segments, all of which were verified before they were saved.
func (c Chains) Chain(key keys.Public) (chain ripen.Chain, err error) {
	data, err := c.Record(key, "chain", chainFormat).Load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	var saved canon.Value
	if err == nil {
		saved, err = canon.Parse(data)
	}
	if err == nil {
		chain, err = ripen.ParseChain(saved)
	}
	if err == nil && !saved.Get("key").Is(key.String()) {
		err = errors.New("it is another key's")
	}
	if err != nil {
		c.Log.Warn("a key's chain cannot be read, so it is taken from the network or ripened again; check the disk", "error", err)
		return nil, nil
	}
	return chain, nil
}

// Adopt makes a chain from elsewhere the key's, unless the one here is that or goes on from it.
// Of two that have parted it keeps the one given, since nodes take only what extends theirs.
func (c Chains) Adopt(ctx context.Context, key keys.Public, chain ripen.Chain) error {
	if held, err := c.Chain(key); err != nil || held.Extends(chain) {
		return err
	}
	if err := ripen.Verify(ctx, key, chain, 0); err != nil {
		return err
	}
	return c.replace(key, chain, func(held ripen.Chain) bool { return !held.Extends(chain) })
}

// replace saves a verified chain, if it is still better than the one that is held.
func (c Chains) replace(key keys.Public, chain ripen.Chain, better func(held ripen.Chain) bool) error {
	lock, err := c.open(key, "", os.O_RDONLY, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer lock.Close()
	if held, err := c.Chain(key); err != nil || !better(held) {
		return err
	}
	// Twice, so that the previous copy has every finished segment too.
	file, data := c.Record(key, "chain", chainFormat), chain.Value().With("key", canon.String(key.String())).Canonical()
	return errors.Join(file.Save(data), file.Save(data))
}

// ErrBusy is a key that another process is ripening.
var ErrBusy = errors.New("another process is ripening this key")

// open locks a file in a key's folder, or for "" the folder.
func (c Chains) open(key keys.Public, name string, flag, lock int) (*os.File, error) {
	if err := c.makeFolder(key); err != nil {
		return nil, err
	}
	return openLocked(c.path(key, name), flag, lock)
}

// openLocked locks a file until it is closed or the process dies.
func openLocked(path string, flag, lock int) (*os.File, error) {
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o600) // a pipe in its place must not hold the caller up
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), lock); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
}
