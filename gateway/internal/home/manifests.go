package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// recently is how long a manifest is trusted without being fetched again.
const recently = 10 * time.Minute

// known is what has been seen of a group's manifest.
type known struct {
	// served is what the node gave at that time, or nil.
	served *manifest.Manifest
	at     time.Time
	// newest is the best that any node has served.
	newest *manifest.Manifest
}

func (k known) recent(now time.Time) bool { return !k.at.After(now) && now.Sub(k.at) < recently }

// current does not go back to an older manifest, in which a removed gateway would be one again (UN-RFC 0041 section 3.1).
func (k known) current(now time.Time) *manifest.Manifest {
	if k.served == nil || k.newest == nil || k.newest.Expired(now) {
		return k.served
	}
	return k.newest
}

// serial is the highest that was seen, or 0.
func (k known) serial() int64 {
	if k.newest == nil {
		return 0
	}
	return max(k.newest.Serial, 0)
}

// Manifest asks the node each time. It fetches only what may have changed, since nodes limit look-ups.
func (c *Client) Manifest(ctx context.Context, group string) (*manifest.Manifest, error) {
	k, err := c.lookUp(ctx, group, c.known(group).recent(c.o.Now()))
	if err != nil {
		return nil, err
	} else if k.served == nil {
		return nil, ErrNoGroup
	}
	return k.current(c.o.Now()), nil
}

// LastManifest asks nobody. It is the last that was fetched or published, or nil.
func (c *Client) LastManifest(group string) *manifest.Manifest {
	return c.known(group).current(c.o.Now())
}

// recall is for a manifest's terms. Where they have risen since, the node's refusal says so.
func (c *Client) recall(ctx context.Context, group string) (known, error) {
	if k := c.known(group); k.recent(c.o.Now()) {
		return k, nil
	}
	return c.lookUp(ctx, group, false)
}

// lookUp also finds a key-bound manifest that the node must ask others for (UN-RFC 0041 section 4.2).
func (c *Client) lookUp(ctx context.Context, group string, unlessUnchanged bool) (known, error) {
	if _, _, ok := manifest.SplitID(group); !ok {
		return known{}, fmt.Errorf("%w: a Group ID is a name, @ and a fingerprint", ErrNoGroup)
	}
	err := c.reading.ask(ctx, func(s *session) error {
		numbers, err := s.enter(group)
		if err != nil && !errors.Is(err, ErrNoGroup) {
			return err
		}
		was, looked := s.looked[group]
		delete(s.looked, group)
		carried, changed := err == nil, true
		if carried && looked && unlessUnchanged {
			if changed, err = s.manifestSince(was, numbers); err != nil {
				return err
			}
		}
		if changed {
			if err := c.fetchManifest(s, group); err != nil {
				return err
			}
		}
		if carried {
			noteIn(s.looked, group, numbers)
		}
		return nil
	})
	return c.known(group), err
}

// manifestSince tells whether a manifest may have come into the selected group between two moments.
func (s *session) manifestSince(was, now onntp.Group) (came bool, err error) {
	if now.High <= was.High || now.High-was.High > 4*pageSize {
		return now != was, nil
	}
	err = s.Headers("Control", was.High+1, now.High, func(_ int64, value string) { came = came || strings.EqualFold(value, "manifest") })
	return came, err
}

func (c *Client) fetchManifest(s *session, group string) error {
	found, err := s.Manifests([]string{group})
	if err != nil {
		return err
	}
	k := c.known(group)
	k.served, k.at = nil, c.o.Now()
	if raw, ok := found[group]; ok {
		m, err := keybound.Verified(raw, group)
		if err != nil {
			return fmt.Errorf("its manifest of %s is not genuine: %w", group, err)
		}
		// A member's copy of a council's manifest proves nothing, so it is not remembered, and displaces no owner's.
		if m.Council == nil && m.Beats(k.newest) {
			k.newest = m
			c.keep(group, raw)
		}
		if !m.Expired(k.at) {
			k.served = m
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.groups) >= maxNoted { // strangers choose the inboxes that they are answered in
		maps.DeleteFunc(c.groups, func(group string, k known) bool { return k.newest == nil || manifest.IsKeyBound(group) })
	}
	c.groups[group] = k
	return nil
}

func (c *Client) known(group string) known {
	c.mu.Lock()
	k, ok := c.groups[group]
	c.mu.Unlock()
	if file, kept := c.fileOf(group); !ok && kept {
		raw, err := file.Load()
		if err == nil {
			k.newest, err = keybound.Verified(raw, group)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.o.Log.Warn("the last manifest seen of a group cannot be read, so the node's is believed; check the disk", "error", err)
		}
	}
	return k
}

// fileOf is where a manifest outlasts a restart. A key-bound one has none: that would tell who was written to.
func (c *Client) fileOf(group string) (_ machine.RecordFile, kept bool) {
	name := keys.Hash("unseenet-box manifest 1", []byte(group))
	return machine.RecordFile{Path: filepath.Join(workFolder(c.o.ChainFile), "manifests", keys.B32(name[:])), Format: "manifest 1"},
		c.o.ChainFile != "" && !manifest.IsKeyBound(group)
}

func (c *Client) keep(group string, raw []byte) {
	if file, kept := c.fileOf(group); kept {
		if err := errors.Join(machine.MakeFolder(filepath.Dir(file.Path)), file.Save(raw)); err != nil {
			c.o.Log.Warn("a group's manifest is remembered only until the gateway stops; let it write beside its key file", "error", err)
		}
	}
}
