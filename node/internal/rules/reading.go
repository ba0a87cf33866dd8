package rules

import (
	"iter"
	"sync"
	"sync/atomic"

	"unseenet-box/internal/machine"
)

// stint is how many articles are read, or stored, before the core is offered to others.
const stint = 8

// reading is the work on a round's articles that needs no writer.
type reading struct {
	judge      *Judge
	candidates []candidate
	// taken counts the candidates that somebody has begun to read, and finished brings their places.
	taken    atomic.Int64
	finished chan int
}

// readAll gives candidates in order. The other cores check signatures while the caller
// stores those that are ready, and it joins them when there is none.
func (j *Judge) readAll(offers []*offer) iter.Seq[*candidate] {
	return func(yield func(*candidate) bool) {
		r := &reading{judge: j, candidates: make([]candidate, len(offers)), finished: make(chan int, len(offers))}
		for i, o := range offers {
			r.candidates[i].offer = o
		}
		var helpers sync.WaitGroup
		defer helpers.Wait()
		for range min(len(offers), machine.Cores()) - 1 {
			helpers.Go(r.help)
		}
		ready := make([]bool, len(offers))
		for i := range offers {
			for !ready[i] {
				if len(r.finished) == 0 {
					r.readNext()
				}
				ready[<-r.finished] = true
			}
			if !yield(&r.candidates[i]) {
				return
			}
			endStint(i)
		}
	}
}

func (r *reading) help() {
	for r.taken.Load() < int64(len(r.candidates)) {
		r.readNext()
	}
}

// readNext does nothing once all are taken.
func (r *reading) readNext() {
	if i := r.taken.Add(1) - 1; i < int64(len(r.candidates)) {
		if err := r.judge.read(&r.candidates[i]); err != nil {
			r.candidates[i].decide(err)
		}
		r.finished <- int(i)
		endStint(int(i))
	}
}

func endStint(place int) {
	if place%stint == stint-1 {
		machine.GiveWay()
	}
}
