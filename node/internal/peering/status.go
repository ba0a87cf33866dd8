package peering

import (
	"sync"
	"time"
)

// Monitor is where the owner sees how peering fares. Its zero value is ready, and safe for concurrent use.
type Monitor struct {
	mu    sync.Mutex
	peers []*peer
	fill  fill
}

// State is how a peer fares.
type State string

// The states.
const (
	Waiting State = "waiting" // not yet reached in this run: for Tor, for its turn, or for something to send
	Working State = "working"
	Failing State = "failing"
)

// Status is what the owner is shown of a configured peer.
type Status struct {
	Name, Address string
	State         State
	// LastContact is zero before the first of this run.
	LastContact time.Time
	// Failure is what is wrong while it is Failing, and otherwise the last thing that was, or zero.
	Failure Failure
	// Queue is how many articles wait for the peer, at most: the newest may prove not to be for it.
	Queue int64
}

// Failure is something that went wrong with a peer.
type Failure struct {
	// What and Remedy are in the box's words. Cause may hold the peer's, and its address.
	What, Cause, Remedy string
	// Since is when it began.
	Since time.Time
}

// Peers describes the configured peers, in the order of the settings.
func (m *Monitor) Peers() (list []Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.peers {
		unread := p.node.Store.LastSeq() - min(p.readSeq.Load(), p.node.Store.LastSeq())
		status := p.troubles.status()
		status.Name, status.Address, status.Queue = p.Name, p.Address, p.queued.Load()+int64(unread)
		list = append(list, status)
	}
	return list
}

func (m *Monitor) follow(peers []*peer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peers = peers
}

// publish lets the monitor see the length of the queue, which only its pusher may touch.
func (q *queue) publish() {
	q.queued.Store(int64(len(q.waiting)))
	q.readSeq.Store(q.read)
}
