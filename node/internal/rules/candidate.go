package rules

import (
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/overview"
)

// candidate is an offer after the work that needs no writer. If that refused
// it, it is decided and has no Article.
type candidate struct {
	*offer
	*article.Article
	paid     int
	overview []byte
	// approver signed the Approval, and member the Member-Signature; nil if nobody did.
	approver, member *keys.Public
	// settles is set if taking it made a manifest hold that others may be waiting for.
	settles *article.ID
}

func (c *candidate) isChain() bool {
	return manifest.Is(c.Article) && manifest.KeyBoundName(c.Group) == manifest.RipeName
}

// read applies steps 1 to 6 and 8 of UN-RFC 0002 section 5.
func (j *Judge) read(c *candidate) error {
	if len(c.raw) > j.settings.MaxSize {
		return article.Refuse(article.Size, fmt.Sprintf("this node takes articles of up to %d octets", j.settings.MaxSize))
	}
	a, err := article.ReadWith(j.signers, c.raw)
	if err != nil {
		return err
	}
	if a.Date.After(j.now().Add(article.MaxAhead)) {
		return article.Refuse(article.Date, "Date is over an hour in the future; check your clock")
	}
	c.Article, c.paid, c.overview, c.approver = a, a.Paid(), overview.Of(a), j.approverOf(a)
	if epoch, ok := encryptionEpoch(a); ok {
		if key, err := memberKey(j.store, a.Group, epoch); err == nil && j.signedByMember(a, key) {
			c.member = &key
		}
	}
	return nil
}

// approverOf checks an approval (UN-RFC 0004 section 5), whoever gave it.
func (j *Judge) approverOf(a *article.Article) *keys.Public {
	if !a.Has("Approval") {
		return nil
	}
	key, keyErr := keys.ParsePublic(a.Get("Approved-By"))
	sig, sigErr := keys.ParseSignature(a.Get("Approval"))
	if keyErr != nil || sigErr != nil || !j.signers.Verify(key, keys.ForApproval, []byte(a.Group+"\x00"+a.ID.String()), sig) {
		return nil
	}
	return &key
}
