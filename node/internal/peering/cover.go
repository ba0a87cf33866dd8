package peering

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/store"
)

// coverFor outlasts the wait for the next pull, by which any other reader has a post too.
const coverFor = 3 * time.Hour

// cover has the household's own posts fetched like anybody's: once, from the first source that names them.
// Else a source could tell which of its readers wrote a post: the one that had it already. Peers have none.
type cover struct {
	store *store.Store
	now   func() time.Time

	mu        sync.Mutex
	fetchedAt map[article.ID]time.Time
}

// feigns tells whether the box is to act as if it lacked an article.
func (c *cover) feigns(id article.ID) bool {
	if c == nil {
		return false
	}
	if entry, err := c.store.Entry(id); err != nil || c.now().Sub(entry.Received) > coverFor {
		return false
	}
	held, err := c.store.Article(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	_, fetched := c.fetchedAt[id]
	return err == nil && held.Source == "" && !fetched
}

// fetched notes that a source has sent an article, and tells whether it was asked for as cover.
func (c *cover) fetched(id article.ID) bool {
	if !c.feigns(id) {
		return false
	}
	now := c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.fetchedAt, func(_ article.ID, at time.Time) bool { return now.Sub(at) > coverFor })
	c.fetchedAt[id] = now
	return true
}

// feignFiles has the files of an article that was fetched as cover be fetched too. It does nothing if f is nil.
func (f *blobFetcher) feignFiles(raw []byte) {
	a, err := article.Reread(raw)
	if f == nil || err != nil {
		return
	}
	refs, _ := blob.Refs(a.Message) // the rules have read them
	refs = slices.DeleteFunc(refs, func(ref blob.Ref) bool {
		_, err := f.node.Store.BlobInfo(ref.ID)
		return err != nil // what the node does not keep, it fetches for nobody
	})
	f.hunt.mu.Lock()
	defer f.hunt.mu.Unlock()
	f.feigned = append(f.feigned, refs...)
	idle.Wake(f.woken)
}

// fetchFeigned asks once for each such file, and throws it away.
func (f *blobFetcher) fetchFeigned(ctx context.Context) {
	f.hunt.mu.Lock()
	refs := f.feigned
	f.feigned = nil
	f.hunt.mu.Unlock()
	for _, ref := range refs {
		c, err := f.connect(ctx)
		if err == nil {
			_, err = c.Blob(ref)
		}
		if err != nil && !errors.Is(err, onntp.ErrNoBlob) {
			f.hangUp()
			return
		}
	}
}
