package rules

import (
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/nodelist"
	"unseenet-box/node/internal/store"
)

// announceEvery is the network's "one a day", with its hour of slack.
const announceEvery = 23 * time.Hour

const tooOften article.Reason = "rate" // UN-RFC 0055 section 5.4

func announcementsTag(group string) string { return "announcements " + group }

func announcerTag(group string, key keys.Public) string {
	return announcementsTag(group) + " " + key.String()
}

// announcementTags are given in any group of the name, since it may be endorsed later.
func announcementTags(a *article.Article) []store.Tag {
	if !nodelist.IsAnnounceGroup(a.Group) {
		return nil
	}
	if _, err := nodelist.ParseAnnouncement(a); err != nil {
		return nil
	}
	return []store.Tag{{Name: announcementsTag(a.Group)}, {Name: announcerTag(a.Group, a.Author)}}
}

func (j *Judge) holdsAnnouncements(group string) bool {
	return nodelist.IsAnnounceGroup(group) && j.Mandatory(group)
}

// takeAnnouncement keeps a key's newest alone, past the window if need be (UN-RFC 0055 section 5.4).
// What is no announcement of this version is an ordinary article, and displaces nothing.
func (ad *admission) takeAnnouncement() error {
	announcement, err := nodelist.ParseAnnouncement(ad.Article)
	if err != nil {
		return ad.takeOrdinary()
	}
	earlier, err := ad.tx.Tagged(announcerTag(ad.Group, ad.Author))
	if err != nil {
		return err
	}
	for _, other := range earlier {
		switch gap := ad.Date.Sub(other.Date); {
		case gap <= 0:
			return article.Refuse(article.Date, "this node holds a newer announcement by this key")
		case gap < announceEvery && !ad.from.Peer: // what another node has taken, others have too
			return article.Refuse(tooOften, "a node announces itself once a day at most")
		}
	}
	if err := ad.takeOrdinary(); err != nil || ad.refusal != nil {
		return err
	}
	for _, other := range earlier {
		if err := ad.tx.Delete(other.ID); err != nil {
			return err
		}
	}
	if announcement.Stale(ad.now) {
		return nil
	}
	return ad.tx.SetKept(ad.ID, true)
}

// releaseStale leaves stale announcements to the window, unless a pin keeps them.
func (j *Judge) releaseStale(tx *store.Tx) error {
	for _, group := range j.MandatoryGroups() {
		if !nodelist.IsAnnounceGroup(group) {
			continue
		}
		announcements, err := tx.Tagged(announcementsTag(group))
		if err != nil {
			return err
		}
		pinned, err := keptIn(tx, group)
		for _, a := range announcements {
			if err == nil && j.now().Sub(a.Date) > nodelist.StaleAfter && !pinned.keeps(a.ID) {
				err = tx.SetKept(a.ID, false)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
