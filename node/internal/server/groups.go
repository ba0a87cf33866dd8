package server

import (
	"errors"

	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/store"
)

const (
	noGroupSelected = "412 no group selected"
	noCurrent       = "420 no current article"
	badRange        = "501 syntax: range n, n- or n-m"
)

func (s *session) selectGroup(args []string) { s.enter(argument(args, 0, ""), "") }

// enter selects a group and answers 211 with a remark, or else says why not.
func (s *session) enter(id, remark string) (store.Group, bool) {
	if !s.seek(true, id) {
		return store.Group{}, false
	}
	g, err := s.o.Judge.Group(id)
	if errors.Is(err, store.ErrNotFound) {
		s.reply("411 no such group", removal(s.o.Judge.Removed(id)))
		return g, false
	} else if err != nil {
		s.fault(err)
		return g, false
	}
	s.group, s.current = g.ID, 0
	if g.Low <= g.High {
		s.current = g.Low
	}
	s.put("211 ")
	for _, n := range []int64{g.Count, g.Low, g.High} {
		s.putNumber(n)
		s.put(" ")
	}
	s.reply(g.ID, remark)
	return g, true
}

// removal gives the words of UN-RFC 0013 section 4, which clients match.
func removal(by rules.Removal) string {
	switch by {
	case rules.ByOwner:
		return " (removed by its owner)"
	case rules.ByOperator:
		return " (dropped by this node)"
	default:
		return ""
	}
}

func (s *session) listGroup(args []string) {
	id := argument(args, 0, s.group)
	numbers, ok := parseSpan(argument(args, 1, "1-"))
	switch {
	case id == "":
		s.reply(noGroupSelected)
		return
	case !ok:
		s.reply(badRange)
		return
	}
	g, ok := s.enter(id, " list follows")
	if ok && s.entries(span{numbers.from, min(numbers.to, g.High)}, func(e store.Entry) error {
		s.putNumber(e.Number)
		s.reply()
		return nil
	}) {
		s.reply(".")
	}
}

// entries goes through some of the selected group, and tells whether it got to the end.
func (s *session) entries(numbers span, use func(store.Entry) error) bool {
	return pages(s, func(limit int) ([]store.Entry, error) {
		return orNone(s.o.Store.Entries(s.group, numbers.from, numbers.to, limit))
	}, func(e store.Entry) error {
		numbers.from = e.Number + 1
		return use(e)
	})
}

// orNone takes a group that went while it was selected for an empty one.
func orNone[Row store.Entry | store.Overview](rows []Row, err error) ([]Row, error) {
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return rows, err
}

// first gives a group's lowest article in a span.
func (s *Server) first(group string, numbers span) (store.Entry, error) {
	entries, err := s.o.Store.Entries(group, numbers.from, numbers.to, 1)
	if err != nil {
		return store.Entry{}, err
	}
	if len(entries) == 0 {
		return store.Entry{}, store.ErrNotFound
	}
	return entries[0], nil
}

func (s *session) next([]string) {
	if s.hasCurrent() {
		e, err := s.first(s.group, span{s.current + 1, beyond})
		s.step(e, err, "421 no next article in this group")
	}
}

func (s *session) last([]string) {
	if s.hasCurrent() {
		e, err := s.o.Store.Before(s.group, s.current)
		s.step(e, err, "422 no previous article in this group")
	}
}

func (s *session) step(to store.Entry, err error, none string) {
	if s.found(err, none) {
		s.current = to.Number
		s.status("223 ", to.Number, to.ID.String())
	}
}

// hasCurrent answers if there is no current article.
func (s *session) hasCurrent() bool {
	switch {
	case s.group == "":
		s.reply(noGroupSelected)
	case s.current == 0:
		s.reply(noCurrent)
	default:
		return true
	}
	return false
}

// found answers for a lookup that failed.
func (s *session) found(err error, none string) bool {
	if errors.Is(err, store.ErrNotFound) {
		s.reply(none)
	} else if err != nil {
		s.fault(err)
	}
	return err == nil
}
