package upstream

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	// maxChecked nodes are asked at once, since one alone may be behind.
	maxChecked = 3
	// checkGrace is how long the others are waited for, once one has answered.
	checkGrace      = 4 * time.Second
	checksPerMinute = 300
)

// ErrNotOneKey is a request that Newest does not take.
var ErrNotOneKey = errors.New("name key-bound groups of one key")

// Newest gives the network's newest manifests of one key's groups, or nil, and stores them. Where
// posts are handed on, those are what the sources serve and not what this node holds: the
// key's owner must learn of one that the network has lost.
func (u *Upstream) Newest(ctx context.Context, groups []string) (map[string]*article.Article, error) {
	_, fingerprint, _ := manifest.SplitID(groups[0])
	for _, group := range groups {
		if _, owner, _ := manifest.SplitID(group); owner != fingerprint || !manifest.IsKeyBound(group) {
			return nil, ErrNotOneKey
		}
	}
	ctx, cancel := context.WithTimeout(onntp.WithCircuit(ctx, keyCircuit(fingerprint)), clientWait)
	defer cancel()
	found, err := u.check(ctx, groups)
	if err != nil && u.o.Sources.Any() { // peers alone would have pushed what they have
		return nil, outOfReach(err)
	}
	newest := map[string]*article.Article{}
	for _, group := range groups {
		if newest[group] = found[group].article; !u.handsOnIn(group) || u.isLocal(group) {
			newest[group] = u.current(group)
		}
	}
	return newest, nil
}

func (u *Upstream) check(ctx context.Context, groups []string) (map[string]fetched, error) {
	groups = slices.DeleteFunc(slices.Clone(groups), u.isLocal)
	if len(groups) == 0 {
		return nil, nil
	}
	if !u.checks.take() {
		return nil, errBusy
	}
	leave, err := u.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var mu sync.Mutex
	found := map[string]fetched{}
	keep := func(m fetched) {
		mu.Lock()
		defer mu.Unlock()
		if m.Beats(found[m.Group].Manifest) {
			found[m.Group] = m
		}
	}
	others := u.othersToCheck(groups)
	// What was just posted may be at its home alone.
	awaited := len(others) > 0 && u.isHome(others[0], groups...)
	answered, trusted, failure := false, false, error(nil)
	for o, err := range u.race(ctx, others, 0, func(ctx context.Context, v *visit) error { return v.fetchManifests(ctx, groups, keep) }) {
		answered, failure, awaited = answered || err == nil, cmp.Or(failure, err), awaited && o != others[0]
		// A stranger that is quick to say it has none must not cut the others short.
		if trusted = trusted || err == nil && !o.stranger; trusted && !awaited {
			defer time.AfterFunc(checkGrace, cancel).Stop()
		}
	}
	if !answered {
		return nil, cmp.Or(failure, errNobody)
	}
	u.searches.missed(slices.DeleteFunc(groups, func(group string) bool { return found[group].Manifest != nil }))
	return found, nil
}

// othersToCheck leaves out sources that carry only some of the groups, if there are others: their silence would mislead.
func (u *Upstream) othersToCheck(groups []string) []other {
	all := u.othersFor(math.MaxInt, groups...)
	whole := slices.Clone(all)
	for _, group := range groups {
		if name := manifest.KeyBoundName(group); name != manifest.AvatarName && name != manifest.SiteName { // few nodes keep those
			carriers := u.o.Sources.For(group)
			whole = slices.DeleteFunc(whole, func(o other) bool { return !o.peer && !slices.Contains(carriers, o.Source) })
		}
	}
	if len(whole) > 0 {
		all = whole
	}
	first := all[:min(maxChecked, len(all))]
	if vouched := withoutStrangers(all); len(vouched) > 0 && !slices.Contains(first, vouched[0]) {
		return append(first, vouched[0])
	}
	return first
}

func (u *Upstream) isLocal(group string) bool {
	g, err := u.o.Store.Group(group)
	return err == nil && g.Local
}
