package server

import (
	"time"

	"unseenet-box/node/internal/store"
)

// lane has a place for each connection that may work at one time. The others
// wait for it in order.
type lane chan struct{}

// work waits for a turn, unless the session ends first.
func (s *session) work(l lane) {
	select {
	case l <- struct{}{}:
		s.turn, s.turnBegan = l, time.Now()
	case <-s.ctx.Done():
	}
}

// rest comes before every wait. It gives up the turn, and charges what the session holds.
func (s *session) rest() {
	if s.turn != nil {
		<-s.turn
		s.turn = nil
	}
	s.charge(cap(s.out) + s.batchSize + s.kept + s.block.size())
}

func (s *session) charge(size int) {
	if size <= allowance {
		size = 0
	}
	if size != s.charged {
		s.charged = size
		s.text.charge(&s.textHold, size)
	}
}

// proceed comes before every piece of work. It sends what has piled up, lets
// others go first if the turn is over, and tells whether the session goes on.
func (s *session) proceed() bool {
	over := s.turn == nil || time.Since(s.turnBegan) > turnLength
	if over || len(s.out) >= flushAt {
		s.flush()
	}
	if over || s.turn == nil {
		s.rest()
		s.work(s.bulk)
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
		if limit = min(2*used, maxPage); !s.pause() {
			return false
		}
	}
}
