package rules

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// stint is how many articles another core reads before it is let go. Go looks for connections
// with input only when a core has nothing to do, or else after 10 ms, and a reader would wait that long.
const stint = 12

// reading is the work on a round's articles that needs no writer.
type reading struct {
	judge      *Judge
	candidates []candidate
	// taken counts the candidates that somebody has begun to read, and finished brings their places.
	taken    atomic.Int64
	finished chan int
	// calls sets a helper to work for a stint, and helping counts those that have yet to end theirs.
	calls   chan struct{}
	helping atomic.Int64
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
		r.calls = make(chan struct{}, min(len(offers), runtime.GOMAXPROCS(0))-1)
		defer close(r.calls)
		for range cap(r.calls) {
			helpers.Go(r.help)
		}
		ready := make([]bool, len(offers))
		for i := 0; i < len(offers); {
			r.callHelpers()
			if !ready[i] {
				if len(r.finished) == 0 {
					r.readNext()
				}
				ready[<-r.finished] = true
			} else if i++; !yield(&r.candidates[i-1]) {
				return
			}
		}
	}
}

func (r *reading) callHelpers() {
	for r.helping.Load() < min(int64(cap(r.calls)), int64(len(r.candidates))-r.taken.Load()) {
		r.helping.Add(1)
		r.calls <- struct{}{}
	}
}

func (r *reading) help() {
	for range r.calls {
		for range stint {
			r.readNext()
		}
		r.helping.Add(-1)
	}
}

// readNext does nothing once all are taken.
func (r *reading) readNext() {
	if i := r.taken.Add(1) - 1; i < int64(len(r.candidates)) {
		if err := r.judge.read(&r.candidates[i]); err != nil {
			r.candidates[i].decide(err)
		}
		r.finished <- int(i)
	}
}
