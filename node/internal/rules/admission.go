package rules

import (
	"fmt"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/idle"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// admission is the judging of one article, inside the transaction that stores it.
type admission struct {
	*candidate
	judge    *Judge
	settings *settings.Settings
	tx       *store.Tx
	now      time.Time

	// group is the current manifest, or nil if the group is not carried.
	group *carried
	// keep is set for an article that is exempt from the window from the start.
	keep  bool
	blobs []blob.Ref
	// refusal is a verdict that must not undo the transaction.
	refusal error
	// awaitsBlobs is set once the article waits for its files.
	awaitsBlobs bool
}

func (j *Judge) admit(c *candidate) error {
	ad := &admission{candidate: c, judge: j, settings: j.settings, now: j.now()}
	err := j.store.Update(func(tx *store.Tx) error {
		ad.tx = tx
		return ad.run()
	})
	if err != nil {
		return err
	}
	if ad.awaitsBlobs {
		idle.Wake(j.blobsWanted)
	}
	return ad.refusal
}

func (ad *admission) run() (err error) {
	if ad.tx.Seen(ad.ID) {
		return article.Refuse(article.Duplicate, "")
	}
	if ad.group, err = ad.judge.manifests.current(ad.tx, ad.Group); unlessAbsent(err) != nil {
		return err
	}
	if err := ad.checkWanted(); err != nil {
		return err
	}
	if ad.IsControl("rmgroup") {
		return ad.removeGroup()
	}
	isManifest := manifest.Is(ad.Article)
	if !isManifest {
		if err := inTurn(ad.checkCarried, ad.checkWindow); err != nil {
			return err
		}
	}
	if err := inTurn(ad.checkAttachments, ad.checkPostage); err != nil {
		return err
	}
	switch control := ad.Control(); {
	case isManifest:
		return ad.takeManifest()
	case len(control) == 0:
		return ad.takeOrdinary()
	case control[0] == "key-update" || control[0] == "key-grant":
		return ad.takeKeys()
	case len(control) == 2 && control[0] == "cancel":
		return ad.takeCancel(control[1])
	case isPin(control):
		return ad.takePin()
	default:
		return malformed("unknown control " + article.Quote(ad.Get("Control")))
	}
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkWanted applies the operator's choice of groups, and tombstones.
func (ad *admission) checkWanted() error {
	name := manifest.KeyBoundName(ad.Group)
	if peer, ok := ad.settings.Peer(ad.from.Name); ok && ad.from.Peer && !peer.Accept.Match(ad.Group) {
		return notCarried("not accepted from this peer")
	}
	if limit := manifest.MaxSize(name); limit > 0 && manifest.Is(ad.Article) && len(ad.Raw) > limit {
		return article.Refuse(article.Size, fmt.Sprintf("the manifest of %s@ is at most %d octets", name, limit))
	}
	if ad.settings.Excludes != "" && ad.settings.Excludes.Match(ad.Group) {
		return notCarried("excluded by this node")
	}
	if ad.group == nil {
		switch removal, err := removalOf(ad.tx, ad.Group); {
		case err != nil:
			return err
		case removal == ByOwner:
			return notCarried("group was removed by its owner")
		case removal == ByOperator:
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
	return nil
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

// checkWindow lets an old article in only if it would be kept (UN-RFC 0012
// section 3, UN-RFC 0017 section 2.1).
func (ad *admission) checkWindow() (err error) {
	window := min(ad.settings.Retention, ad.group.Retention)
	if !ad.Date.Before(ad.now.Add(-window)) {
		return nil
	}
	if ad.keep, err = ad.wouldBeKept(); err != nil || ad.keep {
		return err
	}
	return article.Refuse(article.Date, fmt.Sprintf("older than retention, which is %d days here", max(0, window/manifest.Day)))
}

// record is the article as the store takes it.
func (ad *admission) record() store.New {
	return store.New{
		ID: ad.ID, Group: ad.Group, Date: ad.Date, Raw: ad.Raw, Overview: ad.overview,
		Source: ad.from.Name, Tags: tagsOf(ad.Article), Kept: ad.keep,
	}
}

func (ad *admission) add() error {
	_, err := ad.tx.Add(ad.record())
	return err
}

// held gives an article that the node serves in a group, or nil.
func held(view store.View, id article.ID) (*article.Article, error) { return inGroup(view.Article(id)) }

// withdrawable also gives a hidden one, which a longer window would show again.
func withdrawable(tx *store.Tx, id article.ID) (*article.Article, error) { return inGroup(tx.Held(id)) }

func inGroup(stored store.Article, err error) (*article.Article, error) {
	if err != nil || stored.Number == 0 {
		return nil, unlessAbsent(err)
	}
	return article.Reread(stored.Raw)
}

func notCarried(detail string) error { return article.Refuse(article.Group, detail) }

// UN-RFC 0009 section 4.
func errLocal() error { return notCarried("a local group is never accepted from peers") }
