package server

import (
	"bytes"
	"errors"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/store"
)

// newNews lists the three parts of UN-RFC 0017 section 3: state, arrivals, removals.
func (s *session) newNews(args []string) {
	if len(args) < 3 {
		s.reply("501 syntax: NEWNEWS wildmat yyyymmdd hhmmss [GMT]")
		return
	}
	pattern, now := wildmat.Pattern(args[0]), s.o.Now()
	since, ok := parseMoment(args[1], args[2], now)
	if !ok {
		s.reply("501 bad date")
		return
	}
	after, err := s.o.Store.SeqBefore(since)
	if err != nil {
		s.fault(err)
		return
	}
	withState := now.Sub(since) >= onntp.StateAge
	if withState && !s.awaitStateRoom() {
		return
	}
	s.reply("230 list of new articles follows")
	var state, removals []article.ID
	if withState {
		if state, ok = s.listState(pattern); !ok {
			return
		}
	}
	if !s.arrivals(after, s.o.Store.LastSeq(), func(e store.Entry) {
		if e.Received.Before(since) || !s.mayList(pattern, e) {
			return
		}
		if e.Number == 0 {
			removals = s.remember(removals, e.ID)
		} else if _, listed := slices.BinarySearchFunc(state, e.ID, compareIDs); !listed {
			s.reply(e.ID.String())
		}
	}) {
		return
	}
	for _, id := range removals {
		if s.reply(id.String()); !s.pause() {
			return
		}
	}
	s.reply(".")
}

// mayList tells whether a pattern shows an arrival to this client.
func (s *session) mayList(pattern wildmat.Pattern, e store.Entry) bool {
	judge := s.o.Judge
	switch {
	case !pattern.Match(e.Group):
		return false
	case e.Archived && !judge.ArchivePeer(s.login.peer): // UN-RFC 0012 sections 3 and 5.3
		return false
	case judge.OnDemand(e.Group) && !s.isPeer() && !s.local && !pattern.Names(e.Group):
		return false // or a stranger could list the keys that this node's users asked for
	}
	return e.Number == 0 || judge.Serves(e.Group)
}

// awaitStateRoom reserves for remembering a usual state: little more than a manifest for each group.
func (s *session) awaitStateRoom() bool {
	const perGroup = 32
	room := chargeable(int(min(s.o.Store.Stats().Groups*perGroup, int64(s.limits.requestBudget))))
	s.kept -= room
	return s.awaitRoom(&s.requestHold, room)
}

// listState gives what it listed, sorted.
func (s *session) listState(pattern wildmat.Pattern) (listed []article.ID, whole bool) {
	whole = s.groups(pattern, func(g store.Group) error {
		state, err := s.o.Judge.State(g)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		for _, id := range state {
			s.reply(id.String())
			listed = s.remember(listed, id)
		}
		return err
	})
	slices.SortFunc(listed, compareIDs)
	return listed, whole
}

func compareIDs(a, b article.ID) int { return bytes.Compare(a[:], b[:]) }

// remember is append, with the memory counted.
func (s *session) remember(ids []article.ID, id article.ID) []article.ID {
	grown := append(ids, id)
	s.kept += (cap(grown) - cap(ids)) * len(id)
	return grown
}

// arrivals goes through what came after one Seq and up to another, so that a feed
// cannot keep it from ending. It tells whether it got there.
func (s *session) arrivals(after, last uint64, use func(store.Entry)) bool {
	return pages(s, func(limit int) ([]store.Entry, error) {
		if after >= last {
			return nil, nil
		}
		return s.o.Store.Arrivals(after, limit)
	}, func(e store.Entry) error {
		if after = e.Seq; after <= last {
			use(e)
		}
		return nil
	})
}
