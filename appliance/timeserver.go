package appliance

import (
	"context"
	"time"

	"unseenet-box/appliance/internal/control"
)

// longestLeap is as far ahead as a time server may vouch for. Its word is not signed, and a clock that is years ahead expires every post.
const longestLeap = 366 * 24 * time.Hour

// timeServer is the last time that one agreed with the clock, and when that was heard, by the clock that nobody sets.
type timeServer struct{ said, heard time.Time }

func (t *timeServer) hear(said time.Time) {
	if !said.Equal(t.said) {
		t.said, t.heard = said, time.Now()
	}
}

// says is what the server would say now, if that may settle the doubt of a box whose own reckoning is believed.
func (t *timeServer) says(believed time.Time) (now time.Time, ok bool) {
	now = t.said.Add(time.Since(t.heard))
	return now, !t.said.IsZero() && now.Sub(believed) <= longestLeap
}

// vouch is a witness for a node that doubts its clock.
func (t *timeServer) vouch(ctx context.Context, s *station) {
	doubt := s.home.doubt.Load()
	if doubt == nil {
		return
	}
	if now, ok := t.says(doubt.Now); ok {
		_, _ = s.ask(ctx, control.Request{Action: control.Witness, Subject: "a time server", Time: now}) // the next round tries again
	}
}
