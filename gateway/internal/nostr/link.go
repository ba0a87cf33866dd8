package nostr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

const (
	// maxMessage is the most that is read of one message: eight times what an article holds, or a list of 7,000 members.
	maxMessage = 512 << 10
	// maxSkipped is the most that is passed over, so that one huge event holds up no other.
	maxSkipped = 32 << 20
)

// link is one WebSocket. Once it has failed it stays so.
type link struct {
	socket *websocket.Conn
	// life ends with the reason for the failure.
	life       context.Context
	end        context.CancelCauseFunc
	running    sync.WaitGroup
	serial     atomic.Int64
	received   atomic.Int64
	challenged chan struct{}

	mu sync.Mutex
	// listeners are called with mu held, so none runs after it was removed.
	listeners         map[string]func(nostrevent.Answer)
	challenge, notice string
}

func newLink(socket *websocket.Conn, patience time.Duration) *link {
	l := &link{socket: socket, challenged: make(chan struct{}), listeners: map[string]func(nostrevent.Answer){}}
	l.life, l.end = context.WithCancelCause(context.Background())
	socket.SetReadLimit(maxSkipped)
	l.running.Go(func() { l.end(fmt.Errorf("the connection was lost: %w", l.read())) })
	l.running.Go(func() {
		l.ping(patience)
		_ = socket.CloseNow()
	})
	return l
}

// read ends when the socket is closed. The library would hook a context anew for every frame.
func (l *link) read() error {
	for {
		_, message, err := l.socket.Reader(context.Background())
		if err != nil {
			return err
		}
		text, err := io.ReadAll(io.LimitReader(message, maxMessage+1))
		if err == nil && len(text) > maxMessage {
			text = nil
			_, err = io.Copy(io.Discard, message)
		}
		if err != nil {
			return err
		}
		l.received.Add(1)
		if answer, ok := nostrevent.ParseAnswer(text); ok {
			l.deliver(answer)
		}
	}
}

func (l *link) deliver(answer nostrevent.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case answer.Label == nostrevent.Notice:
		l.notice = answer.Text
	case answer.Label == nostrevent.Challenge && answer.Text != "":
		if l.challenge == "" {
			close(l.challenged)
		}
		l.challenge = answer.Text
	default:
		to := answer.To
		if answer.Label == nostrevent.OK {
			to = publishing
		}
		if listener := l.listeners[to]; listener != nil {
			listener(answer)
		}
	}
}

// publishing listens to every OK, since some relays leave the id out of a refusal.
const publishing = "publishing"

// ping notices a relay that is gone without a word. A pong may be stuck behind a long answer, which is as good a sign.
func (l *link) ping(patience time.Duration) {
	for {
		select {
		case <-l.life.Done():
			return
		case <-time.After(patience):
		}
		before := l.received.Load()
		ctx, cancel := context.WithTimeout(l.life, patience)
		if l.socket.Ping(ctx) != nil && l.received.Load() == before {
			l.end(errors.New("it has gone silent"))
		}
		cancel()
	}
}

func (l *link) newName() string { return strconv.FormatInt(l.serial.Add(1), 10) }

func (l *link) listen(to string, listener func(nostrevent.Answer)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners[to] = listener
}

func (l *link) forget(to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.listeners, to)
}

// say is not bound to a caller's context, whose end would close the socket for everybody.
func (l *link) say(text []byte, limit time.Duration) {
	ctx, cancel := context.WithTimeout(l.life, limit)
	defer cancel()
	if err := l.socket.Write(ctx, websocket.MessageText, text); err != nil {
		l.end(fmt.Errorf("the connection was lost: %w", err))
	}
}

// ask says text, and waits for the first answer to a name for which last is true. It leaves last listening.
func (l *link) ask(ctx context.Context, to string, text []byte, limit time.Duration, last func(nostrevent.Answer) bool) (nostrevent.Answer, error) {
	done := make(chan nostrevent.Answer, 1)
	l.listen(to, func(answer nostrevent.Answer) {
		if last(answer) {
			select {
			case done <- answer:
			default:
			}
		}
	})
	l.say(text, limit)
	select {
	case answer := <-done:
		return answer, nil
	case <-ctx.Done():
		return nostrevent.Answer{}, ctx.Err()
	case <-l.life.Done():
	case <-time.After(limit):
		l.mu.Lock()
		l.end(fmt.Errorf("no answer within %v (its last notice: %s)", limit, cmp.Or(network.OneLine(l.notice, maxReason), "none")))
		l.mu.Unlock()
	}
	return nostrevent.Answer{}, context.Cause(l.life)
}
