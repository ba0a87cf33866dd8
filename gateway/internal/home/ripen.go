package home

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

// Ripeness is how far a key has come on this machine. It writes nothing.
func Ripeness(key keys.Public, chainFile string) (ripening.Status, error) {
	kept := chainOf(key, chainFile, slog.New(slog.DiscardHandler))
	status, err := kept.Status(key, ripen.Top)
	if err != nil {
		return status, err
	}
	_, filed, err := kept.read()
	if filed.End().T > status.Chain.End().T {
		status = ripening.Status{Chain: filed}
	}
	return status, err
}

// ripen watches, and takes over, if another goroutine or process is at the same key.
func (k keptChain) ripen(ctx context.Context, goal ripen.Level, report func(ripening.Status)) (ripen.Chain, error) {
	for {
		status, err := k.Status(k.key, goal)
		if err != nil {
			return nil, err
		}
		if k.write(status.Chain, nil); status.Chain.Level() >= goal {
			return status.Chain, nil
		}
		report(status)
		if err = k.proveGently(ctx, goal, report); errors.Is(err, ripening.ErrBusy) {
			idle.Sleep(ctx, time.Second)
			err = ctx.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("ripening a key to level %s, which goes on from here next time: %w", goal, err)
		}
	}
}

// proveGently works on a thread of low priority, which ends with the segment. The very
// lowest would hold up the whole process whenever the garbage collector waits for it.
func (k keptChain) proveGently(ctx context.Context, goal ripen.Level, report func(ripening.Status)) error {
	const nice = 10
	ended := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the first thread never ends
			defer runtime.UnlockOSThread()
		} else {
			_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), nice) // only a courtesy
		}
		ended <- k.ProveSegment(ctx, k.key, goal, report)
	}()
	return <-ended
}

func ripeGroup(key keys.Public) string { return manifest.GroupID(manifest.RipeName, key) }

func chainIn(m *manifest.Manifest) ripen.Chain {
	if m == nil {
		return nil
	}
	return keybound.ChainIn(m.Fields)
}

// Ripen goes on from the chain that the node has, and publishes each level on the way to goal.
func (c *Client) Ripen(ctx context.Context, by Signer, goal ripen.Level, report func(ripening.Status)) error {
	t, err := c.termsOf(ctx, nil)
	for level := min(max(t.level, 0), goal); err == nil && level <= goal; level++ {
		if _, err = c.ripen(ctx, by, level, false, report); err == nil && level >= t.level {
			_, err = c.showChain(ctx, by, level, false)
		}
	}
	return err
}

// ripen gives the key's chain once that has reached goal. Posts wait for it if it is awaited.
func (c *Client) ripen(ctx context.Context, by Signer, goal ripen.Level, awaited bool, report func(ripening.Status)) (ripen.Chain, error) {
	key := by.Key.Public()
	k, err := c.lookUp(ctx, ripeGroup(key), false)
	if err != nil {
		return nil, err
	}
	published, kept := chainIn(k.newest), chainOf(key, by.ChainFile, c.o.Log)
	chain, err := published, errors.New("no file is named for its chain")
	if by.ChainFile != "" {
		chain, err = kept.gather(ctx, published)
	}
	switch {
	case err != nil && published.Level() >= goal: // such as a key on a stick that cannot be written
		return published, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("a key must ripen to level %s, and cannot (%w); let the gateway write beside its key file", goal, err)
	case chain.Level() >= goal:
		kept.write(chain, chainIn(k.served))
		return chain, nil
	}
	c.o.Log.Info("a key is being ripened; unseenet-box gateway status shows the time that is left", "to_level", goal.String())
	defer c.note(func(s *Standing) { s.Ripening, s.Awaited = "", false })
	return kept.ripen(ctx, goal, func(status ripening.Status) {
		line := "beginning level " + goal.String()
		if status.Speed > 0 {
			line = status.Line(goal)
		}
		c.note(func(s *Standing) { s.Ripening, s.Awaited = line, s.Awaited || awaited })
		if report != nil {
			report(status)
		}
	})
}

// chainFor gives the chain that the node knows, if need be after ripening it to level and publishing it.
func (c *Client) chainFor(ctx context.Context, by Signer, level ripen.Level) (ripen.Chain, error) {
	k, err := c.recall(ctx, ripeGroup(by.Key.Public()))
	if chain := chainIn(k.served); err != nil || chain.Level() >= level {
		return chain, err
	}
	return c.showChain(ctx, by, level, false)
}

// showChain is chainFor that also publishes a level that was reached earlier, and renews ripe@ if that is due
// (UN-RFC 0025 section 3.4). again is for a node that serves the chain, and hands posts to one that lacks it.
func (c *Client) showChain(ctx context.Context, by Signer, level ripen.Level, again bool) (ripen.Chain, error) {
	for {
		chain, err := c.ripen(ctx, by, level, true, nil)
		if err == nil {
			chain, err = c.publishChain(ctx, by, chain, again)
		}
		if asked, _ := keybound.RipeningNeeded(err); asked > level {
			level = asked
			continue
		}
		if err == nil && by.Key.Public() == c.Key() {
			c.note(func(s *Standing) { s.Level = chain.Level() })
		}
		return chain, err
	}
}

func (c *Client) publishChain(ctx context.Context, by Signer, chain ripen.Chain, again bool) (ripen.Chain, error) {
	if err := c.renewing.take(ctx); err != nil {
		return nil, err
	}
	defer c.renewing.leave()
	key := by.Key.Public()
	k := c.known(ripeGroup(key))
	served := chainIn(k.served)
	if served.Extends(chain) {
		chain = served // another goroutine has gone further
	}
	if chain.Level() == ripen.Unripe || chain.Level() <= served.Level() && !c.due(k) && !again {
		return served, nil
	}
	body := keybound.FirstRipeBody(key)
	if k.newest != nil {
		body = k.newest.Fields
	}
	if _, err := c.publish(ctx, ripeGroup(key), body.With("ripening", chain.Value()), by, chain); err != nil {
		return nil, err
	}
	if by.ChainFile != "" {
		kept := chainOf(key, by.ChainFile, c.o.Log)
		if held, err := kept.Chain(key); err == nil {
			kept.write(held, chain)
		}
	}
	c.o.Log.Info("a key's ripening is published", "level", chain.Level().String())
	return chain, nil
}
