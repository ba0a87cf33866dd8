package sticks

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"slices"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/internal/keys"
)

// turn is one life of a desk. Queue.mu guards what changes.
type turn struct {
	stick    *stick
	attended bool
	began    time.Time
	stop     context.CancelFunc
	// started is closed once remote is set, or never will be; unlocked once the vault is open; ended once all is over.
	started, unlocked, ended chan struct{}
	remote                   *desk.Remote
	outcome                  desk.Outcome

	phase desk.Phase
	// entered is when the phase began, and active when the person last did anything.
	entered, active time.Time
	// visitor is the cookie of the browser that unlocked.
	visitor string
	locking bool
	// writing is set while the stick is writable, which a screen can ask for in any phase.
	writing bool
}

// safe tells whether the stick can be pulled.
func (t *turn) safe() bool { return t.phase == desk.Settled && !t.writing }

func (t *turn) ask(ctx context.Context, to func(*desk.Remote, context.Context)) {
	if <-t.started; t.remote != nil {
		to(t.remote, ctx)
	}
}

// begin gives the stick the turn. It needs q.mu.
func (q *Queue) begin(s *stick, order desk.Order) *turn {
	now := q.o.Now()
	ctx, stop := context.WithCancel(q.life)
	t := &turn{
		stick: s, attended: len(order.Passphrase) > 0, began: now, entered: now, active: now, stop: stop,
		started: make(chan struct{}), unlocked: make(chan struct{}), ended: make(chan struct{}),
	}
	order.Root, order.Pairings = []byte(s.Root()), q.kept.pairings()
	if s.ticket != nil {
		order.Pairings = append(order.Pairings, *s.ticket)
	}
	was := s.state
	q.turn, s.state = t, Open
	q.running.Go(func() {
		defer close(t.ended)
		defer stop()
		t.outcome = q.runDesk(ctx, t, order)
		err := s.Eject()
		q.mu.Lock()
		defer q.mu.Unlock()
		switch q.turn, s.state = nil, was; {
		case wrongPassphrase(t.outcome):
		case order.Origin != nil && t.phase == desk.Unlocking: // it may or may not have got its vault
			s.state, s.due = Looking, q.o.Now()
		default:
			q.settle(t, order, err)
		}
		q.nudge()
	})
	q.nudge()
	return t
}

func wrongPassphrase(o desk.Outcome) bool {
	return o.Problem != nil && o.Problem.Code == dock.CodePassphrase
}

func (q *Queue) runDesk(ctx context.Context, t *turn, order desk.Order) desk.Outcome {
	err := t.stick.Mount()
	// The newest vault may be in the journal, and the desk must not open an older one. Only the turn touches finished.
	if found := t.stick.Condition(); err == nil && found.Unfinished && !t.stick.finished {
		err = q.write(t, func() error { return nil })
		t.stick.finished = err == nil
	}
	if err == nil {
		t.remote, err = desk.Start(ctx, order, desk.Host{
			Process: q.o.Process, Node: q.o.Node, Clock: q.o.Clock, Calls: q.o.Calls, Write: func(save func() error) error { return q.write(t, save) },
			Entered: func(p desk.Phase) { q.entered(t, p) }, Pair: q.kept.pair, Unpair: q.kept.unpair,
			Others: q.others, WriteOther: q.writeOther,
		})
	}
	clear(order.Passphrase)
	if close(t.started); err != nil {
		return desk.Outcome{Trouble: true, Problem: &dock.Problem{Code: dock.CodeOther, Message: "the stick cannot be opened (" + err.Error() + "); take it out, and plug it in again"}}
	}
	return t.remote.Outcome()
}

func (q *Queue) write(t *turn, save func() error) error {
	set := func(writing bool) {
		q.mu.Lock()
		defer q.mu.Unlock()
		t.writing = writing
		q.nudge()
	}
	set(true)
	defer set(false)
	return t.stick.Write(save)
}

func (q *Queue) entered(t *turn, p desk.Phase) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p == desk.Unlocking {
		return
	} else if t.phase == desk.Unlocking {
		close(t.unlocked)
	}
	t.phase, t.entered = p, q.o.Now()
	q.nudge()
}

// settle says what a stick waits for once its desk has ended. It needs q.mu.
func (q *Queue) settle(t *turn, order desk.Order, ejectErr error) {
	s, o, now := t.stick, t.outcome, q.o.Now()
	if o.Problem != nil && o.Problem.Code == dock.CodeInterrupted {
		q.o.Log.Warn("a docking was cut short; the next one finishes it", "why", o.Problem.Message)
	}
	if t.phase == desk.Unlocking && !o.NotPaired || o.Problem != nil && o.Problem.Code == dock.CodeInterrupted {
		o.Until, o.Ticket, o.Paired = order.Until, s.ticket, s.paired // it could not say, so all goes on as it was
	}
	s.since, s.problem, s.due = now, "", time.Time{}
	s.next, s.ticket, s.paired = desk.Order{Waking: true, Until: o.Until}, o.Ticket, o.Paired
	if s.visitor, s.farewell = "", nil; t.attended {
		s.visitor, s.farewell = t.visitor, o.Farewell
	}
	switch {
	case o.Problem != nil:
		s.state, s.problem = Failed, o.Problem.Message
	case o.PairingEnded:
		s.state, s.problem = Failed, "its passphrase has been changed, which ended its pairing; unlock it, and pair it again if you like"
	case o.NotPaired:
		s.state = Locked
	case ejectErr != nil:
		s.state, s.problem = Failed, "the vault was saved, but the stick could not be ejected; wait until its own light rests, and then take it out"
	case o.Trouble:
		s.state = Troubled
	case !o.Until.IsZero():
		s.state = Staying
	default:
		s.state = Done
	}
	s.plan(order, o, now)
}

// plan says when the box is next to open the stick by itself, and what for.
func (s *stick) plan(order desk.Order, o desk.Outcome, now time.Time) {
	if o.Ejected || order.Ejecting || !s.paired && s.ticket == nil {
		s.next, s.ticket, s.wholeAt = desk.Order{}, nil, time.Time{}
		return
	}
	switch {
	case !s.paired:
		s.wholeAt = time.Time{}
	case o.Unsent && !o.Trouble:
		s.wholeAt = now.Add(sendAgain)
	case !order.Waking:
		s.wholeAt = now.Add(dockAgain)
	}
	s.due = earlier(o.Next, s.wholeAt)
	// A moment that is still there once its desk has ended must not call one desk after another.
	passed := !s.due.IsZero() && !s.due.After(now)
	if !o.Trouble && !passed {
		s.pause = 0
		return
	}
	s.pause = min(max(2*s.pause, firstPause), longestPause)
	if again := now.Add(s.pause); passed || earlier(s.due, again).Equal(again) {
		s.due = again
		if o.Trouble && !order.Waking {
			s.next.Waking, s.next.LeftIn = false, order.LeftIn
		}
	}
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// mind ends a desk that is idle, stuck or switched off. It needs q.mu.
func (q *Queue) mind(t *turn, on bool, now time.Time) {
	limit := q.o.Idle
	if slices.ContainsFunc(q.sticks, func(s *stick) bool {
		return s != t.stick && (s.state == Locked && s.arrived.After(t.began) || s.state != NoVault && !s.due.IsZero() && !s.due.After(now))
	}) {
		limit /= 3
	}
	busy := t.phase == desk.Working || t.phase == desk.Unlocking
	if busy && now.Sub(t.entered) > longestWork {
		t.stop()
	}
	// Whoever watches a long sync is not idle, so the time counts from its end.
	if idle := !busy && now.Sub(t.active) > limit && now.Sub(t.entered) > limit; !t.locking && (idle || !on) {
		t.locking, t.visitor = true, ""
		q.running.Go(func() { t.ask(q.life, (*desk.Remote).Lock) })
	}
}

// Why a stick is not unlocked, besides throttle.Wait and WrongPassphrase.
var (
	ErrGone = errors.New("that stick is no longer plugged in")
	ErrBusy = errors.New("another stick has its turn just now; try again when it is done")
)

// WrongPassphrase is an error in the dock's words.
type WrongPassphrase string

func (w WrongPassphrase) Error() string { return string(w) }

// Unlock opens a desk for a stick, and gives the cookie by which the browser is known from then on.
func (q *Queue) Unlock(ctx context.Context, number int, who throttle.Guesser, passphrase string) (visitor string, err error) {
	return q.attend(ctx, who, func(visitor string) (*turn, error) { return q.beginAttended(number, who, passphrase, visitor) })
}

// attend waits until the desk that begin starts has its vault open.
func (q *Queue) attend(ctx context.Context, who throttle.Guesser, begin func(visitor string) (*turn, error)) (visitor string, err error) {
	secret := make([]byte, 20)
	if _, err := io.ReadFull(q.o.Random, secret); err != nil {
		return "", err
	}
	visitor = keys.B32(secret)
	t, err := begin(visitor)
	if err != nil {
		return "", err
	}
	select {
	case <-t.unlocked:
	case <-t.ended:
		if wrongPassphrase(t.outcome) {
			return "", WrongPassphrase(t.outcome.Problem.Message)
		} else if t.outcome.Problem != nil {
			err = errors.New(t.outcome.Problem.Message)
		}
	case <-ctx.Done(): // nobody will get the cookie
		go t.ask(q.life, (*desk.Remote).Lock)
		return "", ctx.Err()
	}
	t.stick.guesses.Forgive(who)
	return visitor, err
}

func (q *Queue) beginAttended(number int, who throttle.Guesser, passphrase, visitor string) (*turn, error) {
	on := q.On()
	q.mu.Lock()
	defer q.mu.Unlock()
	s := q.numbered(number)
	switch {
	case !on || s == nil || q.life.Err() != nil || s.state == Looking || s.state == NoVault:
		return nil, ErrGone
	case q.turn != nil:
		return nil, ErrBusy
	case passphrase == "":
		return nil, WrongPassphrase("type the stick's passphrase")
	}
	if err := s.guesses.Take(who); err != nil {
		return nil, err
	}
	t := q.begin(s, desk.Order{Passphrase: []byte(passphrase), Until: s.next.Until})
	t.visitor = visitor
	return t, nil
}

func same(cookie, visitor string) bool {
	return visitor != "" && subtle.ConstantTimeCompare([]byte(cookie), []byte(visitor)) == 1
}

// Desk gives the desk that the browser with this cookie has unlocked, or nil. With active, the person has just done something.
func (q *Queue) Desk(cookie string, active bool) *desk.Remote {
	q.mu.Lock()
	defer q.mu.Unlock()
	t := q.turn
	if t == nil || t.phase == desk.Unlocking || !same(cookie, t.visitor) {
		return nil
	}
	if active {
		t.active = q.o.Now()
	}
	<-t.started // a desk that has spoken has been started
	return t.remote
}
