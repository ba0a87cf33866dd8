package peering

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// maxNotes bounds what a peer can make us write within one retention period. A source, which may be anybody, gets a quarter.
const maxNotes = 1 << 20

// sourcesRefused is the subject of the refusals that hold for every source.
const sourcesRefused = "peering/refused"

// basis stands for all that a pull's results rest on. When it changes, the cursor
// and the refusals are void, and everything is pulled again. The window is no part of it: see puller.floor.
type basis [8]byte

// nodeBasis is the part that is the same for every peer.
func (p *peer) nodeBasis() basis {
	s := p.node.Settings
	hash := sha256.Sum256(fmt.Appendf(nil, "%d %d %q %d %d %s %s %t %v %v",
		p.node.Store.Losses(), p.node.Judge.Lengthenings(),
		[]string{p.node.Judge.Excludes(), s.NewGroups, s.Profiles, s.Avatars, s.Sites},
		s.MaxSize, s.MinPow, s.MinRipe, s.TrustedOwners, s.HonourBlocks, s.Carries, s.Forms))
	return basis(hash[:])
}

func (p *peer) basis() basis {
	hash := sha256.Sum256(fmt.Appendf(nil, "%x %q %t", p.nodeBasis(),
		[]string{p.Address, string(p.Pull), string(p.Accept)}, p.node.Judge.ArchivePeer(p.Name)))
	return basis(hash[:])
}

// refusal is an article that is not to be fetched again, with what could change that.
type refusal struct {
	id article.ID
	// anyCopy marks one that no other node can have a better copy of.
	anyCopy bool
	refusalGrounds
	// group is set if it was refused for that.
	group string
}

type refusalGrounds struct {
	// Floor is set if it was refused for its Date: where the node's window then began, in Unix seconds.
	Floor int64
	// Uncarried is set if the node did not carry the group then.
	Uncarried bool
}

// refusals are the articles not to be fetched from one peer again. They stay out
// of the history: postage and approval lie outside the Message-ID, so another
// peer may have a good copy.
type refusals struct {
	peer *peer
	// basis is the peer's, and common the node's.
	basis, common basis
	// noted counts the notes until periodEnd.
	noted     int
	periodEnd time.Time
}

func (r *refusals) subject() string { return "peering/refused/" + r.peer.Name }

// describe finds the grounds on which raw, which was given for id, was refused.
func (r *refusals) describe(id article.ID, raw []byte, reason article.Reason) refusal {
	a, err := article.Reread(raw)
	if err != nil || a.ID != id {
		return refusal{id: id}
	}
	found := refusal{id: id}
	if _, _, ok := manifest.SplitID(a.Group); ok && reason == article.Group {
		found.group, found.Uncarried = strings.Clone(a.Group), !r.peer.node.Judge.Carries(a.Group)
		// Else it may be only that this peer lacks the group's manifest.
		found.anyCopy = found.Uncarried || manifest.Is(a) && manifest.IsKeyBound(a.Group)
	} else if reason == article.Date {
		found.Floor, found.anyCopy = r.peer.windowStart(), a.Date.Before(r.peer.node.Now())
	}
	return found
}

func (r *refusals) has(id article.ID) bool {
	return r.stands(r.subject(), id, r.basis) || r.peer.source != nil && r.stands(sourcesRefused, id, r.common)
}

// stands tells whether there is a note, and its grounds still hold.
func (r *refusals) stands(subject string, id article.ID, on basis) bool {
	fact, err := r.peer.node.Store.Fact(subject, id.String())
	value, ok := bytes.CutPrefix(fact.Value, on[:])
	if err != nil || !ok {
		return false
	}
	var grounds refusalGrounds
	read, err := binary.Decode(value, binary.BigEndian, &grounds)
	if err != nil {
		return true // it has none
	}
	if group, judge := string(value[read:]), r.peer.node.Judge; group != "" {
		return !judge.Mandatory(group) && (!grounds.Uncarried || !judge.Carries(group))
	}
	return !r.peer.windowReachesBelow(grounds.Floor)
}

func (r *refusals) exhausted() bool {
	limit := maxNotes
	if r.peer.source != nil {
		limit /= 4
	}
	return r.noted >= limit && r.peer.node.Now().Before(r.periodEnd)
}

func (r *refusals) note(list []refusal) error {
	if len(list) == 0 || r.exhausted() {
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
	r.noted += len(list)
	return r.peer.node.Store.Update(func(tx *store.Tx) error {
		for _, refused := range list {
			fact := store.Fact{Subject: r.subject(), Item: refused.id.String(), Value: bytes.Clone(r.basis[:]), Until: until}
			// Sources change daily, so what holds for all is noted once, and the rest goes soon.
			if r.peer.source != nil && refused.anyCopy {
				fact.Subject, fact.Value = sourcesRefused, bytes.Clone(r.common[:])
			} else if r.peer.source != nil {
				fact.Until = now.Add(sourceMemory)
			}
			if refused.group != "" || refused.Floor != 0 {
				fact.Value, _ = binary.Append(fact.Value, binary.BigEndian, refused.refusalGrounds) // its size is fixed
				fact.Value = append(fact.Value, refused.group...)
			}
			if err := tx.PutFact(fact); err != nil {
				return err
			}
		}
		return nil
	})
}
