package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	// lookUpWait is for a whole answer (UN-RFC 0040 section 8, UN-RFC 0041 section 4.2).
	lookUpWait = 10 * time.Second
	// A search goes on when its client has been answered, so that the next one is luckier.
	searchFor, followFor = time.Minute, 5 * time.Minute
	searchStagger        = 2 * time.Second
	maxSearched          = 4

	missFor                        = 5 * time.Minute
	maxMisses                      = 16384
	maxSearches, searchesPerMinute = 8, 120
	maxFollowing                   = 2
)

// search is one request's look-up of manifests, or the fetching of their groups' articles.
type search struct {
	done chan struct{}
	// err is set, before done is closed, if no node answered.
	err error
}

// searches are those under way, and the groups that were lately not found.
type searches struct {
	misses            *lru.Cache[string, time.Time]
	seeking, fetching *semaphore.Weighted
	ration            ration

	mu                  sync.Mutex
	manifests, articles map[string]*search // by group
}

func newSearches() *searches {
	s := &searches{
		seeking: semaphore.NewWeighted(maxSearches), fetching: semaphore.NewWeighted(maxFollowing),
		ration: ration{each: searchesPerMinute}, manifests: map[string]*search{}, articles: map[string]*search{},
	}
	s.misses, _ = lru.New[string, time.Time](maxMisses)
	return s
}

func await(ctx context.Context, all []*search) (err error) {
	for _, s := range all {
		select {
		case <-s.done:
			err = cmp.Or(err, s.err)
		case <-ctx.Done():
			return errSilent
		}
	}
	return err
}

func (s *searches) end(one *search, byGroup map[string]*search, groups []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range groups {
		if byGroup[group] == one {
			delete(byGroup, group)
		}
	}
	close(one.done)
}

// Seek begins to fetch those of some groups that are key-bound and missing, on a node
// that carries part of the key space (UN-RFC 0040 section 8). If the answer is to be held,
// it gives a function that does so: for the manifests, or for their groups' articles too.
func (u *Upstream) Seek(withArticles bool, groups ...string) (hold func(context.Context)) {
	if !u.partial() {
		return nil
	}
	var missing []string
	for _, group := range groups {
		if !manifest.IsKeyBound(group) {
			continue
		}
		if _, err := u.o.Judge.Group(group); err == nil {
			u.need(group) // so that it does not lapse
		} else if u.o.Judge.Welcomes(group) {
			missing = append(missing, group)
		}
	}
	all := u.search(lookUpCircuit(missing), missing)
	if withArticles {
		all = append(all, u.searches.under(groups)...)
	}
	if len(all) == 0 {
		return nil
	}
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, lookUpWait)
		defer cancel()
		if _ = await(ctx, all); withArticles {
			u.awaitArticles(ctx, groups...)
		}
	}
}

func (u *Upstream) awaitArticles(ctx context.Context, groups ...string) {
	ctx, cancel := context.WithTimeout(ctx, lookUpWait)
	defer cancel()
	_ = await(ctx, u.searches.under(groups)) // the rest come later
}

// under gives what is under way for some groups.
func (s *searches) under(groups []string) (all []*search) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range groups {
		all = append(all, s.manifests[group], s.articles[group])
	}
	return slices.DeleteFunc(all, func(one *search) bool { return one == nil })
}

// lookUpCircuit is a key's own if the groups are all that key's, and else used once.
func lookUpCircuit(groups []string) string {
	owners := map[string]bool{}
	var fingerprint string
	for _, group := range groups {
		_, fingerprint, _ = manifest.SplitID(group)
		owners[fingerprint] = true
	}
	if len(owners) > 1 {
		return "look-up " + rand.Text()
	}
	return "look-up " + fingerprint
}

// search looks up the groups that were not lately missed, and gives the searches that bear on any.
func (u *Upstream) search(circuit string, groups []string) (all []*search) {
	s := u.searches
	s.mu.Lock()
	defer s.mu.Unlock()
	var rest []string
	for _, group := range groups {
		if running := s.manifests[group]; running != nil {
			all = append(all, running)
		} else if at, ok := s.misses.Peek(group); !ok || time.Since(at) >= missFor {
			rest = append(rest, group)
		}
	}
	if len(rest) == 0 {
		return all
	}
	mine := &search{done: make(chan struct{})}
	if !s.ration.take() || !s.seeking.TryAcquire(1) {
		mine.err = errBusy
		close(mine.done)
		return append(all, mine)
	}
	for _, group := range rest {
		s.manifests[group] = mine
	}
	u.background.Go(func() {
		mine.err = u.lookUp(circuit, rest)
		s.seeking.Release(1)
		s.end(mine, s.manifests, rest)
	})
	return append(all, mine)
}

// lookUp makes one request of each node, for what the earlier ones lacked (UN-RFC 0041 section 4.2).
func (u *Upstream) lookUp(circuit string, groups []string) error {
	ctx, cancel := context.WithTimeout(onntp.WithCircuit(u.ctx, circuit), searchFor)
	defer cancel()
	var mu sync.Mutex
	missing := slices.Clone(groups)
	left := func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(missing)
	}
	answered, failure := false, error(nil)
	for _, err := range u.race(ctx, u.othersFor(maxSearched, groups...), searchStagger, func(ctx context.Context, v *visit) error {
		return v.fetchManifests(ctx, left(), func(m fetched) {
			mu.Lock()
			defer mu.Unlock()
			if m.isNew || u.o.Store.Seen(m.ID) {
				missing = slices.DeleteFunc(missing, func(group string) bool { return group == m.Group })
			}
		})
	}) {
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		if len(left()) == 0 {
			return nil
		}
		if !answered { // a node that hangs must not keep a miss open for long
			defer time.AfterFunc(slow, cancel).Stop()
		}
		answered = true
	}
	if !answered {
		return cmp.Or(failure, errNobody)
	}
	u.searches.missed(left())
	return nil
}

func (s *searches) missed(groups []string) {
	for _, group := range groups {
		s.misses.Add(strings.Clone(group), time.Now()) // a copy, or the whole request stays in memory
	}
}

// follow fetches the articles of groups that a partial node has just come to hold, which its pulls have passed by.
func (u *Upstream) follow(circuit string, from other, groups []string) {
	groups = slices.DeleteFunc(groups, func(group string) bool {
		bare := []string{"", manifest.ProfileName, manifest.AvatarName, manifest.RipeName, manifest.StateName}
		return slices.Contains(bare, manifest.KeyBoundName(group))
	})
	if len(groups) == 0 || !u.partial() {
		return
	}
	s, mine := u.searches, &search{done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range groups {
		s.articles[group] = mine
	}
	u.background.Go(func() {
		defer s.end(mine, s.articles, groups)
		ctx, cancel := context.WithTimeout(onntp.WithCircuit(u.ctx, circuit), followFor)
		defer cancel()
		if s.fetching.Acquire(ctx, 1) != nil {
			return
		}
		defer s.fetching.Release(1)
		_ = u.visit(ctx, from, func(ctx context.Context, v *visit) (err error) { // the source is told of a failure
			for i := 0; i < len(groups) && err == nil; i++ {
				err = v.fetchArticles(ctx, groups[i])
			}
			return err
		})
	})
}
