package simulation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// node keeps one group by the rules that matter to a gateway.
type node struct {
	w                 *world
	manifest          *manifest.Manifest
	articles, letters []*article.Article
	// history has each article's place, counted from 1.
	history   map[article.ID]int
	cancelled map[article.ID]bool
	// dateFirst refuses an old article for its Date even if it has it.
	dateFirst bool
	// cutUntil splits it from the other nodes.
	cutUntil time.Time
	// window, if set, is shorter than the group's retention.
	window  time.Duration
	maxSize int
}

func (w *world) newNode() *node {
	return &node{w: w, history: map[article.ID]int{}, cancelled: map[article.ID]bool{}, maxSize: article.MaxSize}
}

func cancelOf(a *article.Article) (article.ID, bool) {
	return article.ParseID(strings.TrimPrefix(a.Get("Control"), "cancel "))
}

func (n *node) take(a *article.Article) {
	if n.history[a.ID] > 0 {
		return
	}
	n.articles = append(n.articles, a)
	n.history[a.ID] = len(n.articles)
	if target, ok := cancelOf(a); ok {
		n.cancelled[target] = true
	} else if m, err := manifest.Parse(a); err == nil && m.Beats(n.manifest) {
		n.manifest = m
	}
	for _, peer := range n.w.nodes {
		if peer.history[a.ID] == 0 {
			n.forward(peer, a)
		}
	}
}

func (n *node) forward(peer *node, a *article.Article) {
	n.w.after(max(0, n.cutUntil.Sub(n.w.now), peer.cutUntil.Sub(n.w.now))+n.w.upTo(time.Minute), func() { peer.take(a) })
}

func (n *node) serves(id article.ID) bool {
	place := n.history[id]
	if place == 0 || n.cancelled[id] {
		return slices.ContainsFunc(n.letters, func(l *article.Article) bool { return l.ID == id })
	}
	a := n.articles[place-1]
	return manifest.Is(a) || !n.tooOld(a)
}

func (n *node) tooOld(a *article.Article) bool {
	age := n.w.now.Sub(a.Date)
	return age > n.manifest.Retention || n.window > 0 && age > n.window
}

func (n *node) served(which func(*article.Article) bool) (found []*article.Article) {
	for _, a := range n.articles {
		if n.serves(a.ID) && which(a) {
			found = append(found, a)
		}
	}
	return found
}

func (n *node) judge(a *article.Article) (known bool, _ error) {
	signer, approved := a.Author, a.Has("Approved-By")
	if approved {
		signer, _ = keys.ParsePublic(a.Get("Approved-By"))
	}
	known = n.history[a.ID] > 0 || slices.ContainsFunc(n.letters, func(l *article.Article) bool { return l.ID == a.ID })
	switch age := n.w.now.Sub(a.Date); {
	case known && !n.dateFirst:
	case age < -time.Hour || age > time.Hour && !approved || n.tooOld(a):
		return known, article.Refuse(article.Date, "")
	case len(a.Raw) > n.maxSize:
		return known, article.Refuse(article.Size, "")
	case a.Group == n.w.group && (!n.manifest.Writes(signer) || slices.Contains(n.manifest.Banned, a.Author)):
		return known, article.Refuse(article.Permission, "")
	}
	return known, nil
}

// client is a gateway's home.Node.
type client struct{ g *gateway }

func (c client) Key() keys.Public { return c.g.key.Public() }

func (c client) Manifest(context.Context, string) (m *manifest.Manifest, err error) {
	err = c.g.call("manifest", func() error {
		if m = c.g.node.manifest; m == nil {
			return home.ErrNoGroup
		}
		c.g.saw.manifest = m
		return nil
	})
	return m, err
}

func position(cursor []byte) int {
	n, _ := strconv.Atoi(string(cursor))
	return n
}

const articlesPerPage = 7

func (c client) Read(_ context.Context, _ string, cursor []byte) (page home.Page, err error) {
	err = c.g.call("read", func() error {
		n := c.g.node
		from := position(cursor)
		to := min(from+articlesPerPage, len(n.articles))
		for _, a := range n.articles[from:to] {
			if n.serves(a.ID) {
				page.Articles = append(page.Articles, a)
			}
		}
		page.Cursor, page.More = []byte(strconv.Itoa(to)), to < len(n.articles)
		c.g.saw.articles, c.g.saw.read = len(n.articles), c.g.w.now
		return nil
	})
	return page, err
}

func (c client) Holds(_ context.Context, id article.ID) (held bool, err error) {
	err = c.g.call("holds", func() error { held = c.g.node.serves(id); return nil })
	return held, err
}

func (c client) Letters(_ context.Context, cursor []byte) (post home.Post, err error) {
	err = c.g.call("letters", func() error {
		from := position(cursor)
		to := min(from+articlesPerPage, len(c.g.inbox))
		for _, a := range c.g.inbox[from:to] {
			post.Letters = append(post.Letters, home.Letter{Outer: a, Submission: a})
		}
		post.Cursor, post.More = []byte(strconv.Itoa(to)), to < len(c.g.inbox)
		return nil
	})
	return post, err
}

func (c client) Sign(ctx context.Context, draft article.Message) (a *article.Article, err error) {
	c.g.checkSigning()
	err = c.g.call("sign", func() (err error) {
		a, err = article.Sign(ctx, draft, c.g.key, 0)
		return err
	})
	return a, err
}

func (c client) Approve(_ context.Context, a *article.Article) (raw []byte, err error) {
	c.g.checkSigning()
	err = c.g.call("approve", func() (err error) {
		raw, err = a.With("Approved-By", c.Key().String()).Bytes()
		return err
	})
	return raw, err
}

// Seal leaves a letter readable. Like a sealed one, it is never the same twice.
func (c client) Seal(ctx context.Context, inbox string, inner article.Message) (*article.Article, error) {
	return c.Sign(ctx, article.Draft(inbox, c.g.clock(), inner.Body, inner.Headers...).With("Nonce", fmt.Sprint(c.g.w.random.Uint64())))
}

func (c client) Post(_ context.Context, raw []byte) error {
	a, err := article.Reread(raw)
	if err != nil {
		return err
	}
	g, w := c.g, c.g.w
	saw, life := g.checkWriting(), g.journals
	return g.call("post", func() error {
		if known, err := g.node.judge(a); known || err != nil {
			return err
		}
		switch {
		case a.Group != w.group:
			g.node.letters = append(g.node.letters, a)
			g.checkLetter(a, life)
			return nil
		case a.Has("Approved-By"):
			g.checkApproval(a)
		case a.Has("Origin-ID"):
			g.checkImport(a, saw)
		default:
			g.checkCancel(a)
		}
		g.node.take(a)
		return nil
	})
}
