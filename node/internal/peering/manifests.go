package peering

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

const (
	// manifestBatch is how many manifests are in memory at once.
	manifestBatch = 128
	// manifestPause keeps requests within the 60 a minute that a reader gets, and lets wants gather.
	manifestPause = time.Second
)

// manifestFetcher asks a peer for the manifests that the articles it pushes need (UN-RFC 0041 section 4.3).
type manifestFetcher struct {
	link
	wants chan string
}

func newManifestFetcher(p *peer) *manifestFetcher {
	return &manifestFetcher{link{peer: p}, make(chan string, 8*manifestBatch)}
}

// want may drop the wish: the peer offers the article again, and so renews it.
func (m *manifestFetcher) want(group string) {
	select {
	case m.wants <- group:
	default:
	}
}

func (m *manifestFetcher) run(ctx context.Context) {
	defer m.hangUp()
	var retry backoff
	for {
		var groups []string
		select {
		case <-ctx.Done():
			return
		case group := <-m.wants:
			groups = append(groups, group)
		}
		for range len(m.wants) {
			groups = append(groups, <-m.wants)
		}
		groups = slices.DeleteFunc(groups, m.carries) // a pull may have brought them
		pause := manifestPause
		if _, err := m.fetchManifests(ctx, groups); err != nil {
			m.troubles.report(ctx, lookingUp, err)
			pause = retry.after(err, m.dice)
		} else {
			m.troubles.over(lookingUp)
			retry = backoff{}
		}
		if idle.Sleep(ctx, pause); len(m.wants) == 0 {
			m.hangUp()
		}
	}
}

// lacking names the groups whose manifests an article that was put off may be waiting for.
func (p *peer) lacking(raw []byte) (groups []string) {
	a, err := article.Reread(raw)
	if err != nil {
		return nil
	}
	if chain := ripeGroup(a.Message); chain != "" {
		groups = append(groups, chain)
	}
	if _, _, ok := manifest.SplitID(a.Group); ok && !manifest.Is(a) && !p.carries(a.Group) {
		groups = append(groups, strings.Clone(a.Group)) // a copy, or the whole article stays in memory
	}
	return groups
}

func (p *peer) carries(group string) bool {
	_, err := p.node.Store.Group(group)
	return err == nil
}

// chainMayHelp tells whether a refusal may be due to our copy of the author's
// chain, which ends before the point that the article names (UN-RFC 0025 section 3.4).
func chainMayHelp(refusal error, raw []byte) bool {
	if reason := article.ReasonOf(refusal); reason != article.Ripening && reason != article.Postage {
		return false
	}
	m, err := article.ParseMessage(raw)
	return err == nil && ripeGroup(m) != ""
}

// fetchManifests takes in the peer's current manifests of some groups, with the
// chains of their owners where those are needed. It counts those that were new.
func (l *link) fetchManifests(ctx context.Context, groups []string) (accepted int, err error) {
	for part := range slices.Chunk(distinct(groups), manifestBatch) {
		raws, err := l.askManifests(ctx, part)
		if err != nil {
			return accepted, err
		}
		taken, putOff := l.acceptManifests(ctx, raws)
		accepted += taken
		var chains []string
		for _, raw := range putOff {
			chains = append(chains, l.lacking(raw)...)
		}
		if raws, err = l.askManifests(ctx, distinct(chains)); err != nil {
			return accepted, err
		}
		if len(raws) > 0 {
			taken, _ = l.acceptManifests(ctx, append(raws, putOff...))
			accepted += taken
		}
	}
	return accepted, nil
}

func distinct(groups []string) []string { return slices.Compact(slices.Sorted(slices.Values(groups))) }

func (l *link) askManifests(ctx context.Context, groups []string) (raws [][]byte, err error) {
	if len(groups) == 0 {
		return nil, nil
	}
	found, err := l.lookUp(ctx, groups)
	if answer, ok := errors.AsType[onntp.Answer](err); ok && answer.Code == 400 && idle.Sleep(ctx, time.Minute) {
		found, err = l.lookUp(ctx, groups) // its limit for a minute was reached (UN-RFC 0041 section 5)
	}
	for _, group := range groups {
		if raw, ok := found[group]; ok {
			raws = append(raws, raw)
		}
	}
	return raws, err
}

func (l *link) lookUp(ctx context.Context, groups []string) (map[string][]byte, error) {
	c, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := c.Capability("UNSEENET-MANIFESTS"); !ok {
		return nil, nil
	}
	found, err := c.Manifests(groups)
	if err != nil {
		l.hangUp()
	}
	return found, err
}

func (l *link) acceptManifests(ctx context.Context, raws [][]byte) (accepted int, putOff [][]byte) {
	for i, err := range l.node.Judge.Accept(ctx, l.origin(), raws...) {
		if err == nil {
			accepted++
		} else if article.ReasonOf(err) == article.Later || chainMayHelp(err, raws[i]) {
			putOff = append(putOff, raws[i])
		}
	}
	return accepted, putOff
}
