package peering

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// maxNotes bounds what a peer can make us write within one retention period.
const maxNotes = 1 << 20

// basis stands for all that a pull's results rest on. When it changes, the cursor
// and the refusals are void, and everything is pulled again.
type basis [8]byte

func (p *peer) basis() basis {
	s := p.node.Settings
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %q %d %d %s %d %s %t",
		p.node.Store.Losses(),
		[]string{p.Address, string(p.Pull), string(p.Accept), p.node.Judge.Excludes(), s.NewGroups, s.Profiles, s.Avatars, s.Sites},
		s.MaxSize, s.MinPow, s.MinRipe, s.Retention, s.TrustedOwners, s.HonourBlocks))
	return basis(hash[:])
}

// refusals are the articles not to be fetched from one peer again. They stay out
// of the history: postage and approval lie outside the Message-ID, so another
// peer may have a good copy.
type refusals struct {
	peer  *peer
	basis basis
	// noted counts the notes until periodEnd.
	noted     int
	periodEnd time.Time
}

func (r *refusals) subject() string { return "peering/refused/" + r.peer.Name }

func (r *refusals) has(id article.ID) bool {
	fact, err := r.peer.node.Store.Fact(r.subject(), id.String())
	return err == nil && bytes.Equal(fact.Value, r.basis[:])
}

func (r *refusals) exhausted() bool {
	return r.noted >= maxNotes && r.peer.node.Now().Before(r.periodEnd)
}

func (r *refusals) note(ids []article.ID) error {
	if len(ids) == 0 || r.exhausted() {
		return nil
	}
	if r.peer.node.Store.Stats().Full {
		return errFull // facts could use the reserve, which is for making room
	}
	now := r.peer.node.Now()
	until := now.Add(r.peer.node.Settings.Retention + 2*day)
	if !now.Before(r.periodEnd) {
		r.noted, r.periodEnd = 0, until
	}
	r.noted += len(ids)
	return r.peer.node.Store.Update(func(tx *store.Tx) error {
		for _, id := range ids {
			if err := tx.PutFact(store.Fact{Subject: r.subject(), Item: id.String(), Value: bytes.Clone(r.basis[:]), Until: until}); err != nil {
				return err
			}
		}
		return nil
	})
}
