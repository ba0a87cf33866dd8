package sticks

import (
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/hw"
)

// State is where a stick stands.
type State int

// The states. In all but Open the stick is not being written.
const (
	Looking State = iota
	NoVault
	// Locked waits for its passphrase.
	Locked
	// Waiting is paired, and waits for the desk.
	Waiting
	Open
	// Staying was left in, and has renewals to come.
	Staying
	Done
	// Troubled was docked, but not all could be done. Failed could not be opened, or not saved.
	Troubled
	Failed
)

// View is all that anybody may know of a stick. It has no label and no name.
type View struct {
	Number  int
	Arrived time.Time
	State   State
	// Attended and Phase are those of an Open stick.
	Attended bool
	Phase    desk.Phase
	Problem  string
	// Condition is as the stick was found.
	Condition hw.Condition
	// Until is the end of its stay, and Retries is set if the box will try again by itself.
	Until   time.Time
	Retries bool
	// Yours and Farewell are for the browser that unlocked it.
	Yours    bool
	Farewell []string
}

// Views is the queue at one moment.
type Views struct {
	Sticks []View
	// Busy is set while a stick has the desk.
	Busy bool
	// PulledEarly is set for a while after a stick was taken out with work left on it.
	PulledEarly bool
}

// View is for the browser with that cookie, if it has one.
func (q *Queue) View(cookie string) Views {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := Views{Busy: q.turn != nil, PulledEarly: !q.pulledEarly.IsZero()}
	for _, s := range q.sticks {
		v := View{Number: s.number, Arrived: s.arrived, State: s.state, Problem: s.problem, Condition: s.Condition(), Until: s.next.Until, Retries: (s.state == Troubled || s.state == Failed) && !s.due.IsZero()}
		if t := q.turn; s.state == Open {
			v.Attended, v.Phase, v.Yours = t.attended, t.phase, same(cookie, t.visitor)
		} else if s.lent { // what it was is no reason to take it out now
			v.State, v.Phase, v.Problem, v.Retries = Open, desk.Working, "", false
		} else if same(cookie, s.visitor) && q.o.Now().Sub(s.since) < q.o.Idle {
			v.Yours, v.Farewell = true, s.farewell
		}
		all.Sticks = append(all.Sticks, v)
	}
	return all
}

// light needs q.mu.
func (q *Queue) light(on bool, now time.Time) hw.Pattern {
	has := func(states ...State) bool {
		return slices.ContainsFunc(q.sticks, func(s *stick) bool { return slices.Contains(states, s.state) && now.Sub(s.since) < lightFor })
	}
	switch {
	case q.turn != nil && !q.turn.safe() || slices.ContainsFunc(q.sticks, func(s *stick) bool { return s.lent }):
		return hw.StickBusy
	case !on:
		return hw.Dark
	case slices.ContainsFunc(q.sticks, func(s *stick) bool { return s.state == Waiting }):
		return hw.StickBusy
	case has(Troubled, Failed) || !q.pulledEarly.IsZero():
		return hw.NeedsAttention
	case q.turn != nil || has(Done):
		return hw.SafeToRemove
	}
	return hw.Dark
}

// whyNoVault is empty for a stick that simply has none. The dock's own words are for a terminal, and name the stick's label.
func whyNoVault(root string, p *dock.Problem) string {
	_, leftover, cutShort := strings.Cut(p.Message, "A docking was cut short")
	switch {
	case p.Code == dock.CodeSeveralVaults:
		return "it has more than one vault; on a computer, move all but the one that you use into another folder"
	case cutShort:
		return "a docking was cut short" + strings.ReplaceAll(leftover, root+"/", "") + " on a computer"
	case strings.Contains(p.Message, "cannot be read"):
		return "it cannot be read; try it on a computer"
	}
	return ""
}
