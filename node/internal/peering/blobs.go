package peering

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
)

const (
	// blobRetry is how soon a peer is asked for the same blob again: it may be fetching it too.
	blobRetry = 20 * time.Second
	// blobPause keeps a flood of articles from having the list read for each.
	blobPause = time.Second / 2
	// lastCall is the part of an article's wait in which every peer is asked, even if its source has not answered.
	lastCall = 7 * time.Minute
)

// blobHunt is what the peers' blob fetchers share. An article's blobs are asked of the
// peer that it came from, and of the others only if that fails (UN-RFC 0027 section 6.3).
type blobHunt struct {
	mu       sync.Mutex
	fetchers []*blobFetcher
	// failed holds the articles whose source did not deliver, with the end of their wait.
	failed map[article.ID]time.Time
}

func newBlobHunt() *blobHunt { return &blobHunt{failed: map[article.ID]time.Time{}} }

func (h *blobHunt) join(p *peer) *blobFetcher {
	f := &blobFetcher{link: link{peer: p}, hunt: h, woken: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fetchers = append(h.fetchers, f)
	return f
}

// leave hands what a source that is given up was to deliver to the others.
func (h *blobHunt) leave(f *blobFetcher) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fetchers = slices.DeleteFunc(h.fetchers, func(other *blobFetcher) bool { return other == f })
	h.wakeLocked()
}

func (h *blobHunt) wake() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wakeLocked()
}

func (h *blobHunt) wakeLocked() {
	for _, f := range h.fetchers {
		idle.Wake(f.woken)
	}
}

func (h *blobHunt) sourceFailed(a rules.Await) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, known := h.failed[a.ID]; !known {
		h.failed[a.ID] = a.Until
		h.wakeLocked()
	}
}

func (h *blobHunt) forgetBefore(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, until := range h.failed {
		if until.Before(now) {
			delete(h.failed, id)
		}
	}
}

// openToAll tells whether peers other than an article's source may be asked.
func (h *blobHunt) openToAll(a rules.Await, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, failed := h.failed[a.ID]
	return failed || a.Until.Sub(now) <= lastCall ||
		!slices.ContainsFunc(h.fetchers, func(f *blobFetcher) bool { return f.Name == a.Source })
}

// blobFetcher asks one peer for awaited blobs.
type blobFetcher struct {
	link
	hunt  *blobHunt
	woken chan struct{}
	// askedAt is when the peer last failed to deliver each awaited article's blobs.
	askedAt map[article.ID]time.Time
	// feigned are files to fetch as cover. It is guarded by the hunt.
	feigned []blob.Ref
}

func (f *blobFetcher) run(ctx context.Context) {
	defer f.hangUp()
	defer f.hunt.leave(f)
	for {
		wait := blobRetry
		f.fetchFeigned(ctx)
		if !f.node.Clock.Believed() {
			f.hangUp()
		} else if awaiting, err := f.node.Judge.Awaiting(); err != nil {
			f.troubles.report(ctx, fetchingBlob, err)
		} else if f.round(ctx, awaiting); len(awaiting) == 0 {
			wait = day
			f.hangUp()
		}
		if !idle.Sleep(ctx, blobPause) || !idle.SleepOr(ctx, wait-blobPause, f.woken) {
			return
		}
	}
}

func (f *blobFetcher) round(ctx context.Context, awaiting []rules.Await) {
	f.hunt.forgetBefore(f.node.Now())
	slices.SortFunc(awaiting, func(a, b rules.Await) int { return a.Until.Compare(b.Until) })
	askedAt := map[article.ID]time.Time{}
	var down bool
	for _, a := range awaiting {
		now, isSource := f.node.Now(), a.Source == f.Name
		if at, ok := f.askedAt[a.ID]; ok && now.Sub(at) < blobRetry {
			askedAt[a.ID] = at
			continue
		}
		if !isSource && (!f.sendsGroup(a.Group) || !f.hunt.openToAll(a, now)) {
			continue
		}
		if !down {
			err := f.fetchBlobs(ctx, a)
			if err == nil {
				continue
			}
			down = errors.Is(err, errUnreachable) || errors.Is(err, onntp.ErrWrongNode)
			if !errors.Is(err, onntp.ErrNoBlob) {
				f.troubles.report(ctx, fetchingBlob, err)
			}
		}
		if askedAt[a.ID] = now; isSource {
			f.hunt.sourceFailed(a)
		}
	}
	f.askedAt = askedAt
}

// fetchBlobs gives ErrNoBlob if the peer lacked any, once it has fetched the others.
func (f *blobFetcher) fetchBlobs(ctx context.Context, a rules.Await) (lacked error) {
	for _, ref := range a.Missing {
		if f.node.Judge.BlobStatus(ref.ID) != rules.BlobAwaited {
			continue
		}
		c, err := f.connect(ctx)
		if err != nil {
			return err
		}
		data, err := c.Blob(ref)
		if errors.Is(err, onntp.ErrNoBlob) {
			lacked = err
			continue
		} else if err != nil {
			f.hangUp()
			return err
		}
		if err := f.node.Judge.Deliver(data); err != nil {
			return err
		}
		f.troubles.over(fetchingBlob)
	}
	return lacked
}
