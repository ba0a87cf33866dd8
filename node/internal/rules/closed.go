package rules

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// epochs is where a closed group stands (UN-RFC 0004 section 6).
type epochs struct {
	Latest int64 `json:"latest"`
	// OpenFrom is the last epoch that began because a member was removed.
	OpenFrom int64 `json:"open_from,omitempty"`
}

// live epochs are the latest and, for articles that are still on their way, the one before.
func (e epochs) live(epoch int64) bool { return epoch >= e.Latest-1 }

// keyArticle is a key-update, or a key-grant if member is nil.
type keyArticle struct {
	epoch          int64
	member         *keys.Public
	closesPrevious bool
}

// parseKeys reads UN-RFC 0004 sections 6.2 and 6.3.
func parseKeys(a *article.Article) (keyArticle, error) {
	control := a.Control()
	epoch, ok := keys.Digits(control[len(control)-1])
	if len(control) != 2 || !ok || epoch == math.MaxInt64 {
		return keyArticle{}, malformed("key-update and key-grant are followed by an epoch's number")
	}
	body, err := canon.ParseCanonical(a.Body)
	if err != nil {
		return keyArticle{}, malformed("the body is " + err.Error())
	}
	if !manifest.EqualsInt(body.Get("v"), 1) || !manifest.EqualsInt(body.Get("epoch"), epoch) || body.Get("envelopes").Kind() != canon.Map {
		return keyArticle{}, malformed("the body needs v 1, envelopes, and the epoch that Control names")
	}
	if control[0] == "key-grant" {
		return keyArticle{epoch: epoch}, nil
	}
	text, _ := body.Get("member_key").Str()
	member, err := keys.ParsePublic(text)
	if err != nil {
		return keyArticle{}, malformed("member_key: " + err.Error())
	}
	return keyArticle{epoch, &member, body.Get("closes_previous").IsTrue()}, nil
}

func (ad *admission) takeKeys() error {
	if ad.group.Type != manifest.Closed || !ad.group.OwnedBy(ad.Author) && !ad.group.Council.HasFull(ad.Author) {
		return forbid("only the owner of a closed group, or a full member of its council, may issue keys")
	}
	k, err := parseKeys(ad.Article)
	if err == nil && ad.group.Council != nil {
		err = ad.checkRoomKeys(k)
	}
	if err != nil {
		return err
	}
	if err := ad.add(); err != nil || k.member == nil {
		return err
	}
	if err := beginEpoch(ad.tx, ad.Group, k); err != nil {
		return err
	}
	return ad.refreshKept()
}

// checkRoomKeys applies UN-RFC 0054 section 21.
func (ad *admission) checkRoomKeys(k keyArticle) error {
	_, err := memberKey(ad.tx, ad.Group, k.epoch)
	switch isUpdate := k.member != nil; {
	case isUpdate && err == nil:
		return forbid("that epoch's key is set already")
	case !isUpdate && absent(err):
		return forbid("a grant is for an epoch that has a key update")
	}
	return store.UnlessNotFound(err)
}

func beginEpoch(tx *store.Tx, group string, k keyArticle) error {
	e, err := factValue[epochs](tx, epochsSubject, group)
	if err != nil {
		return err
	}
	if e.Latest = max(e.Latest, k.epoch); k.closesPrevious {
		e.OpenFrom = max(e.OpenFrom, k.epoch)
	}
	if err := tx.PutFact(store.Fact{Subject: epochsSubject, Item: group, Value: encode(e), Group: group}); err != nil {
		return err
	}
	return tx.PutFact(store.Fact{Subject: memberKeySubject(group), Item: strconv.FormatInt(k.epoch, 10), Value: k.member[:], Group: group})
}

func memberKey(view store.View, group string, epoch int64) (keys.Public, error) {
	fact, err := view.Fact(memberKeySubject(group), strconv.FormatInt(epoch, 10))
	if err != nil {
		return keys.Public{}, err
	}
	if len(fact.Value) != len(keys.Public{}) {
		return keys.Public{}, fmt.Errorf("a stored member key has %d octets", len(fact.Value))
	}
	return keys.Public(fact.Value), nil
}

func encryptionEpoch(a *article.Article) (int64, bool) {
	rest, schemed := strings.CutPrefix(a.Get("Encrypted"), "xchacha20poly1305;")
	digits, named := strings.CutPrefix(keys.TrimSpace(rest), "epoch=")
	epoch, ok := keys.Digits(digits)
	return epoch, schemed && named && ok
}

func (j *Judge) signedByMember(a *article.Article, member keys.Public) bool {
	sig, err := keys.ParseSignature(a.Get("Member-Signature"))
	return err == nil && j.signers.Verify(member, keys.ForMember, a.Canonical(), sig)
}

// checkMember applies UN-RFC 0004 section 6.5.
func (ad *admission) checkMember() error {
	if !ad.Encrypted() {
		return forbid("a closed group takes encrypted articles alone")
	}
	epoch, ok := encryptionEpoch(ad.Article)
	if !ok {
		return malformed(`in a closed group Encrypted is "xchacha20poly1305; epoch=N"`)
	}
	e, err := factValue[epochs](ad.tx, epochsSubject, ad.Group)
	if err != nil {
		return err
	}
	switch key, err := memberKey(ad.tx, ad.Group, epoch); {
	case absent(err) || !e.live(epoch):
		return forbid("unknown or expired epoch")
	case err != nil:
		return err
	case epoch < e.OpenFrom:
		return forbid("that epoch was closed when a member was removed")
	case ad.member != nil && *ad.member == key, ad.judge.signedByMember(ad.Article, key): // the key may have come just now
		return nil
	}
	return forbid("bad Member-Signature")
}

// liveKeyUpdates are the key updates that belong to a group's state, by ascending epoch (UN-RFC 0017 section 2).
func liveKeyUpdates(view store.View, group string) (kept keptList, err error) {
	e, err := factValue[epochs](view, epochsSubject, group)
	if err != nil {
		return nil, err
	}
	updates, err := view.Tagged(keyUpdatesTag(group))
	if err != nil {
		return nil, err
	}
	for _, wanted := range []int64{e.Latest - 1, e.Latest} {
		for _, update := range updates {
			if epoch, err := decode[int64](update.Value); err == nil && epoch == wanted {
				kept = append(kept, keptArticle{ID: update.ID})
			}
		}
	}
	return kept, nil
}
