package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

const (
	// patience is the longest silence. Tor may take a minute to reach a node, and a box as long to pass a post on.
	patience = 2 * time.Minute
	// longestExchange holds however the node trickles its answer.
	longestExchange = 10 * time.Minute
)

var errClosed = errors.New("the gateway is stopping")

// turn is a lock that can be waited for with a context.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) leave() { <-t }

// link is a connection that is made again when it has broken. It makes one exchange at a time.
type link struct {
	client *Client
	life   context.Context
	close  context.CancelFunc

	turn turn
	open *session
}

// session is one connection, with what holds for it alone: the next may reach another node.
type session struct {
	*onntp.Client
	hangUp context.CancelFunc
	// node tells nodes apart, once it has been asked for.
	node string
	// quiet has a group's numbers when a cursor was last found to be at its end.
	quiet map[string]onntp.Group
	// looked has a group's numbers when its manifest was last found to be current.
	looked map[string]onntp.Group
}

func (c *Client) newLink() *link {
	l := &link{client: c, turn: make(turn, 1)}
	l.life, l.close = context.WithCancel(context.Background())
	return l
}

// ask makes an exchange, which may be repeated: nodes hang up on a quiet client, and that shows only at its next command.
func (l *link) ask(ctx context.Context, exchange func(*session) error) error {
	if err := l.turn.take(ctx); err != nil {
		return err
	}
	defer l.turn.leave()
	wasOpen := l.open != nil
	err := l.try(ctx, exchange)
	if wasOpen && l.open == nil && !isAnswer(err) && ctx.Err() == nil {
		err = l.try(ctx, exchange)
	}
	switch {
	case isAnswer(err):
		l.client.note(func(s *Standing) { s.Unreachable = "" })
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case l.life.Err() != nil:
		return errClosed
	}
	err = fmt.Errorf("the Unseenet node does not answer as it should (%w); see that it runs, and that node and socks_port in [unseenet] are right", err)
	l.client.note(func(s *Standing) { s.Unreachable = err.Error() })
	return err
}

// isAnswer tells an outcome after which the connection is still in step.
func isAnswer(err error) bool {
	return err == nil || article.ReasonOf(err) != "" || errors.Is(err, ErrNoGroup)
}

func (l *link) try(ctx context.Context, exchange func(*session) error) (err error) {
	s, life := l.open, l.life
	if err := cmp.Or(ctx.Err(), life.Err()); err != nil {
		return err
	} else if s == nil {
		s = &session{quiet: map[string]onntp.Group{}, looked: map[string]onntp.Group{}}
		life, s.hangUp = context.WithCancel(life)
	}
	unhook, limit := context.AfterFunc(ctx, s.hangUp), time.AfterFunc(longestExchange, s.hangUp)
	if o := l.client.o; s.Client == nil {
		s.Client, err = onntp.Dial(onntp.WithCircuit(life, "gateway"), o.Dial, o.Address, patience)
	}
	if err == nil {
		err = exchange(s)
	}
	wanted, inTime := unhook(), limit.Stop()
	if l.open = s; !wanted || !inTime || !isAnswer(err) {
		s.hangUp()
		l.open = nil
	}
	return err
}

// enter selects a group.
func (s *session) enter(group string) (onntp.Group, error) {
	numbers, err := s.Group(group)
	if errors.Is(err, onntp.ErrRemoved) {
		return numbers, fmt.Errorf("%w: %w", ErrNoGroup, err)
	} else if errors.Is(err, onntp.ErrNoGroup) {
		return numbers, ErrNoGroup
	}
	return numbers, err
}

// maxNoted bounds each table of things that only save a question.
const maxNoted = 1024

func noteIn[K comparable, V onntp.Group | demand](table map[K]V, key K, value V) {
	if len(table) >= maxNoted {
		clear(table)
	}
	table[key] = value
}
