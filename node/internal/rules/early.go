package rules

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/article"
)

// Limits on replies that are held. Their senders were told to try again, so
// letting one go loses nothing.
const (
	earlyFor       = time.Hour // UN-RFC 0030 section 4.1
	maxEarly       = 1000
	maxEarlyOctets = 4 << 20
)

// early holds comments and reactions that came before what they answer, oldest first.
type early struct {
	mu      sync.Mutex
	replies []earlyReply
	octets  int
}

type earlyReply struct {
	id, awaits  article.ID
	since, date time.Time
	offer       *offer
}

func (e *early) hold(awaits article.ID, c *candidate, now time.Time) {
	if c.from.trial {
		return // it would be stored here, and never leave
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.ContainsFunc(e.replies, func(r earlyReply) bool { return r.id == c.ID }) {
		return
	}
	from := Origin{Peer: c.from.Peer, Name: c.from.Name}
	e.replies = append(e.replies, earlyReply{c.ID, awaits, now, c.Date, &offer{raw: bytes.Clone(c.raw), from: from}})
	for e.octets += len(c.raw); len(e.replies) > maxEarly || e.octets > maxEarlyOctets; {
		e.octets -= len(e.replies[0].offer.raw)
		e.replies = slices.Delete(e.replies, 0, 1)
	}
}

// release gives the replies that waited for an article, or for a version that it replaces.
func (e *early) release(c *candidate, now time.Time) (offers []*offer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.replies) == 0 {
		return nil
	}
	replaced, _ := supersedes(c.Article)
	var due []earlyReply
	e.replies = slices.DeleteFunc(e.replies, func(r earlyReply) bool {
		stale := now.Sub(r.since) > earlyFor
		if !stale && r.awaits != c.ID && !slices.Contains(replaced, r.awaits) {
			return false
		}
		if e.octets -= len(r.offer.raw); !stale {
			due = append(due, r)
		}
		return true
	})
	// A comment that was written before its thread closed is judged first (UN-RFC 0030 section 3.2).
	slices.SortStableFunc(due, func(a, b earlyReply) int { return a.date.Compare(b.date) })
	for _, r := range due {
		offers = append(offers, r.offer)
	}
	return offers
}
