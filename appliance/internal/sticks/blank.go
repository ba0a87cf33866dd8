package sticks

import (
	"context"
	"errors"
	"slices"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/hw"
)

// Blank tells whether the stick simply has no vault.
func (v View) Blank() bool { return v.State == NoVault && v.Problem == "" }

func (s *stick) blank() bool { return View{State: s.state, Problem: s.problem}.Blank() }

// ErrSeveral is for a page that cannot tell sticks apart, since it shows no label.
var ErrSeveral = errors.New("several sticks without a vault are plugged in; take out all but the one that you mean")

// Furnish is Unlock for a stick without a vault, which first gets one.
func (q *Queue) Furnish(ctx context.Context, number int, who throttle.Guesser, origin desk.Origin, passphrase string) (visitor string, err error) {
	return q.attend(ctx, who, func(visitor string) (*turn, error) {
		on := q.On()
		q.mu.Lock()
		defer q.mu.Unlock()
		s := q.numbered(number)
		switch {
		case !on || s == nil || q.life.Err() != nil || !s.blank():
			return nil, ErrGone
		case q.turn != nil:
			return nil, ErrBusy
		case slices.ContainsFunc(q.sticks, func(other *stick) bool { return other != s && other.blank() }):
			return nil, ErrSeveral
		case passphrase == "":
			return nil, WrongPassphrase("type the passphrase")
		}
		// Nothing is forgiven, or whoever has a copy here could restore that between guesses.
		if origin.Restore {
			if err := q.restores.Take(who); err != nil {
				return nil, err
			}
		}
		t := q.begin(s, desk.Order{Passphrase: []byte(passphrase), Origin: &origin})
		t.visitor = visitor
		return t, nil
	})
}

// numbered needs q.mu, and gives nil for a stick that is out.
func (q *Queue) numbered(number int) *stick {
	if i := slices.IndexFunc(q.sticks, func(s *stick) bool { return s.number == number }); i >= 0 {
		return q.sticks[i]
	}
	return nil
}

func (q *Queue) others() desk.Others {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := desk.Others{Latest: q.count}
	for _, s := range q.sticks {
		if s.state != Open {
			all.Sticks = append(all.Sticks, desk.Other{Number: s.number, Root: []byte(s.Root()), Label: s.Label(), Ready: s.state != Looking, Unfit: unfit(s.Condition())})
		}
	}
	return all
}

// unfit says why a stick cannot be a spare, if it cannot.
func unfit(c hw.Condition) string {
	switch {
	case c.Protected:
		return "it is write-protected; slide its switch, or use another stick"
	case c.Unfinished:
		return "it was taken out while it was being written to, so the box cannot tell what it holds; open it on a computer, and eject it there"
	}
	return c.Unreadable
}

// writeOther lets the desk write to a stick that is not its own, and then looks at that again.
func (q *Queue) writeOther(number int, save func() error) error {
	q.mu.Lock()
	s := q.numbered(number)
	if s == nil || s.state == Open {
		q.mu.Unlock()
		return ErrGone
	}
	s.lent = true
	q.o.Light(hw.StickBusy)
	q.mu.Unlock()
	err := s.Mount()
	if err == nil {
		err = s.Write(save)
	}
	if err == nil {
		err = s.Eject()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	s.lent, s.state, s.due = false, Looking, q.o.Now()
	q.nudge()
	return err
}
