package keeper

import (
	"cmp"
	"context"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// MaxFetched is how many posts one FetchCall gives: 4 MiB at most.
const MaxFetched = 64

// Held is the outside of a post that waits for its receiver.
type Held struct {
	ID   article.ID
	Date time.Time
	Size int
}

func (k *Keeper) list(ctx context.Context, key keys.Public) (list []Held, err error) {
	err = k.with(ctx, key, func(ctx context.Context, id *identity) error {
		if k.lookForDocking(ctx, id); k.ended(id) {
			return nil
		}
		for _, name := range id.shelf.names(true) {
			if a := k.read(id, name); a != nil {
				list = append(list, Held{a.ID, a.Date, len(a.Raw)})
			}
		}
		return nil
	})
	slices.SortFunc(list, func(a, b Held) int { return cmp.Or(a.Date.Compare(b.Date), cmp.Compare(a.ID.String(), b.ID.String())) })
	return list, err
}

// ended is true of an inbox that has expired. Its posts are not served unless it is renewed (UN-RFC 0029 section 5).
func (k *Keeper) ended(id *identity) bool {
	now, _ := k.o.Clock()
	return !now.Before(k.entryOf(id).Groups[manifest.InboxName])
}

func (k *Keeper) fetch(ctx context.Context, key keys.Public, posts []article.ID) (raws [][]byte, err error) {
	err = k.with(ctx, key, func(_ context.Context, id *identity) error {
		if k.ended(id) {
			return nil
		}
		for _, post := range posts[:min(len(posts), MaxFetched)] {
			if a := k.read(id, id.shelf.nameOf(post)); a != nil {
				raws = append(raws, a.Raw)
			}
		}
		return nil
	})
	return raws, err
}

// release gives the posts' room to those that wait on the node.
func (k *Keeper) release(ctx context.Context, key keys.Public, posts []article.ID) error {
	return k.with(ctx, key, func(ctx context.Context, id *identity) error {
		for _, post := range posts {
			name := id.shelf.nameOf(post)
			if held, _ := id.shelf.has(name); held {
				if err := id.shelf.empty(name); err != nil {
					return err
				}
			}
		}
		id.looks.inbox = onntp.Group{}
		k.lookForDocking(ctx, id)
		return nil
	})
}
