package server

import (
	"time"

	"unseenet-box/node/internal/store"
)

// work waits for a turn, unless the session ends first. Whoever has worked less
// of late goes sooner, so a short command does not queue behind floods.
func (s *session) work() {
	if s.working = s.turns.tryTake(); !s.working {
		place := s.effort
		if s.isPeer() {
			place /= 2
		}
		if s.articleHold.asked+s.requestHold.asked+s.blobHold.asked > 0 && !s.block.overrun() {
			place /= 16 // others may be waiting for its memory
		}
		s.excused(func() { s.working = s.turns.take(s.ctx, place) })
	}
	s.turnBegan = time.Now()
}

// exert counts work in octets, not in time: on a busy machine any turn can seem long.
func (s *session) exert(octets int) { s.effort = min(s.effort+octets, maxEffort) }

// attend comes before every wait for the client.
func (s *session) attend() {
	s.rest()
	s.effort /= 2
}

// excused runs a wait that is the node's doing, and does not make the client slow.
// Blobs are left out, or a flood of commands would keep staged ones for good.
func (s *session) excused(wait func()) {
	for _, h := range [...]*hold{&s.articleHold, &s.requestHold, &s.answerHold} {
		h.excuse()
	}
	wait()
	for _, h := range [...]*hold{&s.articleHold, &s.requestHold, &s.answerHold} {
		h.resume()
	}
}

// rest comes before every wait. It gives up the turn, and charges what is not reserved.
func (s *session) rest() {
	if s.working {
		s.working = false
		s.turns.give()
	}
	s.answerHold.charge(chargeable(cap(s.out) + max(0, s.kept)))
}

func chargeable(size int) int {
	if size <= allowance {
		return 0
	}
	return size
}

// proceed comes before every piece of work. It sends what has piled up, lets
// others go first if the turn is over, and tells whether the session goes on.
func (s *session) proceed() bool {
	over := s.working && time.Since(s.turnBegan) > turnLength
	if over || !s.working || len(s.out) >= flushAt {
		s.flush()
	}
	if over {
		s.exert(turnEffort)
	}
	if over || !s.working {
		s.rest()
		s.work()
	}
	return s.ctx.Err() == nil
}

// pause is proceed in the middle of an answer.
func (s *session) pause() bool {
	s.midAnswer = true
	return s.proceed()
}

// pages hands rows to use until fetch has no more, and tells whether it got
// there. Rows can be large, so none is kept across a pause: what is left of a
// page is dropped, and fetch must go on after the last row that use saw.
func pages[Row store.Entry | store.Overview | store.Group](s *session, fetch func(limit int) ([]Row, error), use func(Row) error) bool {
	for limit := firstPage; ; {
		rows, err := fetch(limit)
		if err == nil && len(rows) == 0 {
			return true
		}
		used, began := 0, time.Now()
		for err == nil && used < len(rows) {
			err = use(rows[used])
			used++
			if len(s.out) > outputSize-inputSize || used%8 == 0 && time.Since(began) > turnLength {
				break
			}
		}
		if err != nil {
			s.fault(err)
			return false
		}
		s.exert(used * stepEffort)
		if limit = min(2*used, maxPage); !s.pause() {
			return false
		}
	}
}
