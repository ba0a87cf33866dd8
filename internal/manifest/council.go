package manifest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
)

// MaxMembers is the size of the largest council (UN-RFC 0054 section 4).
const MaxMembers = 16

// Council is what a manifest says of the keys that own its group together
// (UN-RFC 0054 section 4). Its seq is the manifest's Serial.
type Council struct {
	// Hash stands for the whole body, which every member's copy shares.
	Hash [32]byte
	// Prev is the Hash of the manifest before; zero if there is none, or the text is no hash.
	Prev    [32]byte
	Date    time.Time
	Members []Member

	maxProbation int64
	founding     *founding
	room         string
}

// Member is one key of a council.
type Member struct {
	Key    keys.Public
	Joined time.Time
	// Full is false on probation.
	Full      bool
	ByFounder bool
}

// founding is the period in which a council may grow faster (UN-RFC 0054 section 19).
type founding struct {
	founder            keys.Public
	until              time.Time
	size, maxProbation int64
	renounced          bool
}

// CouncilHash identifies the body of a council manifest (UN-RFC 0054 sections 3 and 4).
func CouncilHash(fields canon.Value) [32]byte {
	return keys.Hash("UNSEENET-COUNCIL-1", fields.Canonical())
}

// Member finds a key in the council.
func (c *Council) Member(key keys.Public) (Member, bool) {
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Key == key }); i >= 0 {
		return c.Members[i], true
	}
	return Member{}, false
}

// Has tells whether key is a member, full or on probation. A nil Council has none.
func (c *Council) Has(key keys.Public) bool {
	return c != nil && slices.ContainsFunc(c.Members, func(m Member) bool { return m.Key == key })
}

// HasFull tells whether key is a full member. A nil Council has none.
func (c *Council) HasFull(key keys.Public) bool {
	return c != nil && slices.ContainsFunc(c.Members, func(m Member) bool { return m.Key == key && m.Full })
}

func (c *Council) countFull() (n int) {
	for _, m := range c.Members {
		if m.Full {
			n++
		}
	}
	return n
}

// namesCouncil is false beside an owner, where council is one more unknown field.
func namesCouncil(fields canon.Value) bool {
	return fields.Get("council").Exists() && !fields.Get("owner").Exists()
}

// given tells whether an optional field has a value. The network takes null for none.
func given(v canon.Value) bool { return v.Exists() && v.Kind() != canon.Null }

func dateIn(v canon.Value) (time.Time, bool) {
	text, _ := v.Str()
	return ParseExpires(text)
}

func keyIn(v canon.Value) (keys.Public, bool) {
	text, _ := v.Str()
	key, err := keys.ParsePublic(text)
	return key, err == nil
}

// countIn reads a number of things.
func countIn(v canon.Value, absent int64) (int64, bool) {
	return intWithin(v, absent, 0, math.MaxInt64)
}

func (m *Manifest) readCouncil() error {
	v := m.Fields.Get("council")
	c := &Council{Hash: CouncilHash(m.Fields)}
	seq, seqOK := v.Get("seq").Int64()
	prev, hasPrev := v.Get("prev").Str()
	_, levelOK := countIn(v.Get("min_level"), 0)
	_, sponsorsOK := countIn(v.Get("sponsors"), 0)
	var dateOK, probationOK bool
	c.Date, dateOK = dateIn(v.Get("date"))
	c.maxProbation, probationOK = countIn(v.Get("max_probation"), 1)
	switch {
	case IsKeyBound(m.Group):
		return malformed("a key-bound group has no council")
	case m.Type != Open && m.Type != Channel && m.Type != Closed:
		return malformed("a council's group is open, a channel or closed")
	case !seqOK || seq != m.Serial || m.Fields.Get("serial").Kind() == canon.Text:
		return malformed("council.seq must be an integer, and equal serial")
	case seq == 1 && given(v.Get("prev")), seq > 1 && !hasPrev:
		return malformed("council.prev is a text from seq 2 on, and absent before")
	case seq > 1 && given(v.Get("succeeds")):
		return malformed("council.succeeds is for the genesis alone")
	case !dateOK:
		return malformed("council.date must be a UTC date like 2028-10-20T00:00:00Z")
	case !levelOK || !sponsorsOK || !probationOK:
		return malformed("min_level, max_probation and sponsors must be integers from 0")
	}
	// The network compares the texts, so another spelling of the hash names nothing.
	if hash, err := keys.FromB64(prev); err == nil && len(hash) == len(c.Prev) && keys.B64(hash) == prev {
		c.Prev = [32]byte(hash)
	}
	if room := v.Get("room"); given(room) {
		c.room = string(room.Canonical())
	}
	if err := c.readMembers(v.Get("members")); err != nil {
		return err
	}
	m.Council = c
	return c.readFounding(v.Get("founding"), seq == 1)
}

func (c *Council) readMembers(list canon.Value) error {
	if list.Kind() != canon.List || list.Len() == 0 || list.Len() > MaxMembers {
		return malformed(fmt.Sprintf("council.members must list 1 to %d members", MaxMembers))
	}
	for i, v := range list.Items() {
		key, keyOK := keyIn(v.Get("key"))
		joined, joinedOK := dateIn(v.Get("joined"))
		full, by := v.Get("full"), v.Get("by")
		if !keyOK || !joinedOK || full.Kind() != canon.Boolean || given(by) && !by.Is("founder") || c.Has(key) {
			return malformed(fmt.Sprintf("member %d needs a key of its own, joined and full, and by is founder or absent", i+1))
		}
		c.Members = append(c.Members, Member{Key: key, Joined: joined, Full: full.IsTrue(), ByFounder: given(by)})
	}
	return nil
}

func (c *Council) readFounding(v canon.Value, genesis bool) error {
	if !given(v) {
		return nil
	}
	const defaultProbation = 2
	founder, founderOK := keyIn(v.Get("founder"))
	until, untilOK := dateIn(v.Get("until"))
	size, sizeOK := intWithin(v.Get("size"), 0, 1, MaxMembers)
	probation, probationOK := countIn(v.Get("max_probation"), defaultProbation)
	renounced := v.Get("renounced")
	switch {
	case !founderOK || !untilOK || !sizeOK || !probationOK || renounced.Exists() && renounced.Kind() != canon.Boolean:
		return malformed(fmt.Sprintf("council.founding needs a founder, until, and a size from 1 to %d", MaxMembers))
	case genesis && (until.After(c.Date.Add(3*year)) || renounced.IsTrue()):
		return malformed("a genesis sets a founding period of at most 3 years, not yet renounced")
	case genesis && slices.ContainsFunc(c.Members, func(m Member) bool { return m.ByFounder }):
		return malformed("the members of a genesis are not admitted by its founder")
	}
	c.founding = &founding{founder, until, size, probation, renounced.IsTrue()}
	return nil
}
