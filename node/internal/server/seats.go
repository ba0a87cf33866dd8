package server

import (
	"slices"
	"sync"
	"syscall"
	"time"

	"unseenet-box/internal/machine"
)

// seats counts clients against max_clients (UN-RFC 0005 section 6). Those beyond
// it wait in the lobby, where a peer can still log in. Peers are in neither place.
type seats struct {
	size, lobbySize int
	// quiet is how long a client must have been silent to lose its seat to a newcomer.
	quiet time.Duration

	mu    sync.Mutex
	taken map[*session]struct{}
	lobby []*session // oldest first
}

func newSeats(maxClients int) *seats {
	const kibPerClient, least, most = 128, 16, 1 << 16
	files := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // it cannot fail with these arguments
	// Half of the files are left for the store, the lobby and the peers.
	byFiles := int(min(max(files.Cur/2, least), most))
	s := &seats{size: maxClients, lobbySize: min(byFiles/4, 256), quiet: 2 * time.Minute, taken: map[*session]struct{}{}}
	if maxClients == 0 {
		s.size = int(min(max(machine.SpareKiB()/kibPerClient, least), most))
	}
	if maxClients == 0 || maxClients > byFiles {
		// Nobody chose this ceiling, and hardly anything but a siege reaches it.
		s.size, s.quiet = min(s.size, byFiles), 2*time.Second
	}
	return s
}

// enter tells whether c got a seat.
func (s *seats) enter(c *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.taken) < s.size {
		s.taken[c] = struct{}{}
		return true
	}
	if s.lobby = append(s.lobby, c); len(s.lobby) > s.lobbySize {
		s.lobby[0].end(errFull)
		s.remove(s.lobby[0])
	}
	return false
}

// claim gives c a seat that is free by now, or else that of the quietest client.
func (s *seats) claim(c *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.taken) >= s.size {
		var quietest *session
		for other := range s.taken {
			if quietest == nil || other.heard.Load() < quietest.heard.Load() {
				quietest = other
			}
		}
		if quietest.silence() < s.quiet {
			return false
		}
		quietest.end(errFull)
		s.remove(quietest)
	}
	s.remove(c)
	s.taken[c] = struct{}{}
	return true
}

func (s *seats) leave(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(c)
}

func (s *seats) remove(c *session) {
	delete(s.taken, c)
	s.lobby = slices.DeleteFunc(s.lobby, func(other *session) bool { return other == c })
}
