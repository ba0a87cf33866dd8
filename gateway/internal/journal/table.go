package journal

import (
	"encoding/json"
	"fmt"
	"iter"
)

// Table maps texts to values of one type, which are stored as JSON.
type Table[T any] struct {
	session *Session
	prefix  string
	ordered bool
	// decoded has rows by their stored text, so none is ever out of date. It is nil without clone.
	decoded map[string]row[T]
	clone   func(T) T
}

// NewTable names a table whose keys are hidden in the file, and so have no order.
func NewTable[T any](s *Session, name string) Table[T] {
	return Table[T]{session: s, prefix: s.journal.store.hide(s.scope + "\x00" + name + "\x00")}
}

// NewOrdered names a table that is sorted by its keys. They are not sealed, so they should be times and counters.
func NewOrdered[T any](s *Session, name string) Table[T] {
	t := NewTable[T](s, name)
	t.ordered = true
	return t
}

// Busy gives the table for rows that are read again and again, each of which is then decoded once.
// clone must give a value that shares nothing changeable with the original.
func (t Table[T]) Busy(clone func(T) T) Table[T] {
	t.decoded, t.clone = map[string]row[T]{}, clone
	t.session.forgetters = append(t.session.forgetters, func() { clear(t.decoded) })
	return t
}

const maxDecoded, maxDecodedSize = 128, 1024

type row[T any] struct {
	Key   string `json:"k"`
	Value T      `json:"v"`
}

func (t Table[T]) filed(key string) string {
	if t.ordered {
		return t.prefix + "/" + key
	}
	return t.prefix + "/" + t.session.journal.store.hide(t.prefix+key)
}

func (t Table[T]) decode(data []byte) (r row[T], ok bool) {
	if t.clone == nil || len(data) > maxDecodedSize {
		return t.parse(data)
	}
	if r, ok = t.decoded[string(data)]; !ok {
		if r, ok = t.parse(data); !ok {
			return r, false
		}
		if len(t.decoded) == maxDecoded {
			clear(t.decoded)
		}
		t.decoded[string(data)] = r
	}
	return row[T]{r.Key, t.clone(r.Value)}, true
}

func (t Table[T]) parse(data []byte) (r row[T], ok bool) {
	if data == nil {
		return r, false
	}
	if err := json.Unmarshal(data, &r); err != nil {
		t.session.fail(fmt.Errorf("a record in the gateway's journal is not of this release; move the journal away to have it rebuilt: %w", err))
		return row[T]{}, false
	}
	return r, true
}

// Get finds a value.
func (t Table[T]) Get(key string) (T, bool) {
	r, ok := t.decode(t.session.get(t.filed(key)))
	return r.Value, ok
}

// Has tells whether there is a value.
func (t Table[T]) Has(key string) bool { return t.session.get(t.filed(key)) != nil }

// Put sets a value. To set the one that is there changes nothing.
func (t Table[T]) Put(key string, value T) {
	data, err := json.Marshal(row[T]{key, value})
	if err != nil {
		t.session.fail(err)
	} else if filed := t.filed(key); string(t.session.get(filed)) != string(data) {
		t.session.changes[filed] = data
	}
}

// Delete removes a value, if there is one.
func (t Table[T]) Delete(key string) {
	if filed := t.filed(key); t.session.get(filed) != nil {
		t.session.changes[filed] = nil
	}
}

// All gives every key and value, reading a few at a time. The loop may change the table and commit.
func (t Table[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		s := t.session
		for after := t.prefix; ; {
			keys, stored := s.page(t.prefix+"/", after)
			if len(keys) == 0 {
				return
			}
			commits := s.commits
			for _, after = range keys {
				data, changed := s.changes[after]
				if !changed {
					if data = stored[after]; s.commits != commits {
						data = s.get(after)
					}
				}
				if r, ok := t.decode(data); ok && !yield(r.Key, r.Value) {
					return
				}
			}
		}
	}
}
