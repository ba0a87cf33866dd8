package nostr

import (
	"context"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/nostrevent"
)

// maxHeard is the most news that waits for a listing. What comes beyond it is left to a sweep.
const maxHeard = 5000

// watch is a group's live subscription, which alone tells of events in the order of their arrival.
type watch struct {
	changed chan struct{}
	// stop ends the subscription, and is the lister's own.
	stop func()

	mu    sync.Mutex
	heard map[string]stamp
	// whole says that nothing was missed since the subscription began.
	whole bool
	lost  time.Time
}

// Changed has a value after a new event, and after the loss of the subscription.
func (s *Source) Changed() <-chan struct{} { return s.watch.changed }

func (w *watch) ring() {
	idle.Wake(w.changed)
}

func (w *watch) hear(s stamp) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.heard == nil {
		w.heard = map[string]stamp{}
	}
	if len(w.heard) < maxHeard {
		w.heard[s.id] = s
	} else {
		w.whole = false
	}
	w.ring()
}

// lose rings at most once a minute, or a relay that hangs up at once would be dialled without pause.
func (w *watch) lose() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.whole && time.Since(w.lost) > time.Minute {
		w.lost = time.Now()
		w.ring()
	}
	w.whole = false
}

func (w *watch) take() map[string]stamp {
	w.mu.Lock()
	defer w.mu.Unlock()
	heard := w.heard
	w.heard = nil
	return heard
}

func (w *watch) set(whole bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.whole = whole
}

func (w *watch) isWhole() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.whole
}

// subscribe replaces the subscription. What the relay has stored is left to the sweep that must follow.
func (s *Source) subscribe(ctx context.Context) error {
	w, f := &s.watch, s.listed()
	f.Limit = 1 // to some relays 0 is no limit
	_, err := s.relay.exchange(ctx, func(l *link) (nostrevent.Answer, error) {
		if w.stop != nil {
			w.stop()
		}
		name, live := l.newName(), false
		release := context.AfterFunc(l.life, w.lose)
		w.stop = func() {
			release()
			l.forget(name)
			l.say(nostrevent.Close(name), s.relay.limit())
		}
		return l.ask(ctx, name, nostrevent.Request(name, f), s.relay.limit(), func(a nostrevent.Answer) bool {
			switch {
			case a.Label == nostrevent.End:
				live = true
				w.set(l.life.Err() == nil)
			case a.Label == nostrevent.Closed:
				w.lose()
			case live && nostrevent.IsHex(a.Event.ID) && f.Matches(a.Event):
				w.hear(stampOf(a.Event))
			}
			return a.Label != nostrevent.Found
		})
	})
	return err
}

// missed tells whether the subscription has still not told of one of the events, and so is dead.
func (w *watch) missed(events []stamp) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(events, func(s stamp) bool { return w.heard[s.id].id == "" })
}
