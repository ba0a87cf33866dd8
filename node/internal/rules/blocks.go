package rules

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/internal/article"
	"unseenet-box/internal/hierarchy"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// hierarchies finds the lists that say who is blocked where (UN-RFC 0018).
type hierarchies struct {
	root   string
	parsed *lru.Cache[article.ID, postedList]
}

type postedList struct {
	author keys.Public
	// list is nil for a post that is no valid list.
	list *hierarchy.List
}

func newHierarchies(root string) *hierarchies {
	const maxLists = 64
	parsed, _ := lru.New[article.ID, postedList](maxLists)
	return &hierarchies{root, parsed}
}

// looksLikeList is the cheap test that spares a search through whole groups.
func looksLikeList(a *article.Article) bool {
	return strings.HasPrefix(keys.TrimSpace(a.Body), "{") && strings.Contains(a.Body, `"hierarch`)
}

// checkBlocks walks from the root list down to the group, since a block holds in
// everything below it (UN-RFC 0018 sections 5.4 and 8.2).
func (ad *admission) checkBlocks() error {
	if !ad.settings.HonourBlocks || ad.group.Name == manifest.InboxName {
		return nil
	}
	list, err := ad.newestList(hierarchy.Delegation{List: ad.judge.lists.root})
	if list == nil {
		list = hierarchy.FirstRoot()
	}
	for depth := 0; err == nil && list != nil && depth <= hierarchy.MaxDepth; depth++ {
		below, governed := list.Below(ad.group.Name)
		if !governed {
			break
		}
		if list, err = ad.newestList(below); list == nil {
			break
		}
		if reason, blocked := list.Blocks(ad.Author, ad.now); blocked {
			return forbid("blocked in " + below.Name + ".* by its maintainer: " + reason)
		}
	}
	return err
}

// newestList is the newest valid list by the owner or a poster of its group, or
// nil (UN-RFC 0018 section 4.3).
func (ad *admission) newestList(of hierarchy.Delegation) (*hierarchy.List, error) {
	channel, err := ad.judge.manifests.current(ad.tx, of.List)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	posts, err := ad.tx.Tagged(listsTag(of.List))
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(posts, func(a, b store.Tagged) int { return b.Date.Compare(a.Date) })
	for _, post := range posts {
		posted, known := ad.judge.lists.parsed.Get(post.ID)
		if !known {
			a, err := held(ad.tx, post.ID)
			if a == nil {
				return nil, err
			}
			posted.author = a.Author
			posted.list, _ = hierarchy.Parse(a.Body)
			ad.judge.lists.parsed.Add(post.ID, posted)
		}
		if posted.list != nil && posted.list.Name == of.Name && (posted.author == channel.Owner || slices.Contains(channel.Posters, posted.author)) {
			return posted.list, nil
		}
	}
	return nil, nil
}
