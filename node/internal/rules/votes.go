package rules

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// A council's chain is counted from tags alone, one seq at a time, so a copy
// costs the same however long the chain is (UN-RFC 0054 section 5).

// votesTag is on each copy that helps a manifest of that seq to count. Its value is a ballot.
func votesTag(group string, seq int64) string {
	return "votes " + group + " " + strconv.FormatInt(seq, 10)
}

// ballot is what was found when a copy was judged. Its layout is part of the format on the disk.
type ballot struct {
	Body  [32]byte
	Voter keys.Public
	// Newcomer is zero unless the manifest admits a key.
	Newcomer keys.Public
	// LastAdmission is in Unix microseconds.
	LastAdmission int64
	Need          uint8
}

func ballotOf(c *manifest.Council, voter keys.Public, q manifest.Quorum) ballot {
	b := ballot{Body: c.Hash, Voter: voter, LastAdmission: q.LastAdmission.UnixMicro(), Need: uint8(q.Need)}
	if q.Newcomer != nil {
		b.Newcomer = *q.Newcomer
	}
	return b
}

func (b ballot) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, b) // of a fixed size, so it cannot fail
	return data
}

func (b ballot) lastAdmission() time.Time { return time.UnixMicro(b.LastAdmission) }

type vote struct {
	ID article.ID
	ballot
}

// poll is the votes for one seq, in the order in which they came. No voter has two for one body.
type poll []vote

func pollAt(view store.View, group string, seq int64) (poll, error) {
	tagged, err := view.Tagged(votesTag(group, seq))
	p := make(poll, len(tagged))
	for i, t := range tagged {
		p[i].ID = t.ID
		if _, err := binary.Decode(t.Value, binary.BigEndian, &p[i].ballot); err != nil {
			return nil, fmt.Errorf("a council's vote in the store is of a later format: %w", err)
		}
	}
	return p, err
}

// deciding gives the vote that completed the quorum, for each body that has one. Two are a fork.
func (p poll) deciding() (votes poll) {
	count := map[[32]byte]uint8{}
	for _, v := range p {
		if count[v.Body]++; count[v.Body] == v.Need {
			votes = append(votes, v)
		}
	}
	return votes
}

func (p poll) hasBody(body [32]byte) bool {
	return slices.ContainsFunc(p, func(v vote) bool { return v.Body == body })
}

// chainEnd follows a chain from a seq that is known to count, or 0. It gives the
// last seq that counts, and whether a fork follows it.
func chainEnd(view store.View, group string, from int64) (last int64, disputed bool, err error) {
	for last = from; ; last++ {
		next, err := pollAt(view, group, last+1)
		if counted := len(next.deciding()); counted != 1 {
			return last, counted > 1, err
		}
	}
}

// chainOf lists a council's votes so that a node can count them as they come, the
// proof of a fork included (UN-RFC 0054 section 6). Any other group has none.
func chainOf(view store.View, group string) (ids []article.ID, err error) {
	for seq := int64(1); ; seq++ {
		p, err := pollAt(view, group, seq)
		for _, v := range p {
			ids = append(ids, v.ID)
		}
		if len(p) == 0 || len(p.deciding()) > 1 {
			return ids, err
		}
	}
}
