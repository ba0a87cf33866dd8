package rules

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/postage"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/store"
)

// checkPostage applies UN-RFC 0025 section 5 and UN-RFC 0027 section 4.5.
func (ad *admission) checkPostage() error {
	groupPow := 0
	if ad.group != nil && !manifest.Is(ad.Article) { // UN-RFC 0004 section 3.3
		groupPow = ad.group.MinPow
	}
	// A bogus proof must cost its sender before it costs us (UN-RFC 0025 section 3.4).
	if least := postage.Required(ad.settings.MinPow, groupPow, ripen.Top.Surcharge()); ad.paid < least {
		return needPostage(least)
	}
	minimum := ad.minimumLevel()
	reported, err := ad.surcharge()
	if err != nil {
		return err
	}
	need := func(level ripen.Level) int {
		return postage.Required(ad.settings.MinPow, groupPow, level.Surcharge()) + postage.BlobBits(blob.Total(ad.blobs)) + reported
	}
	level, err := ad.level(minimum != ripen.Unripe, ad.paid < need(ripen.Unripe))
	if err != nil {
		return err
	}
	if level < minimum {
		return unripe(fmt.Sprintf("level %s needed, the key is at level %s", minimum, level))
	}
	if ad.paid < need(level) {
		return needPostage(need(level))
	}
	return nil
}

// minimumLevel is waived by a "-" of either the node or the group, as on the
// network, and for a private post's one-time key (UN-RFC 0025 section 3.5).
func (ad *admission) minimumLevel() ripen.Level {
	node, group := ad.settings.MinRipe, ripen.Level(0)
	if ad.group != nil {
		group = ad.group.MinRipe
	}
	if min(node, group) == ripen.Unripe || inbox.Sealed(ad.Message) && strings.HasPrefix(ad.Group, manifest.InboxName+"@") {
		return ripen.Unripe
	}
	return max(node, group)
}

// level is what the Key-Ripening header shows (UN-RFC 0025 section 3.4). Where
// none is required, a point that we cannot find counts as none. A node with part of
// the key space first fetches the chain, unless the article would do without a discount.
func (ad *admission) level(required, discounted bool) (ripen.Level, error) {
	header := ad.Get(ripen.Header)
	if header == "" && required {
		return 0, unripe("unknown: no Key-Ripening header")
	} else if header == "" {
		return ripen.Unripe, nil
	}
	point, err := ripen.ParsePoint(header)
	if err != nil {
		return 0, malformed(err.Error())
	}
	ripeGroup := manifest.GroupID(manifest.RipeName, ad.Author)
	published, err := ad.judge.manifests.current(ad.tx, ripeGroup)
	if store.UnlessNotFound(err) != nil {
		return 0, err
	}
	var chain ripen.Chain
	if ad.isChain() {
		if chain, err = ad.ownChain(); err != nil {
			return 0, err
		}
	} else if published != nil {
		chain = published.chain
	}
	switch {
	case chain.Has(point):
		return ripen.LevelOf(point.T), nil
	case (required || discounted) && ad.awaitsChain(ripeGroup):
		return 0, errManifestAwaited()
	case !required:
		return ripen.Unripe, nil
	case published == nil && ad.waitsFor(ripeGroup):
		return 0, errManifestAwaited()
	}
	return 0, unripe("unknown: post your ripe@ manifest first")
}

// ownChain is the chain that a ripe@ manifest brings for its own header. A
// manifest without one is refused for that further on.
func (ad *admission) ownChain() (ripen.Chain, error) {
	if m, err := manifest.Parse(ad.Article); err == nil && !empty(m.Fields.Get("ripening")) {
		return ad.provenChain(m)
	}
	return nil, nil
}

func empty(v canon.Value) bool {
	return slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, string(v.Canonical()))
}

// checkChain applies UN-RFC 0025 section 3.3.
func (ad *admission) checkChain(m *manifest.Manifest) error {
	if has := m.Fields.Get("ripening").Exists(); has != (m.Name == manifest.RipeName) {
		return malformed("the manifest of ripe@, and no other, has a ripening chain")
	} else if !has {
		return nil
	}
	chain, err := ad.provenChain(m)
	if err == nil && ad.group != nil && !chain.Extends(ad.group.chain) {
		return unripe("does not extend the chain that this node holds")
	}
	return err
}

// provenChain fails with a *claim if the chain has segments that nobody has checked yet.
func (ad *admission) provenChain(m *manifest.Manifest) (ripen.Chain, error) {
	chain, err := ripen.ParseChain(m.Fields.Get("ripening"))
	if err != nil {
		return nil, malformed(err.Error())
	}
	known := 0
	if ad.group != nil && ad.group.Owner == m.Owner {
		for known < min(len(chain), len(ad.group.chain)) && chain[known] == ad.group.chain[known] {
			known++
		}
	}
	if known == len(chain) {
		return chain, nil
	}
	return chain, ad.judge.proofs.verdict(&claim{key: m.Owner, chain: chain, known: known})
}

// Clients read the number in these words, and pay again.
func needPostage(bits int) error {
	return article.Refuse(article.Postage, fmt.Sprintf("need %d bits", bits))
}

func unripe(detail string) error { return article.Refuse(article.Ripening, detail) }
