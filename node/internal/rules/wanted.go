package rules

import (
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
)

// checkWanted applies tombstones, and the operator's choice of groups, which never
// shuts out one of the network's own (UN-RFC 0055 sections 3.2, 4 and 6).
func (ad *admission) checkWanted() error {
	name, optional := manifest.KeyBoundName(ad.Group), !ad.judge.Mandatory(ad.Group)
	if peer, ok := ad.settings.Peer(ad.from.Name); ok && optional && ad.from.Peer && !peer.Accept.Match(ad.Group) {
		return notCarried("not accepted from this peer")
	}
	if limit := manifest.MaxSize(name); limit > 0 && manifest.Is(ad.Article) && len(ad.Raw) > limit {
		return article.Refuse(article.Size, fmt.Sprintf("the manifest of %s@ is at most %d octets", name, limit))
	}
	if optional && ad.judge.excluded(ad.Group) {
		return notCarried("excluded by this node")
	}
	if ad.group == nil {
		switch removal, err := removalOf(ad.tx, ad.Group); {
		case err != nil:
			return err
		case removal == ByOwner:
			return notCarried("group was removed by its owner")
		case removal == ByOperator && optional:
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
	if optional {
		return ad.checkChosen(name != "")
	}
	return nil
}

// checkChosen applies the patterns, the part of the key space, and endorsed_only.
func (ad *admission) checkChosen(keyBound bool) error {
	chosen := ad.judge.chosen(ad.Group)
	unproven := ad.settings.Carries.EndorsedOnly && ad.group == nil && !keyBound && manifest.Is(ad.Article)
	switch {
	case chosen && (!unproven || ad.isEmojiOfCarried()), ad.isLocal():
		return nil
	case chosen:
		return ad.checkEndorsed()
	case ad.group != nil && ad.IsControl("rmgroup"): // or the group would be back when the choice is widened
		return nil
	case keyBound && !ad.from.Peer: // the node's own users (UN-RFC 0040 section 8)
		return nil
	case keyBound:
		return notCarried("group not carried: it lies outside this node's part of the key space")
	}
	return notCarried("group not carried: it lies outside this node's hierarchies")
}

// isLocal tells whether the article's group is local, or would be founded as that.
func (ad *admission) isLocal() bool {
	if ad.group != nil || ad.from.Peer || !manifest.Is(ad.Article) {
		return ad.group != nil && ad.group.Local
	}
	m, err := manifest.Reparse(ad.Article) // no signatures are checked before postage
	return err == nil && m.Local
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
