package dock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

// Waits, in units of Options.Patience. A node may hold a look-up for ten seconds
// (UN-RFC 0041 section 4.2), and a box may take thirty to ask the network or to pass a post on.
const (
	greetWait  = 1
	lookUpWait = 3
	postWait   = 9
)

// link is one identity's connection. Identities never share one, or the node
// would know that they share a stick. Through Tor they share no circuit either.
type link struct {
	*Options
	circuit string
	client  *onntp.Client
	hangUp  context.CancelFunc
	// minPow is the node's least postage.
	minPow int
	// minRipe is the level that it wants of a key.
	minRipe ripen.Level
	// isBox is set if the node can say what the network has, which need not be what it holds.
	isBox bool
	// lost is why the node has been given up.
	lost error
}

func (l *link) connect(ctx context.Context) error {
	ctx, l.hangUp = context.WithCancel(onntp.WithCircuit(ctx, l.circuit))
	err := l.within(greetWait, func() (err error) {
		l.client, err = onntp.Dial(ctx, l.Dial, l.Node, 2*postWait*l.Patience)
		return err
	})
	if err != nil {
		l.close()
		return failure(CodeUnreachable, "the node at %s cannot be reached (%w); %s", l.Node, err, l.IfUnreachable)
	}
	l.minPow = l.client.Number("UNSEENET-MINPOW", 0)
	l.minRipe = ripen.Level(l.client.Number("UNSEENET-MINRIPE", int(ripen.Unripe)))
	_, l.isBox = l.client.Capability(onntp.NewestCapability)
	return nil
}

func (l *link) close() {
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
	if l.hangUp != nil {
		l.hangUp()
	}
}

var errSilent = errors.New("it did not answer")

// within bounds a whole exchange, however the node trickles its answer.
func (l *link) within(wait int, exchange func() error) error {
	limit := time.Duration(wait) * l.Patience
	timer := time.AfterFunc(limit, l.hangUp)
	if err := exchange(); timer.Stop() {
		return err
	}
	return fmt.Errorf("%w within %v", errSilent, limit)
}

// ask makes one exchange. A node hangs up on a client that computes postage for
// long, so a broken connection is made anew, once. Every exchange may be repeated.
func (l *link) ask(ctx context.Context, wait int, exchange func(*onntp.Client) error) error {
	for retried := false; l.lost == nil; retried = true {
		if l.client == nil {
			if l.lost = l.connect(ctx); l.lost != nil {
				break
			}
		}
		err := l.within(wait, func() error { return exchange(l.client) })
		if err == nil || article.ReasonOf(err) != "" {
			return err
		}
		if l.close(); errors.Is(err, onntp.ErrCutOff) {
			l.lost = failure(CodeUnreachable, "the box at %s may be out of date, and %w; check its connection, and dock again", l.Node, err)
		} else if err = failure(CodeNode, "the node at %s failed (%w); dock again later", l.Node, err); errors.Is(err, errSilent) {
			l.lost = err
		} else if retried {
			return err
		}
	}
	return l.lost
}

func (l *link) post(ctx context.Context, a *article.Article) error {
	return l.ask(ctx, postWait, func(c *onntp.Client) error { return c.Post(a.Raw) })
}

// manifests gives what the node serves, unchecked.
func (l *link) manifests(ctx context.Context, groups ...string) (found map[string][]byte, err error) {
	err = l.ask(ctx, lookUpWait, func(c *onntp.Client) (err error) {
		found, err = c.Manifests(groups)
		return err
	})
	return found, err
}

// newest gives what the network serves, unchecked. Of any node but a box, that is what the node serves.
func (l *link) newest(ctx context.Context, groups ...string) (found map[string][]byte, err error) {
	if err := l.ask(ctx, greetWait, func(*onntp.Client) error { return nil }); err != nil {
		return nil, err
	} else if !l.isBox {
		return l.manifests(ctx, groups...)
	}
	err = l.ask(ctx, postWait, func(c *onntp.Client) (err error) {
		found, err = c.Newest(groups)
		return err
	})
	return found, err
}

// date gives the node's time, or the zero time if it does not tell.
func (l *link) date(ctx context.Context) (now time.Time, err error) {
	err = l.ask(ctx, lookUpWait, func(c *onntp.Client) error {
		answer, err := c.Ask("DATE", 111)
		if now, _ = time.Parse("20060102150405", answer.Text); answer.Code != 0 {
			return nil
		}
		return err
	})
	return now, err
}

// removed tells whether the node knows that the group's owner ended it (UN-RFC 0013).
func (l *link) removed(ctx context.Context, group string) (removed bool, err error) {
	err = l.ask(ctx, lookUpWait, func(c *onntp.Client) error {
		_, err := c.Group(group)
		if removed = errors.Is(err, onntp.ErrRemoved); removed || errors.Is(err, onntp.ErrNoGroup) {
			return nil
		}
		return err
	})
	return removed, err
}

// lacksLifetime tells what an old node may still serve, and counts as absent (UN-RFC 0029 section 3).
func lacksLifetime(raw []byte) bool {
	a, err := article.Read(raw)
	if err != nil {
		return false
	}
	m, err := manifest.Reparse(a)
	return err == nil && m.LacksLifetime()
}

// verified takes nothing on the node's word (UN-RFC 0041 section 3.1).
func verified(raw []byte, group string) (*manifest.Manifest, error) {
	m, err := keybound.Verified(raw, group)
	if err != nil {
		return nil, failure(CodeNode, "what the node serves is not genuine (%w); use another node", err)
	}
	return m, nil
}
