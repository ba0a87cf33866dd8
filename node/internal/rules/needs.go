package rules

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// Subjects of facts, by group. They go with their group, and say neither who asked nor when.
const (
	ownSubject    = "own"    // its manifest was posted on this node
	neededSubject = "needed" // it was asked for
)

// A need is rounded down to a whole needStep, so it lasts 90 to 120 days after the last
// request, and costs a write once in each step at most.
const (
	needStep  = 30 * manifest.Day
	needSteps = 4
	// hopeFor is how long a group that is asked for and not held is let in.
	hopeFor = 10 * time.Minute
	// maxNeeds bounds each kind. It is some 800 people's groups.
	maxNeeds = 4096
)

// needs are the key-bound groups that the node carries for its users alone (UN-RFC 0040 section 8).
type needs struct {
	// mu is never held while the store is waited for.
	mu    sync.RWMutex
	own   map[string]bool
	asked map[string]time.Time // until when
	// hoped are kept in memory only, so that asking for keys that do not exist writes nothing.
	hoped *simplelru.LRU[string, time.Time]
}

func (n *needs) has(group string, now time.Time) bool {
	n.mu.RLock()
	defer n.mu.RUnlock()
	hopedUntil, _ := n.hoped.Peek(group)
	return n.own[group] || now.Before(n.asked[group]) || now.Before(hopedUntil)
}

// loadNeeds also forgets those whose groups have gone.
func (j *Judge) loadNeeds() {
	n := &j.carrying.needs
	n.mu.Lock()
	if n.hoped == nil {
		n.own, n.asked = map[string]bool{}, map[string]time.Time{}
		n.hoped, _ = simplelru.NewLRU[string, time.Time](maxNeeds, nil)
	}
	n.mu.Unlock()
	if !j.settings.Carries.Partial {
		return
	}
	if err := j.store.Update(j.readNeeds); err != nil {
		j.log.Error("the groups that this node's users need cannot be read; check the disk", "error", err)
	}
}

func (j *Judge) readNeeds(tx *store.Tx) error {
	own, asked := map[string]bool{}, map[string]time.Time{}
	for _, subject := range []string{ownSubject, neededSubject} {
		facts, err := tx.Facts(subject)
		if err != nil {
			return err
		}
		for _, fact := range facts {
			if onDemand := j.OnDemand(fact.Item); onDemand && subject == ownSubject {
				own[fact.Item] = true
			} else if onDemand {
				asked[fact.Item] = fact.Until
			}
		}
	}
	for _, issuer := range j.settings.Forms.Issuers { // UN-RFC 0045 section 6
		if j.OnDemand(issuer.Group) {
			own[issuer.Group] = true
		}
	}
	n := &j.carrying.needs
	n.mu.Lock()
	defer n.mu.Unlock()
	n.own, n.asked = own, asked
	return nil
}

// Need makes the node carry a key-bound group outside KeyRanges, for its own users. It is
// to be called whenever one is asked for, held or not, and seldom writes.
func (j *Judge) Need(group string) error {
	if !j.OnDemand(group) {
		return nil
	}
	n, now := &j.carrying.needs, j.now()
	until := now.Truncate(needStep).Add(needSteps * needStep)
	n.mu.Lock()
	n.hoped.Add(group, now.Add(hopeFor))
	settled := n.own[group] || !n.asked[group].Before(until)
	n.mu.Unlock()
	if settled || !j.clock.Believed() {
		return nil
	}
	if _, err := j.store.Group(group); err != nil {
		return store.UnlessNotFound(err)
	}
	// Nobody waits for the disk: a need that is lost comes back with the next request.
	return j.store.Update(func(tx *store.Tx) error {
		if err := tx.PutFact(store.Fact{Subject: neededSubject, Item: group, Group: group, Until: until}); err != nil {
			return err
		}
		if evicted := n.ask(group, until); evicted != "" {
			return tx.DeleteFact(neededSubject, evicted)
		}
		return nil
	})
}

// ask notes a need, and gives the one that had to make room: of those that lapse first, any.
func (n *needs) ask(group string, until time.Time) (evicted string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.asked[group]; !known && len(n.asked) >= maxNeeds {
		for other, lapses := range n.asked {
			if evicted == "" || lapses.Before(n.asked[evicted]) {
				evicted = other
			}
		}
		delete(n.asked, evicted)
	}
	n.asked[group] = until
	return evicted
}

// Needed lists the groups outside KeyRanges that the node holds for its users, sorted.
func (j *Judge) Needed() []string {
	n, now := &j.carrying.needs, j.now()
	n.mu.RLock()
	defer n.mu.RUnlock()
	groups := slices.Collect(maps.Keys(n.own))
	for group, until := range n.asked {
		if now.Before(until) && !n.own[group] {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return groups
}

// noteManifest makes a need last once its group has come, and marks the groups of the node's
// own users. That is done whatever is carried now, since it may be less tomorrow.
func (j *Judge) noteManifest(c *candidate) {
	n := &j.carrying.needs
	n.mu.RLock()
	hopedUntil, _ := n.hoped.Peek(c.Group)
	crowded := len(n.own) >= maxNeeds
	n.mu.RUnlock()
	var err error
	switch posted := !c.from.Peer; {
	case posted && (!crowded || !j.OnDemand(c.Group)):
		err = j.store.Update(func(tx *store.Tx) error { return j.markOwn(tx, c.Group) })
	case posted || j.now().Before(hopedUntil):
		err = j.Need(c.Group)
	}
	if err != nil {
		j.log.Error("it cannot be noted that a group is needed on this node; check the disk", "error", err)
	}
}

func (j *Judge) markOwn(tx *store.Tx, group string) error {
	if _, err := tx.Group(group); err != nil {
		return store.UnlessNotFound(err)
	}
	if n := &j.carrying.needs; j.OnDemand(group) {
		n.mu.Lock()
		n.own[group] = true
		n.mu.Unlock()
	}
	if hasFact(tx, ownSubject, group) {
		return nil
	}
	return tx.PutFact(store.Fact{Subject: ownSubject, Item: group, Group: group})
}

// awaitsChain tells whether an article should wait for its author's chain, which a node
// that carries part of the key space may lack or hold an old copy of.
func (ad *admission) awaitsChain(ripeGroup string) bool {
	return !ad.isChain() && ad.judge.OnDemand(ripeGroup) && ad.waitsFor(ripeGroup)
}
