package peering

import (
	"maps"
	"sync"
	"time"

	"unseenet-box/internal/article"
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

func (c *cover) fetched(id article.ID) {
	if !c.feigns(id) {
		return
	}
	now := c.now()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.fetchedAt, func(_ article.ID, at time.Time) bool { return now.Sub(at) > coverFor })
	c.fetchedAt[id] = now
}
