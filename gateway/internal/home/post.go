package home

import (
	"context"
	"errors"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

const (
	// maxTries bounds how often a node may raise its terms for one article.
	maxTries = 6
	// demandLasts is how long a price is paid without being asked for again, in case it has fallen.
	demandLasts = 24 * time.Hour
)

// demand is a price that a refusal named. A box may ask more than it says, for a node to which it hands its posts.
type demand struct {
	bits int
	at   time.Time
}

type demandKey struct {
	group string
	level ripen.Level
}

func (c *Client) demanded(group string, level ripen.Level) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d := c.demands[demandKey{group, level}]; c.o.Now().Sub(d.at).Abs() < demandLasts {
		return d.bits
	}
	return 0
}

// Post also ripens the gateway's key, or shows its chain, if the node refuses an article of its own for that.
// Limits of rate and quota are given as Later.
func (c *Client) Post(ctx context.Context, raw []byte) error {
	a, err := article.Reread(raw)
	if err != nil {
		return err
	}
	return c.post(ctx, a, c.self)
}

func (c *Client) post(ctx context.Context, a *article.Article, by Signer) error {
	own := a.Author == by.Key.Public()
	for tries := 1; ; tries++ {
		refusal := c.posting.ask(ctx, func(s *session) error { return s.Post(a.Raw) })
		level, unknown := keybound.RipeningNeeded(refusal)
		var err error
		switch reason := article.ReasonOf(refusal); {
		case reason == "" || tries == maxTries:
			return plainly(refusal)
		case reason == article.Postage:
			a, err = c.payMore(ctx, a, refusal, own)
		case own && a.Group != ripeGroup(a.Author) && (unknown || level > levelOf(a.Message)):
			var chain ripen.Chain
			if chain, err = c.showChain(ctx, by, level, unknown && a.Has(ripen.Header)); err == nil {
				a, err = rewritten(withChain(a.Message, chain))
			}
		default:
			return plainly(refusal)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) payMore(ctx context.Context, a *article.Article, refusal error, own bool) (*article.Article, error) {
	bits, _ := onntp.PostageNeeded(refusal)
	if bits <= a.Paid() {
		return nil, refusal
	}
	if own && bits <= MaxPostage {
		c.mu.Lock()
		noteIn(c.demands, demandKey{a.Group, levelOf(a.Message)}, demand{bits, c.o.Now()})
		c.mu.Unlock()
	}
	return repaid(ctx, a, bits)
}

// plainly leaves one word for each thing that the caller can do.
func plainly(err error) error {
	r, ok := errors.AsType[*article.Refusal](err)
	if !ok {
		return err
	}
	switch r.Reason {
	case article.Duplicate:
		return nil
	case article.TooSoon, article.Quota, "rate":
		return article.Refuse(article.Later, r.Error())
	}
	return err
}
