package journal

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Session is one goroutine's view of a part of the journal. It sees its own changes at once, and others see them
// after Commit. A failed read finds nothing, and fails the next Commit: so commit before acting on what is missing.
type Session struct {
	journal *Journal
	scope   string
	life    int
	changes map[string][]byte
	commits int
	// read has small values, and nil for missing ones, as they were when the journal had made readAt commits.
	read   map[string][]byte
	readAt int
	// forgetters empty what the busy tables have decoded.
	forgetters []func()
	err        error
}

// Session begins one. Tables of the same name in different scopes have nothing in common.
func (j *Journal) Session(scope string) *Session {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &Session{journal: j, scope: scope, life: j.life, changes: map[string][]byte{}, read: map[string][]byte{}}
}

// Changed tells whether Commit would write.
func (s *Session) Changed() bool { return len(s.changes) > 0 }

// Discard drops the changes.
func (s *Session) Discard() { clear(s.changes) }

// Commit makes all changes durable, or none, and gives the first error since the last Commit.
// Without changes it writes nothing. Either way the session can go on.
func (s *Session) Commit() error {
	s.use(func(st store) error {
		if !s.Changed() {
			return nil
		}
		changes := make([]entry, 0, len(s.changes))
		for _, key := range slices.Sorted(maps.Keys(s.changes)) {
			changes = append(changes, entry{key, s.changes[key]})
		}
		s.catchUp()
		s.journal.commits++
		if err := st.apply(changes); err != nil {
			return err
		}
		s.readAt = s.journal.commits
		for _, c := range changes {
			s.remember(c.key, c.value)
		}
		return nil
	})
	err := s.err
	if err != nil || !s.Changed() {
		clear(s.read) // so a quiet session holds nothing, and meets damage
		for _, forget := range s.forgetters {
			forget()
		}
	}
	s.err = nil
	s.commits++
	clear(s.changes)
	return err
}

func (s *Session) use(fn func(store) error) {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if s.life != j.life {
		s.life, s.err = j.life, ErrDamaged
	}
	if s.err != nil {
		return
	}
	if s.err = fn(j.store); errors.Is(s.err, ErrDamaged) {
		j.life++
		s.life, j.state, s.err = j.life, SetAside, errors.Join(s.err, j.store.renew())
	}
}

func (s *Session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Session) get(key string) []byte {
	value, changed := s.changes[key]
	if !changed {
		s.use(func(st store) (err error) {
			value, err = s.stored(st, key)
			return err
		})
	}
	return value
}

// A session remembers up to maxRead values of up to maxReadSize octets, since one import looks at the same rows many times.
const maxRead, maxReadSize = 512, 4096

// catchUp forgets what another session may have changed.
func (s *Session) catchUp() {
	if s.readAt != s.journal.commits {
		s.readAt = s.journal.commits
		clear(s.read)
	}
}

func (s *Session) remember(key string, value []byte) {
	if len(s.read) == maxRead {
		clear(s.read)
	}
	if s.read[key] = value; len(value) > maxReadSize {
		delete(s.read, key)
	}
}

func (s *Session) stored(st store, key string) ([]byte, error) {
	s.catchUp()
	if value, known := s.read[key]; known {
		return value, nil
	}
	value, err := st.get(key)
	if err == nil {
		s.remember(key, value)
	}
	return value, err
}

const pageLength = 64

// page gives the next keys of a table, stored or only changed. The last page is empty.
func (s *Session) page(prefix, after string) (keys []string, stored map[string][]byte) {
	var entries []entry
	s.use(func(st store) (err error) {
		entries, err = st.scan(prefix, after, pageLength)
		return err
	})
	stored = make(map[string][]byte, len(entries))
	for _, e := range entries {
		keys, stored[e.key] = append(keys, e.key), e.value
	}
	for key := range s.changes {
		if key > after && strings.HasPrefix(key, prefix) && (len(entries) < pageLength || key < entries[pageLength-1].key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), stored
}
