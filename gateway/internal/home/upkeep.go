package home

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
)

const (
	// upkeepEvery also bounds how long a node that was emptied is without the inbox.
	upkeepEvery = time.Hour
	firstRetry  = 10 * time.Second
	// worthRipening has no surcharge. The next level takes four times as long (UN-RFC 0025 section 4).
	worthRipening ripen.Level = 3
	// cheapPostage takes a board well under a second, so lowering it repays no ripening.
	cheapPostage = 18
)

// due tells whether a key-bound group is missing, behind, or to be renewed.
func (c *Client) due(k known) bool {
	return k.served == nil || k.served.Serial < k.serial() || c.momentCame(k.served)
}

// momentCame follows UN-RFC 0029 section 4. The moment comes of the gateway's secret, so that no restart draws it again.
func (c *Client) momentCame(m *manifest.Manifest) bool {
	seed := c.o.Key.Seed()
	drawn := keys.Hash("unseenet-box renewal 1", append(seed[:], m.Owner.String()+manifest.FormatExpires(m.Expires)...))
	wait := time.Duration(binary.BigEndian.Uint64(drawn[:]) % uint64(keybound.MomentWithin))
	return m.Expires.Sub(c.o.Now()) < keybound.DueWithin-wait
}

// joining names the gateway's groups that are renewed now, because the moment of one has come (UN-RFC 0029
// section 4). Today's are left out, or one that the node refuses would have the others renewed at every try.
func (c *Client) joining(ctx context.Context) (names []string, err error) {
	came := false
	for _, name := range []string{manifest.RipeName, manifest.InboxName, manifest.ProfileName} {
		k, err := c.lookUp(ctx, manifest.GroupID(name, c.Key()), true)
		if err != nil {
			return nil, err
		} else if k.served != nil && c.o.Now().Sub(k.served.Date) > manifest.Day {
			names, came = append(names, name), came || c.momentCame(k.served)
		}
	}
	if !came {
		return nil, nil
	}
	return names, nil
}

// Upkeep publishes and renews the gateway's ripe@, inbox and profile, as far as that is due.
func (c *Client) Upkeep(ctx context.Context) (err error) {
	if err := c.keeping.take(ctx); err != nil {
		return err
	}
	defer c.keeping.leave()
	defer func() { c.note(func(s *Standing) { s.Upkeep = textOf(err) }) }()
	t, err := c.termsOf(ctx, nil)
	if err != nil {
		return err
	}
	joining, err := c.joining(ctx)
	if err != nil {
		return err
	}
	joins := func(name string) bool { return slices.Contains(joining, name) }
	chain, err := c.showChain(ctx, c.self, t.level, joins(manifest.RipeName))
	if err != nil {
		return err
	}
	return errors.Join(c.keepInbox(ctx, chain, joins(manifest.InboxName)), c.keepProfile(ctx, chain, joins(manifest.ProfileName)))
}

func (c *Client) keepInbox(ctx context.Context, chain ripen.Chain, joins bool) error {
	const days = 30 // UN-RFC 0009 section 2.1
	two, err := c.takesTwoEnvelopes(ctx)
	if err != nil {
		return err
	}
	// No price of its own: a submission's postage is judged inside, and the node's holds for the rest.
	first := keybound.FirstBody(c.Key(), manifest.InboxName, manifest.Inbox).With("min_pow", canon.Int(0)).With("retention_days", canon.Int(days))
	if two {
		first = first.With("sealedbox2", canon.Bool(true))
	}
	m, err := c.renew(ctx, c.inbox, first, chain, joins, func(body canon.Value) canon.Value { return body })
	if err == nil {
		c.note(func(s *Standing) { s.InboxUntil = m.Expires })
	}
	return err
}

// keepProfile tells those whose clients know no gateways whose words this key signs (UN-RFC 0023 section 8).
func (c *Client) keepProfile(ctx context.Context, chain ripen.Chain, joins bool) error {
	const days, maxAbout = 7, 2048 // it has no articles to keep; UN-RFC 0022 section 4
	about := []rune(c.o.Name + ": a gateway. This key signs messages that other people wrote on another network, " +
		"and passes posts from Unseenet on to it.\n\n" + c.o.About)
	if c.o.About == "" {
		about = about[:len(about)-len("\n\n")]
	}
	first := keybound.FirstBody(c.Key(), manifest.ProfileName, manifest.Channel).With("view", canon.String("data")).
		With("min_pow", canon.Int(0)).With("retention_days", canon.Int(days))
	_, err := c.renew(ctx, manifest.GroupID(manifest.ProfileName, c.Key()), first, chain, joins, func(body canon.Value) canon.Value {
		return body.With(manifest.ProfileName, objectIn(body, manifest.ProfileName).With("v", canon.Int(1)).With("bot", canon.Bool(true)).
			With("about", canon.String(string(about[:min(len(about), maxAbout)]))))
	})
	return err
}

// renew goes on from the newest manifest, so that it undoes no edit made by other means.
func (c *Client) renew(ctx context.Context, group string, first canon.Value, chain ripen.Chain, joins bool, edit func(canon.Value) canon.Value) (*manifest.Manifest, error) {
	k, err := c.lookUp(ctx, group, false)
	if err != nil {
		return nil, err
	}
	body := first
	if k.newest != nil {
		body = k.newest.Fields
	}
	if !joins && !c.due(k) && edit(body).Equal(body) {
		return k.served, nil
	}
	return c.publish(ctx, group, edit(body), c.self, chain)
}

// Tend sees to Upkeep until ctx ends, and ripens the gateway's key for as long as that pays.
func (c *Client) Tend(ctx context.Context) {
	var ripening sync.WaitGroup
	ripening.Go(func() {
		c.repeat(ctx, "the gateway's key is not ripened further; it is tried again", c.ripenWhileItPays)
	})
	c.repeat(ctx, "the gateway's inbox or profile is not renewed; it is tried again", c.Upkeep)
	ripening.Wait()
}

func (c *Client) repeat(ctx context.Context, warning string, work func(context.Context) error) {
	for pause := time.Duration(0); ; {
		wait := upkeepEvery
		if err := work(ctx); err == nil || ctx.Err() != nil {
			pause = 0
		} else {
			pause = min(cmp.Or(2*pause, firstRetry), upkeepEvery)
			wait = pause
			c.o.Log.Warn(warning, "error", err)
		}
		if !idle.Sleep(ctx, wait) {
			return
		}
	}
}

func (c *Client) ripenWhileItPays(ctx context.Context) error {
	t, err := c.termsOf(ctx, nil)
	if err != nil || c.o.ChainFile == "" {
		return err
	}
	c.mu.Lock()
	for _, k := range c.groups {
		if k.served != nil && k.served.Moderates(c.Key()) {
			t.groupPow = max(t.groupPow, k.served.MinPow)
		}
	}
	c.mu.Unlock()
	if goal := t.levelThatPays(c.o.Floor); goal > max(c.Standing().Level, 0) {
		return c.Ripen(ctx, c.self, goal, nil)
	}
	return nil
}

// levelThatPays is the last that lowers the postage, which is never below floor.
func (t terms) levelThatPays(floor int) (level ripen.Level) {
	for level < worthRipening && t.bits(level) > max(floor, cheapPostage) {
		level++
	}
	return level
}
