package engine

import (
	"slices"
	"strings"
)

// Status is as of the last step of a pass. Callers must not change its lists.
func (e *Engine) Status() Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.status
}

func (e *Engine) publishCounts() {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &e.status
	s.Group, s.Gateways, s.Rank, s.Stagger = e.o.Group, e.gateways, e.rank, e.stagger
	s.Imported, s.Exported, s.Cancelled, s.Refused = e.state.Imported, e.state.Exported, e.state.Cancelled, e.state.Refused
	s.Imports, s.Closed = e.state.Queued, e.closed
}

func (e *Engine) publish() {
	var exports, cancels int
	var asides []Aside
	for range e.submissions.All() {
		exports++
	}
	for range e.cancels.All() {
		cancels++
	}
	for _, a := range e.asides.All() {
		asides = append(asides, a.Aside)
	}
	slices.Reverse(asides)
	optedOut := e.optedOut()
	e.publishCounts()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.status.Exports, e.status.Cancels, e.status.SetAside, e.status.OptedOut = exports, cancels, asides, optedOut
}

// ended notes how a pass went. Only a change is logged.
func (e *Engine) ended(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &e.status
	s.LastPass = e.o.Now()
	if err == nil {
		if s.Failing {
			e.o.Log.Info("the gateway works again", "group", e.o.Group)
		}
		s.Failing = false
		return
	}
	if !s.Failing {
		e.o.Log.Warn("the gateway is held up, and will try again", "group", e.o.Group, "error", err)
	}
	s.LastError, s.LastErrorAt, s.Failing = strings.ReplaceAll(err.Error(), "\n", "; "), s.LastPass, true
}
