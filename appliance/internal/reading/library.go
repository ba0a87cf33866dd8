// Package reading lays out groups for people to read, as an ONNTP client that checks what it shows.
//
// A request looks at a bounded stretch of a group, whatever the group's size. It never sends a
// command that makes the node ask another, but for LookUp.
package reading

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	// maxConnections is how many requests are served at once. The others wait for up to patience.
	maxConnections = 3
	patience       = 30 * time.Second

	maxCards, maxNoted = 8192, 16
	// lookUpLasts is how long a group that was looked up opens without the question.
	lookUpLasts, maxLookedUp = time.Hour, 256
)

var (
	// ErrBusy is a request that got no turn.
	ErrBusy = errors.New("too many are reading at once")
	// ErrNotForReading is a key-bound group other than a feed or a site, or no Group ID at all.
	ErrNotForReading = errors.New("this is not a group that people read")
	// ErrWouldAsk is a feed or a site that the node might have to ask other nodes for. See LookUp.
	ErrWouldAsk = errors.New("the node may have to ask others for the group")
	// ErrNoPost is a post that was withdrawn, has expired, is hidden or never came.
	ErrNoPost = errors.New("the post is not here")
)

// Options are what a Library needs.
type Options struct {
	// Connect gives a connection to the node, which ends with the context.
	Connect func(context.Context) (*onntp.Client, error)
	Now     func() time.Time
}

// Library reads from one node. What it remembers is in memory alone, and holds no text of any post.
type Library struct {
	o        Options
	limits   limits
	seats    *semaphore.Weighted
	cards    *lru.Cache[article.ID, *card]
	noted    *lru.Cache[string, notes]
	lookedUp *lru.Cache[string, time.Time]
}

// New connects to nothing yet.
func New(o Options) *Library {
	l := &Library{o: o, seats: semaphore.NewWeighted(maxConnections)}
	l.limits = limits{stretch: 1000, reach: 10_000, noteStep: 2500, keptSpan: 200, announcements: 2000}
	// They fail only for a size below 1.
	l.cards, _ = lru.New[article.ID, *card](maxCards)
	l.noted, _ = lru.New[string, notes](maxNoted)
	l.lookedUp, _ = lru.New[string, time.Time](maxLookedUp)
	return l
}

func (l *Library) connected(ctx context.Context, use func(*onntp.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if l.seats.Acquire(ctx, 1) != nil {
		return ErrBusy
	}
	defer l.seats.Release(1)
	c, err := l.o.Connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

// LookUp lets the node fetch a feed or a site, which tells its sources of the interest
// (UN-RFC 0040 section 8). Call it only when a person has asked for just that.
func (l *Library) LookUp(ctx context.Context, group string) error {
	if !isReadable(group) {
		return ErrNotForReading
	}
	return l.connected(ctx, func(c *onntp.Client) error {
		_, err := c.Group(group)
		if err == nil {
			l.lookedUp.Add(group, l.o.Now())
		}
		return err
	})
}

// isReadable leaves out the key-bound groups that are not personal groups (UN-RFC 0029 section 2.1).
func isReadable(group string) bool {
	_, _, ok := manifest.SplitID(group)
	name := manifest.KeyBoundName(group)
	return ok && (name == "" || name == manifest.FeedName || name == manifest.SiteName)
}

// mayName tells whether naming a group to the node is sure to stay between the two.
func (l *Library) mayName(c *onntp.Client, group string) error {
	if !isReadable(group) {
		return ErrNotForReading
	} else if !manifest.IsKeyBound(group) {
		return nil
	}
	if at, ok := l.lookedUp.Peek(group); ok && l.o.Now().Sub(at).Abs() < lookUpLasts {
		return nil
	}
	var info canon.Value
	if err := c.List("LIST UNSEENET.NODEINFO", 215, 1, func(line string) (err error) {
		info, err = canon.Parse([]byte(line))
		return err
	}); err != nil {
		return fmt.Errorf("asking what the node carries: %w", err)
	}
	if !info.Get("key_bound").Is("all") {
		return ErrWouldAsk
	}
	return nil
}
