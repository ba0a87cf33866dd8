package rules

import (
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

// checkWanted applies the operator's choice of groups, and tombstones.
func (ad *admission) checkWanted() error {
	name := manifest.KeyBoundName(ad.Group)
	if peer, ok := ad.settings.Peer(ad.from.Name); ok && ad.from.Peer && !peer.Accept.Match(ad.Group) {
		return notCarried("not accepted from this peer")
	}
	if limit := manifest.MaxSize(name); limit > 0 && manifest.Is(ad.Article) && len(ad.Raw) > limit {
		return article.Refuse(article.Size, fmt.Sprintf("the manifest of %s@ is at most %d octets", name, limit))
	}
	if ad.settings.Excludes != "" && ad.settings.Excludes.Match(ad.Group) {
		return notCarried("excluded by this node")
	}
	if ad.group == nil {
		switch removal, err := removalOf(ad.tx, ad.Group); {
		case err != nil:
			return err
		case removal == ByOwner:
			return notCarried("group was removed by its owner")
		case removal == ByOperator:
			return notCarried("group was dropped by this node")
		}
	}
	// UN-RFC 0022 section 10.
	if name == manifest.ProfileName && ad.settings.Profiles != settings.Accept {
		return notCarried("this node does not carry profiles")
	}
	if name == manifest.AvatarName && ad.settings.Avatars != settings.Accept {
		return notCarried("this node does not carry pictures")
	}
	return nil
}

func (ad *admission) checkCarried() error {
	switch {
	case ad.group == nil:
		// An expired group gets the same words as one never heard of (UN-RFC 0029 section 6).
		if _, err := ad.tx.Lapsed(ad.Group); absent(err) && ad.waitsFor(ad.Group) {
			return errManifestAwaited()
		}
		return notCarried("group not carried")
	case ad.group.Local && ad.from.Peer:
		return errLocal()
	case ad.group.Type == manifest.State:
		return forbid("a state group has its manifest and no articles")
	}
	return nil
}
