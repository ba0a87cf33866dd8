// Package ownkey lets a key of the box sign articles, as a client of any node. It
// learns the postage, ripens the key as far as the node asks, and keeps its ripe@ alive.
package ownkey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/schedule"
)

// maxTries bounds how often a node may raise its terms for one article.
const maxTries = 6

// Ripener keeps chains and lengthens them, as a ripening.Queue does.
type Ripener interface {
	Adopt(ctx context.Context, key keys.Public, chain ripen.Chain) error
	Ripen(ctx context.Context, key keys.Public, goal ripen.Level) (ripen.Chain, error)
	Record(key keys.Public, name, format string) machine.Record
}

// Options are what a Key works with.
type Options struct {
	// Name is unique, and is shown to the owner, like "node key".
	Name string
	Key  keys.Private
	// Node is the address to post to.
	Node    string
	Dial    onntp.Dialer
	Ripener Ripener
	Now     func() time.Time
	Clock   *clock.Guard
	Timers  *schedule.Scheduler
	Random  io.Reader
	Log     *slog.Logger
}

// Key is safe for concurrent use.
type Key struct {
	o      Options
	public keys.Public
	// publishing is held while a serial is chosen and used.
	publishing sync.Mutex
}

// New adds the key's timer of renewal. Nothing is ripened or published until a Post needs it.
func New(o Options) *Key {
	k := &Key{o: o, public: o.Key.Public()}
	o.Timers.Add(schedule.Timer{Name: k.renewalName(), Kept: true, First: k.moment, Missed: k.moment, Run: k.renew})
	return k
}

// Draft writes an article at now.
type Draft func(now time.Time) (article.Message, error)

// Post signs an article for group and hands it to the node. It returns when the
// node has it, which may be after hours of ripening.
func (k *Key) Post(ctx context.Context, group string, draft Draft) (posted *article.Article, err error) {
	asked := demands{level: ripen.Unripe}
	err = asked.insist(func() error {
		terms, err := k.look(ctx, group)
		if err != nil {
			return err
		}
		chain, err := k.showChain(ctx, terms, &asked)
		if err != nil {
			return err
		}
		bits := postage.Required(terms.nodePow, terms.groupPow, chain.Level().Surcharge())
		posted, err = k.send(ctx, draft, chain, max(bits, asked.bits))
		asked.learn(err, &asked.bits)
		return err
	})
	return posted, err
}

// demands are what refusals have asked for beyond the node's own terms, for it may
// speak for another to which it hands its posts.
type demands struct {
	// bits are for the article, and chainBits for ripe@.
	bits, chainBits int
	level           ripen.Level
	// chainUnknown is a node that lacks ripe@.
	chainUnknown bool
}

// learn reads a refusal (UN-RFC 0025 sections 3.4 and 5). Its price goes to bits.
func (d *demands) learn(refusal error, bits *int) {
	if article.ReasonOf(refusal) == article.Postage {
		needed, _ := onntp.PostageNeeded(refusal)
		*bits = max(*bits, needed)
	}
	level, unknown := keybound.RipeningNeeded(refusal)
	d.level, d.chainUnknown = max(d.level, level), d.chainUnknown || unknown
}

// insist tries for as long as each failure teaches something new.
func (d *demands) insist(try func() error) (err error) {
	for range maxTries {
		before := *d
		if err = try(); err == nil || *d == before {
			break
		}
	}
	return err
}

var errDoubt = errors.New("nothing is signed while the clock is in doubt")

// now is asked twice, since a time read just before a doubt ends is not the true one.
func (k *Key) now() (time.Time, error) {
	believed, now := k.o.Clock.Believed(), k.o.Now()
	if !believed || !k.o.Clock.Believed() {
		return now, errDoubt
	}
	return now, nil
}

// send signs a draft, which names the end of chain, and posts it.
func (k *Key) send(ctx context.Context, draft Draft, chain ripen.Chain, bits int) (*article.Article, error) {
	if bits > keybound.MaxPostage {
		return nil, fmt.Errorf("the node wants %d bits of postage, and the box pays %d at most; ripen the key further, or use nodes that ask for less", bits, keybound.MaxPostage)
	}
	now, err := k.now()
	if err != nil {
		return nil, err
	}
	message, err := draft(now)
	if err != nil {
		return nil, err
	}
	if len(chain) > 0 {
		message = message.With(ripen.Header, chain.End().String())
	}
	a, err := article.Sign(ctx, message, k.o.Key, bits)
	if err != nil {
		return nil, err
	}
	err = k.ask(ctx, func(c *onntp.Client) error { return c.Post(a.Raw) })
	if err != nil && article.ReasonOf(err) != article.Duplicate {
		return nil, fmt.Errorf("posting in %s: %w", a.Group, err)
	}
	return a, nil
}
