package journal

import (
	"strings"

	"github.com/tidwall/btree"
)

// Memory is a journal without a file. If beforeCommit is set, its error fails that commit.
func Memory(beforeCommit func() error) *Journal {
	return &Journal{store: &memory{rows: new(btree.Map[string, []byte]), beforeCommit: beforeCommit}, state: New}
}

// Copy gives what a journal in memory has committed, as a backup would.
func (j *Journal) Copy() *Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	m := j.store.(*memory)
	return &Journal{store: &memory{rows: m.rows.Copy(), beforeCommit: m.beforeCommit}}
}

type memory struct {
	rows         *btree.Map[string, []byte]
	beforeCommit func() error
}

func (m *memory) get(key string) ([]byte, error) {
	value, _ := m.rows.Get(key)
	return value, nil
}

func (m *memory) scan(prefix, after string, limit int) (found []entry, _ error) {
	m.rows.Ascend(max(prefix, after+"\x00"), func(key string, value []byte) bool {
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		found = append(found, entry{key, value})
		return len(found) < limit
	})
	return found, nil
}

func (m *memory) apply(changes []entry) error {
	if m.beforeCommit != nil {
		if err := m.beforeCommit(); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if c.value == nil {
			m.rows.Delete(c.key)
		} else {
			m.rows.Set(c.key, c.value)
		}
	}
	return nil
}

func (m *memory) hide(text string) string { return text }
func (m *memory) renew() error            { m.rows.Clear(); return nil }
func (m *memory) close() error            { return nil }
