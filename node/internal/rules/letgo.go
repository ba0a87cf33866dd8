package rules

import (
	"encoding/binary"
	"sync"

	"unseenet-box/internal/article"
)

// letGoPerHalf keeps the set under 5 MiB.
const letGoPerHalf = 1 << 17

// letGo holds the latest articles that there was no room for. It is in memory alone:
// on the card such notes would push out the posts that they make room for.
type letGo struct {
	mu           sync.Mutex
	newer, older map[uint64]struct{}
}

// A Message-ID is a hash, so its start tells it from the others.
func shortID(id article.ID) uint64 { return binary.BigEndian.Uint64(id[:]) }

func (l *letGo) add(id article.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.newer) == letGoPerHalf {
		clear(l.older) // its room is used again, so the set's memory stays level
		l.newer, l.older = l.older, l.newer
	}
	if l.newer == nil {
		l.newer = map[uint64]struct{}{}
	}
	l.newer[shortID(id)] = struct{}{}
}

func (l *letGo) remove(id article.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.newer, shortID(id))
	delete(l.older, shortID(id))
}

// LetGo tells whether an article was lately given up or refused for want of room.
// It is not worth fetching again, nor noting as refused.
func (j *Judge) LetGo(id article.ID) bool {
	j.letGo.mu.Lock()
	defer j.letGo.mu.Unlock()
	_, newer := j.letGo.newer[shortID(id)]
	_, older := j.letGo.older[shortID(id)]
	return newer || older
}

// Lengthen gives the node its full window back, so that what it gave up can come again.
func (j *Judge) Lengthen() error {
	j.letGo.mu.Lock()
	j.letGo.newer, j.letGo.older = nil, nil
	j.letGo.mu.Unlock()
	return j.store.LiftFloors()
}

// Lengthenings counts the calls of Lengthen, across restarts. When it changes, everything is worth pulling again.
func (j *Judge) Lengthenings() uint64 { return j.store.Floors().Lifts }
