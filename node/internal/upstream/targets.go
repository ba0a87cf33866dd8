package upstream

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

// The limits of UN-RFC 0060 section 6.2, and ours within them.
const (
	askedAtOnce, maxAsked = 3, 6
	// targetFor is well under the day allowed, so that a withdrawal shows sooner.
	targetFor                      = time.Hour
	maxTargets, maxMissedTargets   = 128, 4096
	maxTargetHunts, targetsAMinute = 8, 120
)

type target struct {
	id    article.ID
	group string
}

type cachedTarget struct {
	raw    []byte
	forget *time.Timer
}

// miss is a hunt that found nothing. It may be that no node answered.
type miss struct {
	at       time.Time
	answered bool
}

// Targets fetches the articles that shares name. They are held in memory alone, and in no group.
type Targets struct {
	u      *Upstream
	judge  *rules.Judge
	ration ration

	mu      sync.Mutex
	fetched *simplelru.LRU[target, cachedTarget]
	missed  *simplelru.LRU[target, miss]
	hunts   map[target]chan struct{}
}

// NewTargets takes a nil u for a node that asks nobody.
func NewTargets(u *Upstream, judge *rules.Judge) *Targets {
	t := &Targets{u: u, judge: judge, ration: ration{each: targetsAMinute}, hunts: map[target]chan struct{}{}}
	t.fetched, _ = simplelru.NewLRU(maxTargets, func(_ target, c cachedTarget) { c.forget.Stop() })
	t.missed, _ = simplelru.NewLRU[target, miss](maxMissedTargets, nil)
	return t
}

// Known answers without asking anybody. Its errors are those of Judge.Target.
func (t *Targets) Known(id article.ID, group string) ([]byte, error) {
	raw, err := t.judge.Target(id, group)
	if !errors.Is(err, rules.ErrTargetUnknown) {
		return raw, err
	}
	t.mu.Lock()
	cached, held := t.fetched.Get(target{id, group})
	last, missed := t.missed.Peek(target{id, group})
	t.mu.Unlock()
	missed = missed && time.Since(last.at) < missFor
	switch {
	case held && t.judge.IsTarget(cached.raw, id, group):
		return cached.raw, nil
	case held, missed && last.answered:
		return t.judge.ClaimedTarget(id, group, cached.raw)
	case t.u.CanAsk() && len(t.u.othersFor(1, group)) > 0:
		if missed { // with no node in reach, an edit that is held is the best there is
			if raw, err := t.judge.ClaimedTarget(id, group, nil); err == nil {
				return raw, nil
			}
		}
		return nil, rules.ErrTargetUnknown
	}
	if _, err := t.judge.Group(group); err != nil {
		return nil, rules.ErrNotFetched
	}
	return t.judge.ClaimedTarget(id, group, nil)
}

// Fetch asks other nodes for a target that is unknown, and waits up to ten seconds
// for them. Known then has the answer, unless none came.
func (t *Targets) Fetch(ctx context.Context, id article.ID, group string) {
	if done := t.hunt(target{id, group}); done != nil {
		ctx, cancel := context.WithTimeout(ctx, lookUpWait)
		defer cancel()
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// hunt goes on when its client has been answered. It gives nil if there are too many.
func (t *Targets) hunt(wanted target) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	done := t.hunts[wanted]
	if done != nil || len(t.hunts) >= maxTargetHunts || !t.ration.take() {
		return done
	}
	done = make(chan struct{})
	t.hunts[wanted] = done
	t.u.background.Go(func() {
		defer close(done)
		raw, answered := t.ask(wanted)
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.hunts, wanted)
		if raw != nil {
			t.fetched.Add(wanted, cachedTarget{raw, time.AfterFunc(targetFor, func() { t.forget(wanted) })})
		} else {
			t.missed.Add(wanted, miss{time.Now(), answered})
		}
	})
	return done
}

func (t *Targets) forget(wanted target) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fetched.Remove(wanted)
}

// ask uses a circuit once, so that no node can string together what the household reads.
func (t *Targets) ask(wanted target) (raw []byte, answered bool) {
	for some := range slices.Chunk(t.u.othersFor(maxAsked, wanted.group), askedAtOnce) {
		ctx, cancel := context.WithTimeout(onntp.WithCircuit(t.u.ctx, "target "+rand.Text()), searchFor/2)
		defer cancel()
		found := make(chan []byte, len(some))
		for _, err := range t.u.race(ctx, some, searchStagger, func(_ context.Context, v *visit) error {
			raw, err := v.client.Article(wanted.id.String())
			if err == nil && t.judge.IsTarget(raw, wanted.id, wanted.group) {
				found <- slices.Clone(raw) // without the room that it was read into
			} else if errors.Is(err, onntp.ErrNoArticle) {
				return nil
			}
			return err
		}) {
			if answered = answered || err == nil; len(found) > 0 {
				return <-found, true
			}
		}
	}
	return nil, answered
}
