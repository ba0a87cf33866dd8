package rules

import (
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/share"
	"unseenet-box/node/internal/store"
)

const maxSharedInto = 3 // UN-RFC 0060 section 7.2

func inOwnFeed(a *article.Article) bool {
	return a.Group == manifest.GroupID(manifest.FeedName, a.Author)
}

// shareTags file the shares that count towards the limit.
func shareTags(a *article.Article) []store.Tag {
	if of, ok := article.ParseID(a.Get("Share-Of")); ok && share.Is(a.Message) && !inOwnFeed(a) {
		return []store.Tag{{Name: sharesTag(of, a.Author)}}
	}
	return nil
}

// checkShare applies UN-RFC 0060 sections 4, 7.2 and 12.
func (ad *admission) checkShare() error {
	if !share.Is(ad.Message) {
		return nil
	}
	s, err := share.Read(ad.Message)
	of, possible := article.ParseID(s.Of)
	switch {
	case err != nil:
		return err
	case inOwnFeed(ad.Article): // which takes its owner's shares whatever its manifest says, as on the network
	case !ad.group.Shares:
		return forbid("this group takes no shares")
	case s.Plain && !ad.group.PlainShares:
		return forbid("a share into a discussion group needs a comment")
	case possible:
		if err := ad.checkSharedInto(of); err != nil {
			return err
		}
	}
	if !possible {
		return nil
	}
	return ad.checkShared(of, s.Group)
}

func (ad *admission) checkSharedInto(of article.ID) error {
	shares, err := ad.tx.Tagged(sharesTag(of, ad.Author))
	others := map[string]bool{}
	for _, other := range shares {
		if other.Group != ad.Group {
			others[other.Group] = true
		}
	}
	if len(others) >= maxSharedInto {
		return forbid(fmt.Sprintf("a key shares one article into at most %d groups besides its own feed", maxSharedInto))
	}
	return err
}

// checkShared passes a target that the node does not hold.
func (ad *admission) checkShared(id article.ID, group string) error {
	target, err := held(ad.tx, id)
	switch {
	case target == nil:
		return err
	case target.Encrypted():
		return forbid("an encrypted article cannot be shared")
	case target.Group != group:
		return forbid("Share-Group is not the group of the article that is shared")
	case len(target.Control()) > 0 || kindOf(target) == reaction:
		return forbid("control articles and reactions cannot be shared")
	case ad.from.Peer:
		return nil // the wish not to be shared binds clients, and other nodes may have let this in
	}
	source, err := ad.judge.manifests.current(ad.tx, group)
	if share.Declined(target.Message) || err == nil && source.DeclinesSharing {
		return forbid("the author asked not to share this")
	}
	return store.UnlessNotFound(err)
}
