// Package journal is what a gateway remembers: typed tables in one bbolt file, with sealed values.
// Everything in it can be rebuilt, so a damaged file is set aside and a new one begun.
package journal

import (
	"errors"
	"sync"

	"unseenet-box/internal/keys"
)

// ErrDamaged ends whatever was begun on a journal that has since been set aside. The next try finds an empty one.
var ErrDamaged = errors.New("the gateway's journal was damaged; it is set aside, and is being rebuilt from the group and the other network")

// State says what Open found.
type State int

// The states.
const (
	Kept State = iota
	New
	// SetAside is a new journal in the place of a damaged one, which has ".damaged" added to its name.
	SetAside
)

type entry struct {
	key   string
	value []byte // nil deletes
}

// store is an ordered map that changes all at once.
type store interface {
	get(key string) ([]byte, error)
	// scan gives up to limit entries with a prefix that sort after a key.
	scan(prefix, after string, limit int) ([]entry, error)
	apply(changes []entry) error
	// hide gives the name under which a text is filed.
	hide(text string) string
	// renew sets the store aside and begins an empty one.
	renew() error
	close() error
}

// Journal is safe for several goroutines, each with a Session of its own.
type Journal struct {
	mu      sync.Mutex
	store   store
	state   State
	life    int // how often it was set aside while open
	commits int
}

// Open opens or makes the journal at path. One that is damaged, or sealed with another key, is set aside.
func Open(path string, key keys.Secret) (*Journal, error) {
	f := &file{path: path, key: key}
	state, err := f.open()
	if errors.Is(err, ErrDamaged) {
		state, err = SetAside, f.renew()
	}
	if err != nil {
		return nil, err
	}
	return &Journal{store: f, state: state}, nil
}

// KeyOf derives a journal's key from the gateway's.
func KeyOf(gateway keys.Private) keys.Secret {
	seed := gateway.Seed()
	return keys.Hash("UNSEENET-BOX-GATEWAY-JOURNAL-1", seed[:])
}

// State is what Open found, or SetAside if damage was met since.
func (j *Journal) State() State {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state
}

// Commits counts the writes since Open.
func (j *Journal) Commits() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.commits
}

// Close drops what no session has committed.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.store.close()
}
