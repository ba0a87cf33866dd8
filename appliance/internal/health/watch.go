package health

import (
	"slices"
	"time"
)

// powerMemory keeps a supply that sags now and then from being forgiven between two looks.
const powerMemory = 10 * time.Minute

// Watch judges one box look after look, and so knows how long each trouble has lasted. It measures
// that apart from the date, which may jump. Its zero value is ready, for one goroutine at a time.
type Watch struct {
	// since is by the sentence, for one code stands for several troubles.
	since   map[string]time.Time
	lastEnd time.Time
	ends    []time.Time
	sagged  time.Time
}

// Judge fills in what only a watch can know.
func (w *Watch) Judge(o Observations) Report {
	now := time.Now()
	if !o.EndedAt.Equal(w.lastEnd) && !o.EndedAt.IsZero() {
		w.lastEnd, w.ends = o.EndedAt, append(w.ends, now)
	}
	w.ends = slices.DeleteFunc(w.ends, func(at time.Time) bool { return now.Sub(at) > time.Hour })
	o.Ends = len(w.ends)
	if o.Board != nil {
		if o.Board.UnderVoltage {
			w.sagged = now
		}
		o.Board = new(*o.Board)
		o.Board.UnderVoltage = now.Sub(w.sagged) < powerMemory
	}

	// What is not seen for one look begins anew, so that Tor gets its time once the cable is back in.
	list, since := findings(o), map[string]time.Time{}
	for _, f := range list {
		since[f.Sentence] = now
		if began, ok := w.since[f.Sentence]; ok {
			since[f.Sentence] = began
		}
	}
	w.since = since
	return Report{o, choose(o, list, func(f finding) time.Duration { return now.Sub(since[f.Sentence]) })}
}
