// Package peering keeps a node in step with its peers: it pushes what is new
// (UN-RFC 0005 section 5), pulls what was missed (UN-RFC 0017), reconciles
// key-bound manifests (UN-RFC 0040) and fetches blobs (UN-RFC 0027 section 6.3).
// Each of these has a goroutine and a connection of its own for each peer.
// Sources are pulled from in the same way, as by a reader who does not say who it is.
package peering

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
	"unseenet-box/node/internal/store"
)

// Options are what peering works with. All are needed but Sources, Clock and Monitor.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	Key      keys.Private
	Sources  *sources.Set
	Monitor  *Monitor
	Dial     onntp.Dialer
	Clock    clock.Belief
	Now      func() time.Time
	Random   io.Reader
	Log      *slog.Logger
}

// Start works with the peers and sources until ctx ends; wait returns once all has
// stopped and the queues are saved. Every article accepted after Start returns is offered.
func Start(ctx context.Context, o Options) (wait func(), err error) {
	o.Monitor, o.Clock = cmp.Or(o.Monitor, new(Monitor)), clock.OrBelieved(o.Clock)
	var peers []*peer
	var jobs []func(context.Context)
	asks := map[string]*manifestFetcher{}
	blobs := newBlobHunt()
	for _, config := range o.Settings.Peers {
		p, err := newPeer(o, config)
		if err != nil {
			return nil, err
		}
		push, err := newPusher(p)
		if err != nil {
			return nil, fmt.Errorf("reading the queue of peer %s: %w", p.Name, err)
		}
		peers, asks[p.Name] = append(peers, p), newManifestFetcher(p)
		jobs = append(jobs, push.run, asks[p.Name].run)
		if p.Pull != "" {
			jobs = append(jobs, newPuller(p).run)
		} else {
			jobs = append(jobs, (&link{peer: p}).witnessOnly)
		}
		if o.Settings.Blobs.Enabled {
			jobs = append(jobs, blobs.join(p).run)
		}
	}
	o.Monitor.follow(peers)
	if o.Sources.Any() {
		// They get their own randomness now, since they come and go while others use o.Random.
		dice, err := newDice(o.Random)
		if err != nil {
			return nil, err
		}
		own := &cover{store: o.Store, now: o.Now, fetchedAt: map[article.ID]time.Time{}}
		jobs = append(jobs, (&sourcing{o, dice, blobs, newTurn(), own}).run)
	}
	jobs = append(jobs, func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-o.Judge.BlobsWanted():
				blobs.wake()
			case want := <-o.Judge.ManifestsWanted():
				if fetcher, ok := asks[want.Peer]; ok {
					fetcher.want(want.Group)
				}
			}
		}
	})
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job(ctx) })
	}
	return running.Wait, nil
}
