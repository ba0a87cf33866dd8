package rules

import (
	"encoding/binary"
	"slices"
	"sync"

	"unseenet-box/internal/article"
)

// The set takes about 1 MiB, where Go's map would take nine.
const sheafSize, maxSheaves = 8192, 17

// letGo holds the latest articles that there was no room for. It is in memory alone:
// on the card such notes would push out the posts that they make room for.
type letGo struct {
	mu sync.Mutex
	// sheaves are each sorted, and the oldest comes first.
	sheaves [][]uint64
}

// A Message-ID is a hash, so its start tells it from the others.
func shortID(id article.ID) uint64 { return binary.BigEndian.Uint64(id[:]) }

func (l *letGo) add(id article.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sheaves) == 0 || len(l.sheaves[len(l.sheaves)-1]) == sheafSize {
		if len(l.sheaves) == maxSheaves {
			l.sheaves = slices.Delete(l.sheaves, 0, 1)
		}
		l.sheaves = append(l.sheaves, make([]uint64, 0, sheafSize))
	}
	newest := &l.sheaves[len(l.sheaves)-1]
	if at, there := slices.BinarySearch(*newest, shortID(id)); !there {
		*newest = slices.Insert(*newest, at, shortID(id))
	}
}

func (l *letGo) remove(id article.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, sheaf := range l.sheaves {
		if at, there := slices.BinarySearch(sheaf, shortID(id)); there {
			l.sheaves[i] = slices.Delete(sheaf, at, at+1)
		}
	}
}

// LetGo tells whether an article was lately given up or refused for want of room.
// It is not worth fetching again, nor noting as refused.
func (j *Judge) LetGo(id article.ID) bool {
	j.letGo.mu.Lock()
	defer j.letGo.mu.Unlock()
	return slices.ContainsFunc(j.letGo.sheaves, func(sheaf []uint64) bool {
		_, there := slices.BinarySearch(sheaf, shortID(id))
		return there
	})
}

// Lengthen gives the node its full window back, so that what it gave up can come again.
func (j *Judge) Lengthen() error {
	j.letGo.mu.Lock()
	j.letGo.sheaves = nil
	j.letGo.mu.Unlock()
	return j.store.LiftFloors()
}

// Lengthenings counts the calls of Lengthen, across restarts. When it changes, everything is worth pulling again.
func (j *Judge) Lengthenings() uint64 { return j.store.Floors().Lifts }
