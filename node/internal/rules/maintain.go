package rules

import (
	"context"
	"errors"

	"unseenet-box/node/internal/store"
)

// RoomWanted signals that an article was put off for a full disk, which Maintain may cure.
func (j *Judge) RoomWanted() <-chan struct{} { return j.roomWanted }

// Maintain frees what is no longer served: expired articles, the reactions to
// them (UN-RFC 0048 section 6.2), and blobs that nothing keeps.
func (j *Judge) Maintain(ctx context.Context) error {
	err := j.store.Expire(ctx, func(tx *store.Tx, expired store.Entry) error { return dropReactionsTo(tx, expired.ID) })
	return errors.Join(err, j.sweepBlobs(ctx))
}

func (j *Judge) sweepBlobs(ctx context.Context) error {
	const page = 256
	for after := ""; ctx.Err() == nil; {
		blobs, err := j.store.Blobs(after, page)
		if err != nil || len(blobs) == 0 {
			return err
		}
		after = blobs[len(blobs)-1].Name
		if err := j.store.Update(func(tx *store.Tx) error {
			for _, listed := range blobs {
				// It may have been stored anew since it was listed.
				if info, err := tx.BlobInfo(listed.Name); err == nil && !j.blobLives(tx, info) {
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
