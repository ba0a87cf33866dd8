package keeper

import (
	"time"

	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

// Status is all that is kept of an identity, for its holder alone.
type Status struct {
	Listed
	Now time.Time
	// Hot is set while ripening rests for the board to cool.
	Hot bool
	// Expires is when the first of its groups does, and zero if it has none, or all expired long ago.
	Expires  time.Time
	HasInbox bool
	Names    []NameStatus
	Posts    int64
	// Published is the level that nodes know, Reached the keeper's, and Began the first when the keeper began.
	Published, Reached, Began ripen.Level
	// Percent is of the work for the level after Reached, and ToNext the prover's time that is left, or 0 if unknown.
	Percent int
	ToNext  time.Duration
}

// NameStatus is a registered name, which a docking renews from From to Until.
type NameStatus struct {
	Name                 string
	From, Expires, Until time.Time
	// Awaited is set if a renewal was sent, and the box has seen no answer.
	Awaited bool
}

// Listed is what the owner sees of an identity: enough to ask whose it is, and nothing that the network knows it by.
type Listed struct {
	Handle, Label string
	Since         time.Time
	// Used of the Quota, in octets.
	Used    int64
	Trouble Trouble
}

func (id *identity) listed() Listed {
	return Listed{id.entry.Folder, id.entry.Label, id.entry.Since, id.shelf.taken(), id.trouble}
}

// Household lists those that are kept.
func (k *Keeper) Household() (list []Listed) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, id := range k.kept {
		list = append(list, id.listed())
	}
	return list
}

// status waits for no look, and no prover.
func (k *Keeper) status(key keys.Public) (*Status, error) {
	now, _ := k.o.Clock()
	k.mu.Lock()
	id := k.findLocked(key)
	if id == nil {
		k.mu.Unlock()
		return nil, ErrNotKept
	}
	e, listed := id.entry, id.listed()
	k.mu.Unlock()

	groups, _ := e.groupsReminder(now)
	s := &Status{
		Listed: listed, Now: now, Hot: k.hot.Load(), Expires: groups.expires, HasInbox: now.Before(e.Groups[manifest.InboxName]),
		Posts: int64(len(id.shelf.names(true))), Published: e.Published, Began: e.Began,
	}
	for _, n := range e.Names {
		if d := n.at(now).reminder(); !n.Expires.IsZero() {
			s.Names = append(s.Names, NameStatus{n.Name, d.from, d.expires, d.until, n.awaited()})
		}
	}
	work, err := id.chains.Status(key, ripen.Top)
	if s.Reached = work.Chain.Level(); s.Reached < ripen.Top {
		next := s.Reached + 1
		if s.Percent = int(min(99, 100*work.Done()/next.Threshold())); work.Speed > 0 {
			s.ToNext = work.Left(next)
		}
	}
	return s, err
}
