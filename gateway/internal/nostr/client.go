package nostr

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/nostrevent"
)

const (
	maxReason = 200
	// rateRest is the wait after a rate limit, whose length Nostr has no way to tell.
	rateRest = time.Minute
)

// client speaks NIP-01 to one relay, and dials again when its link has failed.
type client struct {
	url      string
	web      *http.Client
	now      func() time.Time
	patience time.Duration
	// secret answers challenges. A relay that is only asked for names is not told who asks.
	secret *nostrevent.Secret
	// sending lets one event at a time wait for its OK.
	sending sync.Mutex

	dialing sync.Mutex
	link    *link
	closed  bool
}

func newClient(url string, web *http.Client, o Options) *client {
	return &client{url: url, web: web, now: o.Now, patience: o.Patience}
}

func (c *client) limit() time.Duration { return 4 * c.patience }

func (c *client) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the relay %s: %w", c.url, err)
}

func (c *client) connect(ctx context.Context) (*link, error) {
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if c.closed {
		return nil, net.ErrClosed
	}
	if c.link != nil && c.link.life.Err() == nil {
		return c.link, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.limit())
	defer cancel()
	socket, response, err := websocket.Dial(ctx, c.url, &websocket.DialOptions{HTTPClient: c.web, HTTPHeader: anonymous()}) //nolint:bodyclose // the library closes it
	switch {
	case response != nil && response.StatusCode == http.StatusTooManyRequests:
		return nil, network.Later{Why: "it takes no more connections for now", After: rateRest}
	case err != nil:
		return nil, fmt.Errorf("it cannot be reached; check its address, or wait until it is back: %w", err)
	}
	c.link = newLink(socket, c.patience)
	return c.link, nil
}

func (c *client) close() {
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if c.closed = true; c.link != nil {
		c.link.end(net.ErrClosed)
		c.link.running.Wait()
	}
}

// declined is a request that the relay closed.
type declined struct{ reason string }

func (d declined) Error() string {
	return "it declines to answer: " + network.OneLine(d.reason, maxReason)
}

func isDeclined(err error) bool { return errors.As(err, new(declined)) }

// isWithheld is a no that the relay means. Its own trouble (NIP-01's "error") says nothing of what it has.
func isWithheld(err error) bool {
	no, is := errors.AsType[declined](err)
	return is && prefix(no.reason) != "error"
}

// prefix is the word for machines that begins a reason (NIP-01).
func prefix(reason string) string {
	word, _, _ := strings.Cut(reason, ":")
	return strings.ToLower(strings.TrimSpace(word))
}

// exchange makes an attempt, and another if the relay first wants to know who asks (NIP-42).
func (c *client) exchange(ctx context.Context, attempt func(*link) (nostrevent.Answer, error)) (nostrevent.Answer, error) {
	l, err := c.connect(ctx)
	if err != nil {
		return nostrevent.Answer{}, c.failed(err)
	}
	answer, err := attempt(l)
	if err == nil && !answer.Accepted && prefix(answer.Text) == "auth-required" && c.secret != nil {
		if err = c.authenticate(ctx, l); err == nil {
			answer, err = attempt(l)
		}
	}
	switch {
	case err != nil, answer.Accepted:
	case prefix(answer.Text) == "rate-limited":
		err = network.Later{Why: "it asks the gateway to slow down: " + network.OneLine(answer.Text, maxReason), After: rateRest}
	case answer.Label == nostrevent.Closed:
		err = declined{answer.Text}
	}
	return answer, c.failed(err)
}

func (c *client) authenticate(ctx context.Context, l *link) error {
	select {
	case <-l.challenged:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(c.patience):
		return declined{"it asks who the gateway is, but sends no challenge"}
	}
	l.mu.Lock()
	tags := []nostrevent.Tag{{"relay", c.url}, {"challenge", l.challenge}}
	l.mu.Unlock()
	proof, err := c.secret.Sign(nostrevent.Event{Kind: nostrevent.KindAuth, CreatedAt: c.now().Unix(), Tags: tags})
	if err != nil {
		return err
	}
	answer, err := c.publishOn(ctx, l, proof)
	if err == nil && !answer.Accepted {
		return declined{"it does not let the gateway's key in; ask its operator to: " + answer.Text}
	}
	return err
}

// publish gives the relay's OK, which may be a refusal.
func (c *client) publish(ctx context.Context, e nostrevent.Event) (nostrevent.Answer, error) {
	return c.exchange(ctx, func(l *link) (nostrevent.Answer, error) { return c.publishOn(ctx, l, e) })
}

func (c *client) publishOn(ctx context.Context, l *link, e nostrevent.Event) (nostrevent.Answer, error) {
	c.sending.Lock()
	defer c.sending.Unlock()
	defer l.forget(publishing)
	answer, err := l.ask(ctx, publishing, nostrevent.Publish(e), c.limit(), func(a nostrevent.Answer) bool {
		return a.Label == nostrevent.OK && (a.To == e.ID || a.To == "" && !a.Accepted)
	})
	if err != nil {
		l.end(err) // or a late refusal without an id would be taken for the next event's
	}
	return answer, err
}

// query hands over stored events, which are not verified and need not match. It returns nil only if the relay said that
// those were all. While each runs, nothing else is read.
func (c *client) query(ctx context.Context, f nostrevent.Filter, each func(nostrevent.Event)) error {
	const mostUnasked = 5000 // some relays go by their own limit
	count := 0
	_, err := c.exchange(ctx, func(l *link) (nostrevent.Answer, error) {
		name, over := l.newName(), false
		defer l.say(nostrevent.Close(name), c.limit())
		defer l.forget(name)
		return l.ask(ctx, name, nostrevent.Request(name, f), c.limit(), func(a nostrevent.Answer) bool {
			switch {
			case over:
			case a.Label == nostrevent.Found:
				count++
				over = count > f.Limit+mostUnasked
				each(a.Event)
			default:
				over = a.Label == nostrevent.End || a.Label == nostrevent.Closed
			}
			return over
		})
	})
	if err == nil && count > f.Limit+mostUnasked {
		return c.failed(errors.New("it sends far more events than were asked for"))
	}
	return err
}

// newest gives the latest genuine event that matches, or one without an ID.
func (c *client) newest(ctx context.Context, f nostrevent.Filter) (newest nostrevent.Event, err error) {
	f.Limit = 10
	err = c.query(ctx, f, func(e nostrevent.Event) {
		if f.Matches(e) && (newest.ID == "" || e.CreatedAt > newest.CreatedAt) && e.Valid() {
			newest = e
		}
	})
	return newest, err
}

// inventory gives the ids of all that matches, if the relay will (NIP-77).
func (c *client) inventory(ctx context.Context, f nostrevent.Filter) (ids []string, whole bool, err error) {
	answer, err := c.exchange(ctx, func(l *link) (nostrevent.Answer, error) {
		name := l.newName()
		defer l.say(nostrevent.CloseInventory(name), c.limit())
		defer l.forget(name)
		return l.ask(ctx, name, nostrevent.Inventory(name, f), c.limit(), func(nostrevent.Answer) bool { return true })
	})
	if isDeclined(err) {
		return nil, false, nil
	}
	return answer.IDs, answer.Accepted, err
}
