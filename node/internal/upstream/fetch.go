package upstream

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/rules"
)

const (
	// maxFollowed is how many of a group's newest articles are fetched with its manifest.
	maxFollowed = 1000
	pipeline    = 64
)

// fetched is a manifest that another node serves, signed by its group's owner.
type fetched struct {
	*manifest.Manifest
	article *article.Article
	// isNew is set if this node has stored it just now.
	isNew bool
}

// fetchManifests takes in another node's manifests of some groups. It may show one twice.
func (v *visit) fetchManifests(ctx context.Context, groups []string, show func(fetched)) error {
	return v.withChains(ctx, groups, v.eachManifest, func(group string, raw []byte) error {
		return v.takeManifest(ctx, group, raw, show)
	})
}

func (v *visit) takeManifest(ctx context.Context, group string, raw []byte, show func(fetched)) error {
	a, err := article.Read(raw)
	if err != nil {
		return err
	}
	m, err := manifest.Parse(a)
	if err != nil || m.Group != group || m.Local || m.Expired(v.o.Now()) {
		return nil // as if the node had none
	}
	_, absent := v.o.Judge.Group(group)
	if v.o.Judge.Welcomes(group) {
		v.need(group)
	}
	err = v.take(ctx, raw)
	if absent != nil && v.o.Store.Seen(m.ID) { // or was held, and no longer kept up
		v.fresh = append(v.fresh, group)
	}
	show(fetched{m, a, err == nil})
	return err
}

func (v *visit) take(ctx context.Context, raw []byte) error {
	return v.o.Judge.Accept(ctx, rules.Origin{Peer: true, Name: v.Name, Pulled: true}, raw)[0]
}

// withChains takes in articles, and then again those that wanted their author's ripe@
// (UN-RFC 0025 section 3.4). They are fetched twice, so that only one is ever in memory.
func (v *visit) withChains(ctx context.Context, names []string, each func([]string, func(string, []byte)) error, take func(string, []byte) error) error {
	var again, chains []string
	err := each(names, func(name string, raw []byte) {
		switch article.ReasonOf(take(name, raw)) {
		case article.Later, article.Ripening, article.Postage:
			if a, err := article.Reread(raw); err == nil && a.Has(ripen.Header) && a.Group != chainGroup(a) {
				again, chains = append(again, name), append(chains, chainGroup(a))
			}
		}
	})
	if err == nil && len(again) > 0 {
		slices.Sort(chains)
		err = v.eachManifest(slices.Compact(chains), func(group string, raw []byte) { _ = v.takeManifest(ctx, group, raw, func(fetched) {}) })
		if err == nil {
			err = each(again, func(name string, raw []byte) { _ = take(name, raw) })
		}
	}
	_ = v.o.Store.Sync() // readers are given numbers only for what is synced; the store logs a failure
	return err
}

// eachManifest uses the batch look-up where the node has it (UN-RFC 0040 section 8).
func (v *visit) eachManifest(groups []string, use func(group string, raw []byte)) error {
	if _, ok := v.client.Capability("UNSEENET-MANIFESTS"); ok {
		return v.client.EachManifest(groups, use)
	}
	for _, group := range groups {
		g, err := v.enterGroup(group)
		var numbers []string
		if err == nil && g.Count > 0 {
			err = v.client.Headers("Control", g.Low, g.High, func(number int64, control string) {
				if control == "manifest" {
					numbers = append(numbers[max(0, len(numbers)-pipeline):], strconv.FormatInt(number, 10))
				}
			})
		}
		if err == nil {
			err = v.eachArticle(numbers, func(_ string, raw []byte) { use(group, raw) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enterGroup takes a group that the node lacks for an empty one.
func (v *visit) enterGroup(group string) (onntp.Group, error) {
	g, err := v.client.Group(group)
	if errors.Is(err, onntp.ErrNoGroup) || errors.Is(err, onntp.ErrRemoved) {
		return onntp.Group{}, nil
	}
	return g, err
}

// fetchArticles takes in the newest articles of a group.
func (v *visit) fetchArticles(ctx context.Context, group string) error {
	g, err := v.enterGroup(group)
	if err != nil || g.Count <= 0 || g.Low < 0 || g.High < g.Low {
		return err
	}
	var numbers []string
	for back := min(g.High-g.Low, maxFollowed-1); back >= 0; back-- {
		numbers = append(numbers, strconv.FormatInt(g.High-back, 10))
	}
	return v.withChains(ctx, numbers, v.eachArticle, func(_ string, raw []byte) error { return v.take(ctx, raw) })
}

// eachArticle reads articles of the selected group by number.
func (v *visit) eachArticle(numbers []string, use func(number string, raw []byte)) error {
	for part := range slices.Chunk(numbers, pipeline) {
		for _, number := range part {
			if err := v.client.Send("ARTICLE " + number); err != nil {
				return err
			}
		}
		if err := v.client.Flush(); err != nil {
			return err
		}
		for _, number := range part {
			if raw, err := v.client.ReadArticle(); err == nil {
				use(number, raw)
			} else if !errors.Is(err, onntp.ErrNoArticle) {
				return err
			}
		}
	}
	return nil
}
