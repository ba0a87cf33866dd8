package sources

import (
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/nodelist"
	"unseenet-box/node/internal/store"
)

// The facts that outlast a restart. Without them a box starts from the published nodes, so no failure here is fatal.
const (
	keptSubject          = "sources"
	listItem, chosenItem = "list", "chosen"
	// wrongSubject has an item for each claim that was found wrong.
	wrongSubject = "sources/wrong"
)

// load takes up where the last run left off: a restart is no reason to tell more nodes of the box.
func (s *Set) load() {
	if fact, err := s.o.Store.Fact(keptSubject, listItem); err == nil {
		if a, err := article.Reread(fact.Value); err == nil {
			nodes, _ := nodelist.ParseList([]byte(a.Body))
			s.directory.last = signedList{a, nodes}
		}
	}
	wrong, _ := s.o.Store.Facts(wrongSubject)
	for _, fact := range wrong {
		s.wrongAt[fact.Item] = fact.Until.Add(-wrongFor)
	}
	var err error
	if s.known, err = s.directory.read(); err != nil {
		s.known = known{listed: s.directory.candidates(Listed, s.directory.last.nodes), published: s.directory.candidates(Published, s.o.Published)}
	}
	if fact, err := s.o.Store.Fact(keptSubject, chosenItem); err == nil {
		s.savedChoice = string(fact.Value)
	}
	all := slices.Concat(s.known.listed, s.known.published, s.known.announced)
	for claim := range strings.Lines(s.savedChoice) {
		if i := slices.IndexFunc(all, func(c candidate) bool { return c.claim()+"\n" == claim && !s.isWrong(c) }); i >= 0 {
			s.seats = append(s.seats, newSeat(all[i]))
		}
	}
	s.reseat(false)
}

// saveChoice is called only after a pull that worked, so that a box without a line writes nothing.
func (s *Set) saveChoice() {
	s.mu.Lock()
	var claims []string
	for _, t := range s.seats {
		claims = append(claims, t.claim()+"\n")
	}
	choice := strings.Join(slices.Sorted(slices.Values(claims)), "")
	changed := s.automatic && choice != s.savedChoice
	s.savedChoice = choice
	s.mu.Unlock()
	if changed {
		keep(&s.o, store.Fact{Subject: keptSubject, Item: chosenItem, Value: []byte(choice)})
	}
}

func (s *Set) saveWrong(c candidate, cause error) {
	if s.automatic {
		s.o.Log.Info("a node is not what it was said to be, and is left out for a day", "source", c.Name, "cause", cause.Error())
		keep(&s.o, store.Fact{Subject: wrongSubject, Item: c.claim(), Until: s.o.Now().Add(wrongFor)})
	}
}

func (d *directory) saveList() {
	keep(d.o, store.Fact{Subject: keptSubject, Item: listItem, Value: d.last.Raw})
}

func keep(o *Options, fact store.Fact) {
	if err := o.Store.Update(func(tx *store.Tx) error { return tx.PutFact(fact) }); err != nil {
		o.Log.Warn("what the box knows of its sources could not be saved", "cause", err.Error(), "remedy", "check the disk")
	}
}
