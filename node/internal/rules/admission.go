package rules

import (
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/manifest"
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

func (j *Judge) admit(c *candidate, now time.Time) error {
	ad := &admission{candidate: c, judge: j, settings: j.settings, now: now}
	err := j.store.Update(func(tx *store.Tx) error {
		ad.tx = tx
		return ad.unlessTrial(ad.unlessCouncilBehind(ad.run()))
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
	if ad.group, err = ad.judge.manifests.current(ad.tx, ad.Group); store.UnlessNotFound(err) != nil {
		return err
	}
	if err := inTurn(ad.liftRemoval, ad.checkWanted, ad.checkPostDate); err != nil {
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
	if err := inTurn(ad.checkAttachments, ad.checkPostageOrChain); err != nil {
		return err
	}
	switch control := ad.Control(); {
	case isManifest:
		return ad.takeManifest()
	case len(control) == 0 && ad.judge.holdsAnnouncements(ad.Group):
		return ad.takeAnnouncement()
	case len(control) == 0:
		return ad.takeOrdinary()
	case control[0] == "key-update" || control[0] == "key-grant":
		return ad.takeKeys()
	case len(control) == 2 && control[0] == "cancel":
		return ad.takeCancel(control[1])
	case isPin(control):
		return ad.takePin()
	case isMarker(control):
		return ad.takeMarker()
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

// record is the article as the store takes it.
func (ad *admission) record() store.New {
	return withLifetime(store.New{
		ID: ad.ID, Group: ad.Group, Date: ad.Date, Raw: ad.Raw, Overview: ad.overview,
		Source: ad.from.Name, Tags: tagsOf(ad.Article), Kept: ad.keep,
	}, ad.Article)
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
		return nil, store.UnlessNotFound(err)
	}
	return article.Reread(stored.Raw)
}

func notCarried(detail string) error { return article.Refuse(article.Group, detail) }

// UN-RFC 0009 section 4.
func errLocal() error { return notCarried("a local group is never accepted from peers") }
