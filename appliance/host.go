package appliance

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"unseenet-box/appliance/internal/keyring"
	"unseenet-box/hw"
	"unseenet-box/internal/machine"
)

// host is what outlasts a restart, a reset and a restore: the claim on the folder, the page's server and the log.
type host struct {
	box          *Box
	options      RunOptions
	claim        *os.File
	listen, http endpoint
	page         *pageServer
	log          *sharedLog

	// file and opened are the last keys, so that a restart does not ask for the passphrase again.
	file   keyring.File
	opened keyring.Keys

	// listened is set once the node's port has been open.
	listened bool
	carried  heritage
	// mishap is why the last reset or restore did not happen.
	mishap  error
	machine machinePart
}

// run serves the page, and one station after another, until ctx ends.
func (h *host) run(ctx context.Context) (err error) {
	h.log = h.box.keepLog()
	if h.page, err = h.openPage(); err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return h.page.serve(ctx) })
	if h.box.firmware != nil {
		parts.Go(func() error { h.mindMachine(ctx); return nil })
	}
	parts.Go(func() error {
		for ctx.Err() == nil {
			if err := h.live(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return parts.Wait()
}

// live is one station's life, and what it asked to have done afterwards.
func (h *host) live(ctx context.Context) error {
	h.showLight(hw.Starting)
	if err := h.openKeys(ctx); err != nil {
		return err
	}
	s, err := h.newStation()
	if err != nil {
		return err
	}
	// An owner restarts or resets a box whose node is ill, so how the node ended must stop neither.
	h.machine.living.Store(s)
	err = s.run(ctx)
	h.machine.locked.Store(s.choicesNow().Locked)
	if h.machine.living.Store(nil); err != nil && ctx.Err() == nil {
		h.box.Log.Warn("the node did not stop cleanly", "error", err)
		err = nil
	}
	if h.mishap = (*s.between.Load())(); h.mishap != nil {
		h.box.Log.Error("the box could not be reset or restored", "error", h.mishap)
		return errors.Join(err, h.box.folder().Settle())
	}
	return err
}

// openKeys makes the keys of a new box, and waits for the passphrase of a locked one.
func (h *host) openKeys(ctx context.Context) error {
	b := h.box
	file, made, err := b.loadOrMakeKeys()
	switch h.machine.locked.Store(file.Locked); {
	case err != nil:
		return err
	case file.Equal(h.file):
		return nil
	case made != nil:
		h.opened = *made
	case !file.Locked:
		h.opened, err = b.unlock(file)
	default:
		h.opened, err = h.unlockKeys(ctx, file)
	}
	if err != nil {
		return err
	}
	h.file = file
	b.sayNodeKey(h.opened)
	return nil
}

// unlockKeys turns to the page if the variable does not do, for the passphrase may have been changed there.
func (h *host) unlockKeys(ctx context.Context, file keyring.File) (keyring.Keys, error) {
	if b := h.box; b.Passphrase != "" {
		k, err := file.Open(b.Passphrase, machine.SpareKiB())
		if !errors.Is(err, keyring.ErrPassphrase) {
			return k, err
		}
		b.warn("the passphrase in " + PassphraseVariable + " is wrong")
	}
	h.showLight(hw.NeedsAttention)
	h.machine.awaiting.Store(true)
	defer h.machine.awaiting.Store(false)
	return h.awaitPassphrase(ctx, file)
}

func (h *host) showLight(p hw.Pattern) {
	if led := h.box.Board.LED; led != nil {
		led.Show(p)
	}
}
