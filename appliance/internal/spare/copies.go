package spare

import (
	"context"
	"fmt"
	"io"
	"sync"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/vault"
)

const (
	statusCall desk.Call[[32]byte, *Status]  = "spare-status"
	putCall    desk.Call[deposit, struct{}]  = "spare-put"
	dropCall   desk.Call[[32]byte, struct{}] = "spare-drop"
)

// Answer has the shelf answer desks.
func (s *Shelf) Answer(calls *desk.Calls) {
	statusCall.Answer(calls, func(_ context.Context, id [32]byte) (*Status, error) { return s.status(id), nil })
	putCall.Answer(calls, func(_ context.Context, d deposit) (struct{}, error) { return struct{}{}, s.put(d) })
	dropCall.Answer(calls, func(_ context.Context, id [32]byte) (struct{}, error) {
		return struct{}{}, s.drop(func(k kept) bool { return k.ID == id })
	})
	desk.CopiesCall.Answer(calls, func(_ context.Context, o desk.Origin) ([]desk.Copy, error) { return s.find(o), nil })
}

// Copies is the desk's side of the shelf.
type Copies struct {
	desk *desk.Desk

	mu sync.Mutex
	// apart is set until the first copy of a vault that has just been restored.
	apart bool
}

// NewCopies has the desk bring the box's copy up to date at each sync and at the end, if the person has asked for one.
func NewCopies(d *desk.Desk) *Copies {
	c := &Copies{desk: d, apart: d.Restored()}
	refresh := func(ctx context.Context) error {
		if err := c.send(ctx, ""); err != nil {
			return fmt.Errorf("the box's copy of the vault is out of date: %w", err)
		}
		return nil
	}
	d.AfterSync(func(ctx context.Context, _ *desk.Round) error { return refresh(ctx) })
	d.AtEject(refresh)
	return c
}

func idOf(v *vault.Vault) [32]byte {
	return keys.Hash("unseenet-box vault copies", []byte(v.CopiesSecret()))
}

// Status is nil unless this box keeps copies of the vault.
func (c *Copies) Status(ctx context.Context) (*Status, error) {
	v := c.desk.Vault()
	if v.CopiesSecret() == "" {
		return nil, nil
	}
	return statusCall.Ask(ctx, c.desk, idOf(v))
}

// Keep makes the first copy. The stick learns of it first, so that there is none which it cannot have deleted.
func (c *Copies) Keep(ctx context.Context, name string) error {
	secret := make([]byte, 20)
	if _, err := io.ReadFull(c.desk.Random(), secret); err != nil {
		return err
	}
	err := c.desk.Note(func(v *vault.Vault) error {
		if v.CopiesSecret() == "" {
			v.SetCopiesSecret(keys.B32(secret))
		}
		return nil
	})
	if err == nil {
		err = c.desk.Save()
	}
	if err != nil {
		return err
	}
	return c.send(ctx, name)
}

func (c *Copies) send(ctx context.Context, name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	status, err := c.Status(ctx)
	if err != nil || status == nil && name == "" {
		return err
	}
	v := c.desk.Vault()
	plaintext, key := v.Plaintext(), c.desk.Docked().Key()
	d := deposit{ID: idOf(v), Name: name, Apart: c.apart, Digest: key.Digest(plaintext)}
	if name == "" && status.Digest == d.Digest {
		return nil
	}
	if d.File, err = key.Seal(c.desk.Random(), plaintext); err != nil {
		return err
	} else if len(d.File) > maxCopy {
		return errTooLarge
	}
	if _, err = putCall.Ask(ctx, c.desk, d); err == nil {
		c.apart = false
	}
	return err
}

// Drop deletes this box's copies, and has it make no more.
func (c *Copies) Drop(ctx context.Context) error {
	_, err := dropCall.Ask(ctx, c.desk, idOf(c.desk.Vault()))
	return err
}
