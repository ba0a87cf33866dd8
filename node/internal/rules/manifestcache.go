package rules

import (
	"fmt"
	"math"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/store"
)

// carried is a stored manifest, without its Fields.
type carried struct {
	*manifest.Manifest
	// chain is a ripe@ group's. It was verified before it was stored, and never is again.
	chain  ripen.Chain
	octets int
}

// manifestCache holds parsed manifests by Message-ID, so it is never out of date.
type manifestCache struct {
	mu     sync.Mutex
	byID   *simplelru.LRU[article.ID, *carried]
	octets int
	// transfers are the verdicts on the latest manifests with a chain of owners.
	transfers *lru.Cache[article.ID, error]
}

const (
	// maxCached counts the articles' octets, since one manifest can be a hundred times another.
	maxCached    = 2 << 20
	maxTransfers = 4096
)

func newManifestCache() *manifestCache {
	c := &manifestCache{}
	c.byID, _ = simplelru.NewLRU(math.MaxInt32, func(_ article.ID, m *carried) { c.octets -= m.octets })
	c.transfers, _ = lru.New[article.ID, error](maxTransfers)
	return c
}

// parse is manifest.Parse, but checks a chain's signatures once. They hold up the store's writer,
// and a manifest that is not stored can be offered again and again for one postage.
func (c *manifestCache) parse(a *article.Article) (*manifest.Manifest, error) {
	switch verdict, known := c.transfers.Get(a.ID); {
	case verdict != nil:
		return nil, verdict
	case known:
		return manifest.Reparse(a)
	}
	m, err := manifest.Parse(a)
	if strings.Contains(a.Body, `"accept_sig"`) {
		c.transfers.Add(a.ID, err)
	}
	return m, err
}

func (c *manifestCache) current(view store.View, group string) (*carried, error) {
	g, err := view.Group(group)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	m, ok := c.byID.Get(g.Manifest)
	c.mu.Unlock()
	if ok {
		return m, nil
	}
	stored, err := view.Article(g.Manifest)
	if err != nil {
		return nil, err
	}
	if m, err = parseCarried(stored.Raw); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID.Remove(m.ID)
	c.byID.Add(m.ID, m)
	for c.octets += m.octets; c.octets > maxCached; {
		c.byID.RemoveOldest()
	}
	return m, nil
}

func parseCarried(raw []byte) (*carried, error) {
	a, err := article.Reread(raw)
	var m *manifest.Manifest
	if err == nil {
		m, err = manifest.Reparse(a)
	}
	if err != nil {
		// Not wrapped: it is no refusal of the article in hand.
		return nil, fmt.Errorf("a stored manifest cannot be read: %s", err.Error())
	}
	c := &carried{Manifest: m, octets: len(raw)}
	if m.Name == manifest.RipeName {
		c.chain, _ = ripen.ParseChain(m.Fields.Get("ripening"))
	}
	m.Fields = canon.Value{}
	return c, nil
}

// Manifest gives a group's current manifest, without its Fields and not to be
// changed. A group that is not carried, or has expired, is store.ErrNotFound.
func (j *Judge) Manifest(group string) (*manifest.Manifest, error) {
	m, err := j.manifests.current(j.store, group)
	if err != nil {
		return nil, err
	}
	return m.Manifest, nil
}
