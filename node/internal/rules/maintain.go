package rules

import (
	"context"
	"errors"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store"
)

// RoomWanted signals that an article was put off for a full disk, which Maintain may cure.
func (j *Judge) RoomWanted() <-chan struct{} { return j.roomWanted }

// Maintain frees what is no longer served: expired articles, the reactions to
// them (UN-RFC 0048 section 6.2), and blobs that nothing keeps.
func (j *Judge) Maintain(ctx context.Context) error {
	j.signers.Forget() // or a box would keep its last long feed's tables for good
	return errors.Join(
		j.Shed(ctx, j.store.Pressed()), // what is no longer carried goes before retention is shortened
		j.reviewGatewayed(ctx),
		j.store.Expire(ctx, func(tx *store.Tx, expired store.Entry) error { return dropReactionsTo(tx, expired.ID) }),
		j.sweepBlobs(ctx))
}

// MakeRoom gives up the oldest posts if the store is near its size. It follows Maintain.
func (j *Judge) MakeRoom(ctx context.Context) (store.Pressure, error) {
	return j.store.MakeRoom(ctx, store.Shedding{
		Recent: j.settings.Card.Shortest, Spared: j.MandatoryGroups(), BlobTag: blobTag, Each: j.followShed,
	})
}

// followShed takes a post's files and reactions with it. None enters the history, so that
// all can come back together when there is room.
func (j *Judge) followShed(tx *store.Tx, gone store.Shed) error {
	j.letGo.add(gone.ID)
	for _, tag := range gone.Tags {
		if id, ok := strings.CutPrefix(tag.Name, blobTag("")); ok {
			if err := dropUnusedBlob(tx, id); err != nil {
				return err
			}
		}
	}
	reactions, err := tx.Tagged(reactionsTag(gone.ID))
	for i := 0; i < len(reactions) && err == nil; i++ {
		j.letGo.add(reactions[i].ID)
		err = tx.GiveUp(reactions[i].ID)
	}
	return err
}

// putOffForRoom words the verdict on an article that the store had no room for.
func (j *Judge) putOffForRoom(err error) error {
	if errors.Is(err, store.ErrSize) { // whose cause is logged when room cannot be made
		return article.Refuse(article.Later,
			"this node's disk is full, up to the size that it may take; try again later, or have its owner raise [card] size or carry fewer groups")
	}
	idle.Wake(j.roomWanted)
	j.log.Warn("the disk is full, so new articles are put off; free some space or set a smaller [card] size")
	return article.Refuse(article.Later, "this node's disk is full; try again later")
}

func (j *Judge) sweepBlobs(ctx context.Context) error {
	const page = 256
	for after := ""; ctx.Err() == nil && j.clock.Believed(); {
		blobs, err := j.store.Blobs(after, page)
		if err != nil || len(blobs) == 0 {
			return err
		}
		after = blobs[len(blobs)-1].Name
		if err := j.store.Update(func(tx *store.Tx) error {
			for _, listed := range blobs {
				// It may have been stored anew since it was listed.
				if info, err := tx.BlobInfo(listed.Name); err == nil && !j.blobLives(tx, info) && j.clock.Believed() {
					if err := deleteUnlessHidden(tx, info.Name); err != nil {
						return err
					}
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return ctx.Err()
}
