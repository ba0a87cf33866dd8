// Package sources chooses the nodes that a box reads from and posts to, as an
// anonymous client: those that the owner names, or else some of the network's
// list (UN-RFC 0010 and 0020) and of those that announce themselves (UN-RFC 0055 section 5.5).
package sources

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/schedule"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

const (
	day = 24 * time.Hour
	// maxSpares is how many listed nodes For adds to those in use.
	maxSpares = 2
)

// Options are what a Set works with.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	// Own is the node's key, by which it knows itself in a list.
	Own keys.Public
	// Tor is set if other nodes are reached through Tor. Without, there are only the sources in Settings.
	Tor    bool
	Now    func() time.Time
	Clock  clock.Belief
	Timers schedule.Adder
	Random io.Reader
	Log    *slog.Logger
	// Published are the nodes to start from, or nil for the network's. The groups that
	// name the others are those beside the root list in Settings.
	Published []nodelist.Node
}

// Source is a node that the box uses as a client would. Its Name is no peer's.
type Source struct{ Name, Address string }

// sourceAt gives a source a short name, since every article from it is stored with that.
func sourceAt(address string) Source {
	const nameLength = 16
	name := address
	if host, port, _ := strings.Cut(address, ":"); onntp.IsOnion(address) {
		name = strings.TrimSuffix(host[:min(len(host), nameLength)]+":"+port, ":119")
	}
	return Source{settings.SourcePrefix + name, address}
}

// Set is a node's sources. It is safe for concurrent use, and a nil Set has none.
type Set struct {
	o Options
	// automatic is set if the sources are the box's to choose.
	automatic bool
	// reading is held while the lists are read, and guards directory.
	reading   sync.Mutex
	directory directory

	mu sync.Mutex
	chooser
	changed chan struct{}
	// fed is set once any pull of this run was whole.
	fed bool
	// savedChoice is what the store has of the seats.
	savedChoice string
}

// New does no I/O beyond the store.
func New(o Options) (*Set, error) {
	o.Clock = clock.OrBelieved(o.Clock)
	network := o.Settings.Network
	s := &Set{o: o, automatic: o.Tor && !network.Chosen, changed: make(chan struct{})}
	for _, address := range network.Sources {
		source := sourceAt(address)
		if o.Tor && !onntp.IsOnion(address) { // UN-RFC 0064 section 8
			o.Log.Warn("a source has no onion address, so a Tor exit can read the posts that it is handed, and answer for it",
				"source", source.Name, "remedy", "give its onion address in sources")
		}
		s.seats = append(s.seats, newSeat(candidate{Source: source, kind: Configured}))
	}
	if !s.automatic {
		return s, nil
	}
	var seed [32]byte
	if _, err := io.ReadFull(o.Random, seed[:]); err != nil {
		return nil, fmt.Errorf("no randomness for choosing sources: %w", err)
	}
	s.chooser = newChooser(network.Announced, rand.New(rand.NewChaCha8(seed)))
	s.directory = directory{o: &s.o}
	if o.Published == nil {
		s.o.Published = nodelist.Published()
	}
	if s.load(); o.Timers == nil {
		return s, nil
	}
	tomorrow := func(now time.Time) time.Time {
		s.mu.Lock()
		defer s.mu.Unlock()
		return now.Add(day - day/5 + time.Duration(s.rand.Int64N(int64(2*day/5))))
	}
	o.Timers.Add(schedule.Timer{Name: "choose sources", Kept: true, First: tomorrow,
		// Not at the moment of a start, when the first pulls are under way.
		Missed: func(now time.Time) time.Time { return now.Add(tomorrow(now).Sub(now) / 24) },
		Run: func(_ context.Context, now time.Time) (time.Time, error) {
			s.review(true)
			return tomorrow(now), nil
		}})
	return s, nil
}

// Any tells whether the node is meant to have sources, in reach or not.
func (s *Set) Any() bool { return s != nil && (s.automatic || len(s.o.Settings.Network.Sources) > 0) }

// For lists the sources that may carry a group, or all for "", the most promising first.
// It does not wait. An announced node is among them only once it has been checked (UN-RFC 0055 section 5.3).
func (s *Set) For(group string) (list []Source) {
	if s == nil {
		return nil
	}
	anywhere := group == "" || s.o.Judge.Mandatory(group)
	s.mu.Lock()
	defer s.mu.Unlock()
	seats := slices.DeleteFunc(slices.Clone(s.seats), func(t *seat) bool {
		return t.wrong || t.kind == Announced && t.checkedAt.IsZero() || !anywhere && !t.info.Carried.Has(group)
	})
	slices.SortStableFunc(seats, func(a, b *seat) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, t := range seats {
		list = append(list, t.Source)
	}
	// Those in use may all be partial nodes, or have just gone.
	for _, c := range s.spares(maxSpares, s.o.Now()) {
		list = append(list, c.Source)
	}
	return list
}

// Current gives the sources to pull from, and a channel that is closed when they change.
func (s *Set) Current() (list []Source, changed <-chan struct{}) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.seats {
		list = append(list, t.Source)
	}
	return list, s.changed
}

// Vouched tells whether the owner or the network's list stands for a source, and not just the node itself.
func (s *Set) Vouched(source Source) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isIt := func(c candidate) bool { return c.Source == source }
	if t := s.seatOf(source); t != nil {
		return t.kind != Announced || slices.ContainsFunc(s.known.listed, isIt)
	}
	return slices.ContainsFunc(s.known.listed, isIt) || slices.ContainsFunc(s.known.published, isIt)
}

// Fed tells whether any source has been pulled from in this run.
func (s *Set) Fed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fed
}

// review reads the lists, and chooses: afresh, or else only where that is called for.
func (s *Set) review(afresh bool) {
	if !s.automatic {
		return
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	known, err := s.directory.read()
	if err != nil {
		s.o.Log.Warn("the lists of nodes cannot be read, so the sources stay", "cause", err.Error(), "remedy", "check the disk")
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learn(known)
	s.reseat(afresh)
}

// reseat chooses, and tells of any change. The caller holds mu.
func (s *Set) reseat(afresh bool) {
	if !s.automatic {
		return
	}
	before := s.seats
	s.choose(afresh, s.o.Now())
	changed := len(before) != len(s.seats)
	for _, t := range s.seats {
		if !slices.Contains(before, t) {
			changed = true
			s.o.Log.Info("a source is chosen", "source", t.Name, "kind", string(t.kind))
		}
	}
	if changed {
		close(s.changed)
		s.changed = make(chan struct{})
	}
}
