package upstream

import (
	"context"
	"errors"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
)

// mostPaid is the postage beyond which clients give up. A source that asks for more is passed over.
const mostPaid = 28

// Price is what a node asks of a post (UN-RFC 0025 section 5).
type Price struct {
	MinPow  int
	MinRipe ripen.Level
}

// prices are what sources said when they were last reached, by address.
type prices struct {
	mu sync.Mutex
	of map[string]Price
}

func (p *prices) note(o other, c *onntp.Client) {
	price := Price{c.Number("UNSEENET-MINPOW", 0), ripen.Level(c.Number("UNSEENET-MINRIPE", int(ripen.Unripe)))}
	if price.MinPow+ripen.Unripe.Surcharge() > mostPaid || price.MinRipe > ripen.Top {
		price = Price{MinRipe: ripen.Unripe}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.of[o.Address] = price
}

// highest raises a price to what each of the sources asks, and tells whether any has said.
func (p *prices) highest(price Price, others []other) (_ Price, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range others {
		if theirs, ok := p.of[o.Address]; ok {
			price, known = Price{max(price.MinPow, theirs.MinPow), max(price.MinRipe, theirs.MinRipe)}, true
		}
	}
	return price, known
}

// Price raises the node's own price to that of its sources, where posts go to them.
// Clients pay again for a post that is refused, but not for a manifest.
func (u *Upstream) Price(own Price) Price {
	if !u.handsOn() {
		return own
	}
	others := u.sourcesFor("")
	price, known := u.prices.highest(own, withoutStrangers(others))
	if !known {
		price, _ = u.prices.highest(own, others)
	}
	return price
}

// learnPrices keeps one source's price known before anybody posts. Every later visit brings it up to date.
func (u *Upstream) learnPrices() {
	const shortest, longest = 2 * time.Second, time.Minute
	for pause := shortest; ; pause = min(2*pause, longest) {
		others := withoutStrangers(u.sourcesFor(""))
		if _, known := u.prices.highest(Price{}, others); !known && errors.Is(u.askPrice(others), onntp.ErrTorDown) {
			pause = shortest
		}
		if !idle.Sleep(u.ctx, pause) {
			return
		}
	}
}

func (u *Upstream) askPrice(others []other) (err error) {
	ctx, cancel := context.WithTimeout(onntp.WithCircuit(u.ctx, "prices"), 2*time.Minute)
	defer cancel()
	for _, err = range u.race(ctx, others, slow, func(context.Context, *visit) error { return nil }) {
		if err == nil {
			break
		}
	}
	return err
}
