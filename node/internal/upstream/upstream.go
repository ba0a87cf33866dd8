// Package upstream deals with other nodes while a client waits: it hands on posts, and looks up what the node lacks.
//
// It speaks to them as a client would, never as a peer, and logs no key, group or Message-ID.
package upstream

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"unseenet-box/internal/blob"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/store"
)

// Limits of our own, which docs/node/posting.md explains.
const (
	// clientWait leaves time to store a post, and still answer within 30 seconds.
	clientWait = 27 * time.Second
	// slow is how long a node may take before the next is tried beside it.
	slow = 8 * time.Second
	// maxWaiting clients hold a part of the server's budget for articles that leaves room for others.
	maxTalking, maxWaiting = 8, 48

	maxHomes = 1024
	homeFor  = time.Hour // by then the other nodes have it too
)

// Options are what an Upstream works with.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	Sources  *sources.Set
	Dial     onntp.Dialer
	Now      func() time.Time
	Log      *slog.Logger
}

// Upstream is safe for concurrent use. A nil Upstream asks nobody.
type Upstream struct {
	o Options
	// ctx is for what outlasts a client's command.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	waiting, talking *semaphore.Weighted
	// reading counts the octets of stored blobs that are on their way out.
	reading *semaphore.Weighted
	// homes says, by group, which source to try first.
	homes *lru.Cache[string, home]

	prices             prices
	searches           *searches
	checks, complaints ration
}

// New begins to learn what the sources ask for a post, if posts go to them.
func New(o Options) *Upstream {
	u := &Upstream{
		o: o, waiting: semaphore.NewWeighted(maxWaiting), talking: semaphore.NewWeighted(maxTalking),
		reading: semaphore.NewWeighted(2 * blob.MaxSize), prices: prices{of: map[string]Price{}}, searches: newSearches(),
		checks: ration{each: checksPerMinute}, complaints: ration{each: 1},
	}
	u.ctx, u.stop = context.WithCancel(context.Background())
	u.homes, _ = lru.New[string, home](maxHomes)
	if u.handsOn() {
		u.background.Go(u.learnPrices)
	}
	return u
}

// Close ends its connections and goroutines. No other call may be under way.
func (u *Upstream) Close() {
	u.stop()
	u.background.Wait()
}

// handsOn tells whether any posts leave by POST, since no peer is pushed everything.
func (u *Upstream) handsOn() bool {
	return u != nil && u.o.Sources.Any() && !slices.ContainsFunc(u.o.Settings.Peers, func(p settings.Peer) bool { return p.Groups == wildmat.All })
}

// handsOnIn tells whether a group's posts do.
func (u *Upstream) handsOnIn(group string) bool {
	return u.handsOn() && !slices.ContainsFunc(u.o.Settings.Peers, func(p settings.Peer) bool { return p.Groups.Match(group) })
}

// CanAsk tells whether there is any node to look manifests up at.
func (u *Upstream) CanAsk() bool {
	return u != nil && (u.o.Sources.Any() || slices.ContainsFunc(u.o.Settings.Peers, func(p settings.Peer) bool { return p.Pull != "" }))
}

// partial tells whether the node carries only a part of the key space, and can ask for the rest.
func (u *Upstream) partial() bool { return u.CanAsk() && u.o.Settings.Carries.Partial }

// enter waits for a turn to talk to other nodes, which leave gives back.
func (u *Upstream) enter(ctx context.Context) (leave func(), err error) {
	if !u.waiting.TryAcquire(1) {
		return nil, errBusy
	}
	if u.talking.Acquire(ctx, 1) != nil {
		u.waiting.Release(1)
		return nil, errBusy
	}
	return func() {
		u.talking.Release(1)
		u.waiting.Release(1)
	}, nil
}

// ration allows so many of something in each minute.
type ration struct {
	each int

	mu    sync.Mutex
	since time.Time
	used  int
}

func (r *ration) take() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.since) >= time.Minute {
		r.since, r.used = time.Now(), 0
	}
	r.used++
	return r.used <= r.each
}
