package rules

import (
	"fmt"
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// BlobStatus is what a node would answer about a blob.
type BlobStatus int

// The statuses.
const (
	BlobAbsent BlobStatus = iota
	BlobHeld
	BlobRefused
	BlobAwaited
)

// blobWait is how long an article waits for its files (UN-RFC 0027 section 6.3).
const blobWait = 10 * time.Minute

// BlobStatus tells where a blob stands.
func (j *Judge) BlobStatus(id string) BlobStatus { return j.blobStatus(j.store, id) }

func (j *Judge) blobStatus(view store.View, id string) BlobStatus {
	switch info, err := view.BlobInfo(id); {
	case hasFact(view, refusedSubject, id):
		return BlobRefused
	case !j.settings.Blobs.Enabled:
		return BlobAbsent
	case err == nil && j.blobLives(view, info):
		return BlobHeld
	case hasFact(view, awaitedSubject, id):
		return BlobAwaited
	}
	return BlobAbsent
}

// blobLives applies UN-RFC 0027 section 7.1 and UN-RFC 0017 section 2.1. When
// the store fails it says yes, since a no deletes.
func (j *Judge) blobLives(view store.View, info store.BlobInfo) bool {
	users, err := view.Tagged(blobTag(info.Name))
	if err != nil || j.now().Sub(info.Stored) <= j.settings.Blobs.Retention {
		return err != nil || len(users) > 0
	}
	asked := map[string]bool{}
	for _, user := range users {
		if !asked[user.Group] {
			if keeps, err := keepsBlob(view, user.Group, info.Name); keeps || err != nil {
				return true
			}
		}
		asked[user.Group] = true
	}
	return false
}

// deleteUnlessHidden spares a blob that is no longer served if its article may come
// back, as a site's pages do when it is renewed late.
func deleteUnlessHidden(tx *store.Tx, id string) error {
	if hidden, err := tx.HidesTagged(blobTag(id)); hidden || err != nil {
		return err
	}
	return tx.DeleteBlob(id)
}

// dropUnusedBlob deletes a blob that no article has any more.
func dropUnusedBlob(tx *store.Tx, id string) error {
	if users, err := tx.Tagged(blobTag(id)); err != nil || len(users) > 0 {
		return err
	}
	return deleteUnlessHidden(tx, id)
}

// Blob gives a held blob, and store.ErrNotFound for any other.
func (j *Judge) Blob(id string) ([]byte, error) {
	if j.BlobStatus(id) != BlobHeld {
		return nil, store.ErrNotFound
	}
	return j.store.Blob(id)
}

// RefuseBlob deletes a blob, and keeps it out for good (UN-RFC 0027 section 7.3).
func (j *Judge) RefuseBlob(id, reason string) error {
	return j.update(func(tx *store.Tx) error { return refuseBlob(tx, id, reason) })
}

func refuseBlob(tx *store.Tx, id, reason string) error {
	if err := tx.PutFact(store.Fact{Subject: refusedSubject, Item: id, Value: fmt.Appendf(nil, "%.200s", reason)}); err != nil {
		return err
	}
	return store.UnlessNotFound(tx.DeleteBlob(id))
}

func quotaFact(day time.Time, item string, octets int64) store.Fact {
	return store.Fact{Subject: quotaSubject(day), Item: item, Value: encode(octets), Until: day.Add(manifest.Day)}
}

// awaitBlobs holds a peer's article back for its files. Over the quota, it goes on without them.
func (ad *admission) awaitBlobs(lacking []blob.Ref) (err error) {
	if ad.awaitsBlobs, err = ad.charge(blob.Total(lacking)); err != nil || !ad.awaitsBlobs {
		return err
	}
	until := ad.now.Add(blobWait)
	for _, ref := range lacking {
		if err := ad.tx.PutFact(store.Fact{Subject: awaitedSubject, Item: ref.ID, Until: until}); err != nil {
			return err
		}
	}
	return ad.tx.PutFact(store.Fact{Subject: awaitingSubject, Item: ad.ID.String(), Until: until})
}

// Await is an article from a peer whose files are yet to be fetched.
type Await struct {
	ID            article.ID
	Group, Source string
	Missing       []blob.Ref
	Until         time.Time
}

// BlobsWanted signals that Awaiting has something new.
func (j *Judge) BlobsWanted() <-chan struct{} { return j.blobsWanted }

// Awaiting lists the articles that wait for files.
func (j *Judge) Awaiting() ([]Await, error) {
	facts, err := j.store.Facts(awaitingSubject)
	var all []Await
	for _, fact := range facts {
		if await := j.awaitOf(fact); len(await.Missing) > 0 {
			all = append(all, await)
		}
	}
	return all, err
}

// Awaits tells whether an article must not be passed on yet.
func (j *Judge) Awaits(id article.ID) bool {
	fact, err := j.store.Fact(awaitingSubject, id.String())
	return err == nil && len(j.awaitOf(fact).Missing) > 0
}

// awaitOf has nothing Missing if the article has gone meanwhile.
func (j *Judge) awaitOf(fact store.Fact) Await {
	id, _ := article.ParseID(fact.Item)
	stored, _ := j.store.Article(id)
	m, _ := article.ParseMessage(stored.Raw)
	refs, _ := blob.Refs(m)
	missing := slices.DeleteFunc(refs, func(r blob.Ref) bool {
		return r.Size > j.settings.Blobs.MaxSize || j.BlobStatus(r.ID) != BlobAwaited
	})
	return Await{id, stored.Group, stored.Source, missing, fact.Until}
}

// Deliver stores a fetched blob, if an article waits for it.
func (j *Judge) Deliver(data []byte) error {
	id := blob.ID(data)
	return j.update(func(tx *store.Tx) error {
		if j.blobStatus(tx, id) != BlobAwaited {
			return nil
		}
		if err := tx.PutBlob(id, data, j.now()); err != nil {
			return err
		}
		return tx.DeleteFact(awaitedSubject, id)
	})
}
