package sources

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"unseenet-box/internal/keys"
)

const (
	// few is how many sources a box has at least, if it knows as many.
	few = 3
	// restFor is how long a node that failed is passed over, and shortRest the same when there is no other.
	restFor, shortRest = 6 * time.Hour, 2 * time.Minute
	// wrongFor is how long a node with another key is left out (UN-RFC 0055 section 5.5).
	wrongFor = day
)

// candidate is a node that could be a source.
type candidate struct {
	Source
	kind  Kind
	title string
	// key is the zero key if nobody has said which it should have.
	key keys.Public
}

// claim is an address with a key. It is the pair that is found wrong: anybody may announce another's address.
func (c candidate) claim() string { return c.Address + " " + c.key.String() }

// chooser decides which nodes are in use. It does no I/O, and is guarded by its Set.
type chooser struct {
	seats     []*seat
	known     known
	announced int
	rand      *rand.Rand
	// failedAt goes by address, and wrongAt by claim.
	failedAt, wrongAt map[string]time.Time
	// lost counts the sources that were given up since a pull last worked.
	lost int
}

func newChooser(announced int, r *rand.Rand) chooser {
	return chooser{announced: announced, rand: r, failedAt: map[string]time.Time{}, wrongAt: map[string]time.Time{}}
}

func (c *chooser) seatOf(source Source) *seat {
	if i := slices.IndexFunc(c.seats, func(t *seat) bool { return t.Source == source }); i >= 0 {
		return c.seats[i]
	}
	return nil
}

// learn takes in what the lists say now. Only in a new list does a published node lose its seat to a listed one.
func (c *chooser) learn(k known) {
	if !slices.Equal(k.listed, c.known.listed) {
		for _, t := range c.seats {
			t.superseded = t.kind == Published
		}
	}
	c.known = k
}

func (c *chooser) rest(source Source, now time.Time) {
	if c.failedAt != nil {
		c.failedAt[source.Address] = now
	}
}

func (c *chooser) giveUp(source Source, now time.Time) {
	c.rest(source, now)
	c.lost++
}

func (c *chooser) works(source Source) {
	delete(c.failedAt, source.Address)
	c.lost = 0
}

func (c *chooser) leaveOut(wrong candidate, now time.Time) {
	if c.wrongAt != nil {
		c.wrongAt[wrong.claim()] = now
	}
}

// forget drops what has had its time. The clock may have been set either way.
func (c *chooser) forget(now time.Time) {
	maps.DeleteFunc(c.failedAt, func(_ string, at time.Time) bool { return now.Sub(at).Abs() >= restFor })
	maps.DeleteFunc(c.wrongAt, func(_ string, at time.Time) bool { return now.Sub(at).Abs() >= wrongFor })
}

// draw gives a pool's nodes in random order, less those that failed or were wrong.
func (c *chooser) draw(pool []candidate) []candidate {
	pool = slices.DeleteFunc(slices.Clone(pool), func(node candidate) bool {
		_, failed := c.failedAt[node.Address]
		return failed || c.isWrong(node)
	})
	c.rand.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
	return pool
}

func (c *chooser) isWrong(node candidate) bool {
	_, wrong := c.wrongAt[node.claim()]
	return wrong
}

// sitting gives those of a pool that have a seat and work, the proven first.
func (c *chooser) sitting(pool []candidate) (nodes []candidate) {
	seats := slices.Clone(c.seats)
	slices.SortStableFunc(seats, func(a, b *seat) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, t := range seats {
		i := slices.IndexFunc(pool, func(node candidate) bool { return node.Source == t.Source && node.key == t.key })
		if i >= 0 && !t.failing() && !t.wrong && (pool[i].kind != Published || !t.superseded) {
			nodes = append(nodes, pool[i])
		}
	}
	return nodes
}

// choose seats the announced nodes, and beside them always one that the list stands for,
// so that no flood of announcements can make up all of a box's sources.
func (c *chooser) choose(afresh bool, now time.Time) {
	c.forget(now)
	var chosen []candidate
	take := func(upTo int, pools ...[]candidate) {
		for _, node := range slices.Concat(pools...) {
			if len(chosen) < upTo && !slices.ContainsFunc(chosen, func(other candidate) bool { return other.Name == node.Name }) {
				chosen = append(chosen, node)
			}
		}
	}
	k := c.known
	vouched, announced := slices.Concat(c.draw(k.listed), c.draw(k.published)), c.draw(k.announced)
	if c.lost >= few && c.lost/few%2 == 1 {
		// A long list that has died would else take days to get through.
		vouched = slices.Concat(c.draw(k.published), vouched)
	}
	if !afresh {
		vouched = slices.Concat(c.sitting(slices.Concat(k.listed, k.published)), vouched)
		announced = slices.Concat(c.sitting(k.announced), announced)
	}
	take(1, vouched)
	take(len(chosen)+c.announced, announced)
	take(few, vouched)
	take(few, c.lastResort(now, len(chosen) == 0 || c.lost >= few))

	seats := make([]*seat, len(chosen))
	for i, node := range chosen {
		if seats[i] = c.seatOf(node.Source); seats[i] == nil || seats[i].key != node.key {
			seats[i] = newSeat(node)
		}
		seats[i].kind, seats[i].superseded = node.kind, false
	}
	c.seats = seats
}

// lastResort gives nodes that have failed: if nothing works, those that failed longest ago; and then those that have a seat.
func (c *chooser) lastResort(now time.Time, nothingWorks bool) (nodes []candidate) {
	all := slices.Concat(c.known.listed, c.known.published)
	if c.announced > 0 {
		all = append(all, c.known.announced...)
	}
	all = slices.DeleteFunc(all, c.isWrong)
	for _, node := range all {
		if at, failed := c.failedAt[node.Address]; nothingWorks && failed && now.Sub(at).Abs() >= shortRest {
			nodes = append(nodes, node)
		}
	}
	slices.SortStableFunc(nodes, func(a, b candidate) int { return c.failedAt[a.Address].Compare(c.failedAt[b.Address]) })
	// One that has come back gets its three tries before it makes room again.
	var trying, failing []candidate
	for _, node := range all {
		if t := c.seatOf(node.Source); t != nil && t.failing() {
			failing = append(failing, node)
		} else if t != nil {
			trying = append(trying, node)
		}
	}
	return slices.Concat(trying, nodes, failing)
}

// spares gives some listed nodes that are not in use and are not known to fail.
func (c *chooser) spares(count int, now time.Time) (nodes []candidate) {
	c.forget(now)
	pool := c.known.listed
	if len(pool) == 0 {
		pool = c.known.published
	}
	for _, node := range pool {
		if _, failed := c.failedAt[node.Address]; len(nodes) < count && !failed && !c.isWrong(node) && c.seatOf(node.Source) == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
