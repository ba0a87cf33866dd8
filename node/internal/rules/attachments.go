package rules

import (
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/canon"
	"unseenet-box/node/internal/store"
)

// checkAttachments applies UN-RFC 0027 sections 4.4 and 5.2, which bind a node
// that carries no blobs too.
func (ad *admission) checkAttachments() (err error) {
	if ad.blobs, err = blob.Refs(ad.Message); err != nil {
		return err
	}
	attachments, err := blob.Attachments(ad.Message)
	switch {
	case err != nil || len(ad.blobs)+len(attachments) == 0:
		return err
	case len(ad.Control()) > 0:
		return malformed("control articles carry no blobs")
	case len(ad.blobs) == 0:
		return malformed("Attachment headers need a Blobs header")
	case ad.group.MaxBlob == 0:
		return forbid("this group allows no attachments")
	}
	limit := ad.group.MaxBlob
	if ad.Encrypted() {
		limit += 40 // nonce and tag (section 3.3)
	}
	switch {
	case slices.ContainsFunc(ad.blobs, func(r blob.Ref) bool { return r.Size > limit }):
		return forbid(fmt.Sprintf("this group allows blobs of up to %d octets", limit))
	case ad.Encrypted() && len(attachments) > 0:
		return malformed("an encrypted article has its Attachment headers inside")
	case ad.Encrypted():
		return nil
	}
	return ad.checkPlainAttachments(attachments)
}

func (ad *admission) checkPlainAttachments(attachments []blob.Attachment) error {
	some := func(is func(blob.Attachment) bool) bool { return slices.ContainsFunc(attachments, is) }
	undescribed := func(r blob.Ref) bool { return !some(func(a blob.Attachment) bool { return a.Ref == r }) }
	switch {
	case some(func(a blob.Attachment) bool { return a.HasKey }):
		return malformed("only an encrypted article's attachments have a key")
	case slices.ContainsFunc(ad.blobs, undescribed), some(func(a blob.Attachment) bool { return !slices.Contains(ad.blobs, a.Ref) }):
		return forbid("the Attachment headers do not match Blobs")
	case some(func(a blob.Attachment) bool { return !ad.group.TakesMedia(a.Type) }):
		return forbid("this group does not allow files of that type")
	}
	return nil
}

// takeBlobs stores a poster's files, or waits for a peer's (UN-RFC 0027 sections 6.2 and 6.3).
func (ad *admission) takeBlobs() error {
	policy := ad.settings.Blobs
	if len(ad.blobs) == 0 || !policy.Enabled || !policy.Groups.Match(ad.Group) || ad.Encrypted() && !policy.Encrypted {
		return nil
	}
	lacking := slices.DeleteFunc(slices.Clone(ad.blobs), func(r blob.Ref) bool {
		status := ad.judge.blobStatus(ad.tx, r.ID)
		return status == BlobHeld || status == BlobRefused || ad.from.Peer && r.Size > policy.MaxSize
	})
	if len(lacking) == 0 {
		return nil
	}
	if ad.from.Peer {
		return ad.awaitBlobs(lacking)
	}
	for i, ref := range lacking {
		data, ok := ad.from.Staged[ref.ID]
		if !ok {
			return article.Refuse(article.Blobs, "a blob is neither stored nor staged; send it with BLOBPOST first")
		}
		lacking[i].Size = int64(len(data)) // what it takes, not what it claims
	}
	if within, err := ad.charge(blob.Total(lacking)); err != nil {
		return err
	} else if !within {
		return article.Refuse(article.Quota, "too many octets of files today for this key or group; try tomorrow")
	}
	for _, ref := range lacking {
		if err := ad.tx.PutBlob(ref.ID, ad.from.Staged[ref.ID], ad.now); err != nil {
			return err
		}
	}
	return nil
}

// charge counts octets against the day's quotas, if both have room (UN-RFC 0027 section 8.1).
func (ad *admission) charge(octets int64) (within bool, err error) {
	var counts []store.Fact
	for item, quota := range map[string]int64{
		ad.Author.String(): ad.settings.Blobs.DailyPerKey,
		ad.Group:           ad.settings.Blobs.DailyPerGroup,
	} {
		used, err := factValue[int64](ad.tx, quotaSubject(ad.now), item)
		if err != nil || used+octets > quota {
			return false, err
		}
		counts = append(counts, quotaFact(ad.now, item, used+octets))
	}
	for i := 0; i < len(counts) && err == nil; i++ {
		err = ad.tx.PutFact(counts[i])
	}
	return true, err
}

// followRefusalList acts on lists from the keys that the operator named (UN-RFC 0027 section 7.3).
func (ad *admission) followRefusalList() error {
	policy := ad.settings.Blobs
	if !slices.Contains(policy.RefusalKeys, ad.Author) || ad.Encrypted() || !policy.RefusalGroups.Match(ad.Group) ||
		!strings.HasPrefix(ad.Get("Content-Type"), "application/x-unseenet-blob-refusals") {
		return nil
	}
	list, _ := canon.ParseCanonical(ad.Body) // one that cannot be read is an ordinary post
	reason, _ := list.Get("reason").Str()
	for _, item := range list.Get("blobs").Items() {
		if id, _ := item.Str(); blob.ValidID(id) {
			if err := refuseBlob(ad.tx, id, reason); err != nil {
				return err
			}
		}
	}
	return nil
}
