package updating

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"unseenet-box/updates"
)

const (
	day = 24 * time.Hour
	// firstLook lets Tor connect, and a trial end.
	firstLook = 15 * time.Minute
	// longestWait spreads a release over the boxes (UN-RFC 0062 section 6.1, item 4).
	longestWait = 2 * day
	// maxTries ends the restarts for a release that is staged and yet never tried.
	maxTries = 2
)

// between draws a time, so that nobody can tell a box by its rhythm.
func (m *Manager) between(least, most time.Duration) time.Duration {
	var drawn [8]byte
	_, _ = io.ReadFull(m.o.Random, drawn[:]) // the least will do too
	return least + time.Duration(binary.LittleEndian.Uint64(drawn[:])%uint64(most-least))
}

// step does what is due without the owner.
func (m *Manager) step(ctx context.Context) {
	v, now := m.View(), m.o.Now()
	m.mu.Lock()
	found, lookDue := m.saved.Found, !time.Now().Before(m.nextLook)
	m.mu.Unlock()
	switch {
	case v.Job != nil:
	case found.Unasked && v.Staged.Version != found.Version:
		m.note(func(s *Saved) { s.Found.Unasked = false })
	case found.Unasked && (v.Locked || v.Manual || v.Address == ""):
		// It would start at the next power cut, which the owner has not asked for either.
		if m.o.Updater.Discard(ctx) == nil {
			m.note(func(s *Saved) { s.Found.Unasked, s.Found.Tries = false, 0 })
		}
	case found.Unasked:
		if !m.o.InUse() {
			_ = m.o.Restart() // the next tick tries again
		}
	case !v.Looks():
	case v.Planned && found.Due.After(now.Add(longestWait)): // the clock has gone back
		m.note(func(s *Saved) { s.Found.Due = now.Add(m.between(0, longestWait)) })
	case v.Planned && !found.Due.After(now) && !m.o.InUse():
		_ = m.start(Fetching, m.fetchUnasked) // as above
	case lookDue:
		_ = m.Look()
	}
}

var errNoAddress = errors.New("the box has no address to look at; give it one first")

// Look begins to read the head of the bundle at the address.
func (m *Manager) Look() error {
	if m.View().Address == "" {
		return errNoAddress
	}
	return m.start(Looking, func(ctx context.Context, _ *job) error {
		_, _ = m.look(ctx) // View tells of a failure
		return nil
	})
}

// look gives the newer version at the address, or "".
func (m *Manager) look(ctx context.Context) (string, error) {
	address := m.View().Address
	version, err := m.readHead(ctx, address)
	m.mu.Lock()
	switch {
	case m.saved.Address != address:
		err = errStopped
	case err == nil:
		m.looked, m.lookFailure, m.nextLook = m.o.Now(), "", time.Now().Add(m.between(18*time.Hour, day))
	default:
		if m.nextLook = time.Now().Add(m.between(2*time.Hour, 6*time.Hour)); ctx.Err() == nil {
			m.lookFailure = err.Error()
		}
	}
	if m.mu.Unlock(); err != nil {
		return "", err
	}
	// What the box has staged by itself and is no longer on offer must not start at the next power cut, nor bar its successor.
	if v := m.View(); v.Unasked && v.Staged.Version != "" && v.Staged.Version != version {
		if err := m.o.Updater.Discard(ctx); err != nil {
			return "", err
		}
		_ = m.Refresh(ctx) // or else the next tick does
	}
	m.note(func(s *Saved) {
		if now := m.o.Now(); version == "" {
			s.Found = Found{}
		} else if version != s.Found.Version {
			s.Found = Found{Version: version, Since: now, Due: now.Add(m.between(0, longestWait))}
		}
	})
	return version, nil
}

func (m *Manager) readHead(ctx context.Context, address string) (version string, err error) {
	file, _, err := m.o.Open(ctx, address)
	if err != nil {
		return "", err
	}
	defer file.Close()
	release, err := m.o.Updater.Check(ctx, io.LimitReader(file, updates.MaxHead))
	if notNewer(err) {
		return "", nil
	}
	return release.Version, err
}

// notNewer goes by the text, which is all of an error that comes from init.
func notNewer(err error) bool { return err != nil && strings.Contains(err.Error(), updates.NotNewer) }

// Fetch begins to install a version that was found at the address, at the owner's word.
func (m *Manager) Fetch(version string) error {
	if v := m.View(); version == "" || v.Found.Version != version {
		return errors.New("that version is no longer on offer; look again")
	}
	return m.start(Fetching, func(ctx context.Context, j *job) error { return m.fetch(ctx, j, version) })
}

func (m *Manager) fetch(ctx context.Context, j *job, version string) error {
	file, size, err := m.o.Open(ctx, m.View().Address)
	if err != nil {
		return err
	}
	defer file.Close()
	return m.install(ctx, j, file, size, version)
}

// fetchUnasked looks first: a release that has been withdrawn is left alone, and one that has replaced it gets its own wait.
func (m *Manager) fetchUnasked(ctx context.Context, j *job) error {
	waited := m.View().Found.Version
	// The next try is set first, so that not even a crash makes them come thick and fast.
	m.note(func(s *Saved) { s.Found.Due = m.o.Now().Add(m.between(6*time.Hour, day)) })
	if version, err := m.look(ctx); err != nil || version != waited {
		return err
	}
	if err := m.fetch(ctx, j, waited); err != nil {
		return err
	}
	m.note(func(s *Saved) { s.Found.Unasked, s.Found.Tries = true, s.Found.Tries+1 })
	return nil
}

// planned tells whether the box is to install what it found by itself (UN-RFC 0062 section 6.1, items 1 and 5).
func (v View) planned() bool {
	f := v.Found
	return f.Version != "" && v.Looks() && v.Staged.Version == "" && !v.Manual && !v.Locked && !f.Declined && f.Tries < maxTries && !v.HasFailed(f.Version)
}

// Looks tells whether the box looks at an address by itself just now.
func (v View) Looks() bool {
	return v.Address != "" && v.Publisher.Fingerprint != "" && !v.Publisher.Forked && !v.OnTrial
}

// HasFailed tells whether a version has failed on this box.
func (v View) HasFailed(version string) bool { return slices.Contains(v.Failed, version) }
