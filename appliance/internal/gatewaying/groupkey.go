package gatewaying

import (
	"errors"
	"slices"

	"unseenet-box/gateway"
	"unseenet-box/internal/vault"
)

// Place is where the group key is kept.
type Place string

// The places. UN-RFC 0023 section 3.2 would have it off the box.
const (
	OnStick Place = "stick"
	InFile  Place = "file"
	OnBox   Place = "box"
)

var errKeyInUse = errors.New("the groups were made with the group key, which cannot be replaced; hand them over to another key instead")

// MakeKey makes the group key. Another can take its place until a group has been published, so one that was mislaid at once costs nothing.
func (m *Manager) MakeKey(place Place, passphrase string) error {
	m.keyWork.Lock()
	defer m.keyWork.Unlock()
	if !m.View().KeyIsNew() {
		return errKeyInUse
	}
	key, err := gateway.NewKey(m.o.Random)
	if err != nil {
		return err
	}
	var download []byte
	if place != OnBox {
		if download, err = m.sealFor(place, key, passphrase); err != nil {
			return err
		}
	}
	return m.offering(download, func(k *kept) error {
		if k.Published > 0 || k.Owns {
			return errKeyInUse
		}
		if k.Owner, k.Group = string(key.Public()), (gateway.Key{}); place == OnBox {
			k.Group = key
		}
		return nil
	})
}

// offering is a change that also replaces the download. That may be the only copy of its key, so it stays unless the change is saved.
func (m *Manager) offering(download []byte, edit func(*kept) error) error {
	if err := m.change(edit); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.download = download
	return nil
}

// KeyIsNew is true while nothing has been signed with the group key, if there is one.
func (v View) KeyIsNew() bool { return v.Published == 0 && !v.Owns && !v.Job.Working }

// noteOwned needs m.mu. A gateway that is off shows no groups, and its key must not then pass for new.
func (m *Manager) noteOwned(status gateway.Status) {
	owned := func(g gateway.GroupStatus) bool { return g.Owner != "" && string(g.Owner) == m.kept.Owner }
	if m.kept.Owns || !slices.ContainsFunc(status.Groups, owned) {
		return
	}
	m.kept.Owns = true
	if err := keptIn(m.o.Records).Save(m.kept); err != nil {
		m.o.Log.Error("the gateway's record cannot be saved; check the card", "error", err)
	}
}

// CopyKey puts a key that the box keeps in another place too.
func (m *Manager) CopyKey(place Place, passphrase string) error {
	m.keyWork.Lock()
	defer m.keyWork.Unlock()
	m.mu.Lock()
	key := m.kept.Group
	m.mu.Unlock()
	if !key.IsSet() || place == OnBox {
		return errors.New("the group key is not on the box; copy its file on a computer")
	}
	download, err := m.sealFor(place, key, passphrase)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.download = download
	return err
}

// sealFor gives the file only if it is to be downloaded.
func (m *Manager) sealFor(place Place, key gateway.Key, passphrase string) (download []byte, err error) {
	file, err := key.Seal(m.o.Random, gateway.GroupKey, passphrase, m.o.Cost)
	if err != nil || place == InFile {
		return file, err
	}
	return nil, m.writeStick(fileName(key.Public().Fingerprint()), file)
}

// Download gives nil once the box has restarted, or a group has been published.
func (m *Manager) Download() (name string, file []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.kept.KeyFile(), m.download
}

// OpenKey opens the group key in a file or, without one, on a stick that is plugged in.
func (m *Manager) OpenKey(file []byte, passphrase string) (key gateway.Key, err error) {
	m.keyWork.Lock()
	defer m.keyWork.Unlock()
	v := m.View()
	if v.Owner == "" {
		return key, errors.New("there is no group key yet; make one first")
	}
	if len(file) == 0 {
		if file, err = m.readStick(v.KeyFile()); err != nil {
			return key, err
		}
	}
	switch key, err = gateway.OpenKey(file, gateway.GroupKey, passphrase); {
	case errors.Is(err, vault.ErrPassphrase):
		return gateway.Key{}, Faults{"passphrase": "that passphrase does not open the group key; type it again"}
	case err != nil:
		return gateway.Key{}, err
	case string(key.Public()) != v.Owner:
		return gateway.Key{}, errors.New("that file holds another key; use the one named " + v.KeyFile())
	}
	return key, nil
}

// ForgetKey takes the group key off the box, for an owner who has shown a copy of it.
func (m *Manager) ForgetKey(copied gateway.Key) error {
	return m.offering(nil, func(k *kept) error {
		if !copied.IsSet() || copied != k.Group {
			return errors.New("that key is not on the box")
		}
		k.Group = gateway.Key{}
		return nil
	})
}
