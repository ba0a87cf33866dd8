package rules

import (
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// Retention is the window that the node has now: the owner's, or less while its size is short.
// Local and mandatory groups always have the owner's.
func (j *Judge) Retention() time.Duration {
	return min(j.settings.Retention, j.reach(j.store.Floors().Posts))
}

// PrivateRetention is Retention for inboxes, which are the last to be shortened.
func (j *Judge) PrivateRetention() time.Duration {
	return min(j.settings.Retention, j.reach(j.store.Floors().Private))
}

// reach is the age of what was last given up. Without a floor it is the longest Duration.
func (j *Judge) reach(floor time.Time) time.Duration {
	return max(j.now().Sub(floor), j.settings.Card.Shortest)
}

// Archives tells whether the node keeps articles past their window (UN-RFC 0012 section 5.1).
func (j *Judge) Archives() bool { return j.settings.Card.Archive }

// ArchivePeer tells whether a configured peer and this node fill each other's gaps (UN-RFC 0012 section 5.3).
func (j *Judge) ArchivePeer(name string) bool {
	peer, ok := j.settings.Peer(name)
	return ok && peer.Archive && j.Archives()
}

// checkWindow lets an old article in only if it would be kept (UN-RFC 0012
// section 3, UN-RFC 0017 section 2.1).
func (ad *admission) checkWindow() (err error) {
	if control := ad.Control(); isPin(control) {
		if target, ok := article.ParseID(control[1]); ok {
			ad.judge.letGo.remove(target)
		}
	}
	window := min(ad.settings.Retention, ad.group.Retention)
	age := ad.now.Sub(ad.Date)
	old := age > window
	reach := ad.reach(old)
	if (!old || ad.backfills()) && (age < reach || ad.withdrawsHeld()) {
		return nil
	}
	if ad.keep, err = ad.wouldBeKept(); err != nil || ad.keep {
		return err
	}
	why := ""
	if age >= reach {
		ad.judge.letGo.add(ad.ID)
	}
	if reach = ad.reach(false); reach < window {
		window, why = reach, ", shortened to fit this node's size"
	}
	return article.Refuse(article.Date, fmt.Sprintf("older than retention, which is %d days here%s", max(0, window/manifest.Day), why))
}

// reach is the age from which the store has given up such articles. It ranks them as MakeRoom does.
func (ad *admission) reach(old bool) time.Duration {
	floors := ad.judge.store.Floors()
	floor := floors.Posts
	switch {
	case floor.IsZero():
	case ad.group.Local, !old && (spared(ad.Article) || ad.judge.Mandatory(ad.Group)):
		floor = time.Time{}
	case !old && ad.group.Type == manifest.Inbox:
		floor = floors.Private
	}
	return ad.judge.reach(floor)
}

// backfills tells whether the window is waived (UN-RFC 0012 section 5.3). Opting out holds all the same.
func (ad *admission) backfills() bool {
	if !ad.from.Pulled || !ad.judge.ArchivePeer(ad.from.Name) {
		return false
	}
	g, err := ad.tx.Group(ad.Group)
	return err == nil && !g.NoArchive && !fleeting(ad.Article)
}

// withdrawsHeld tells whether a cancel or an edit concerns an article that is still here, such as
// a pinned one. Want of room is no reason to go on serving that.
func (ad *admission) withdrawsHeld() bool {
	targets, _ := supersedes(ad.Article)
	if control := ad.Control(); len(control) == 2 && control[0] == "cancel" {
		id, _ := article.ParseID(control[1])
		targets = []article.ID{id}
	}
	for _, id := range targets {
		if _, err := ad.tx.Held(id); err == nil {
			return true
		}
	}
	return false
}

// spared tells what is, or may yet become, a group's state besides its manifest.
func spared(a *article.Article) bool {
	return a.Has("Page") || len(a.Control()) > 0 && !a.IsControl("cancel") && !manifest.Is(a)
}

// fleeting tells what no archive keeps: what its author asked not to be (UN-RFC 0012 section 5.2),
// and state that no longer counts, which could be taken for current.
func fleeting(a *article.Article) bool {
	return strings.EqualFold(a.Get("No-Archive"), "yes") || a.Has("Page") || isPin(a.Control()) ||
		manifest.Is(a) && manifest.IsKeyBound(a.Group)
}

// withLifetime tells the store how long an article is to last.
func withLifetime(record store.New, a *article.Article) store.New {
	record.NoArchive, record.Spared = fleeting(a), spared(a)
	return record
}

// withGroupLifetime does the same for a group. m must have its Fields.
func withGroupLifetime(s *store.Settings, m *manifest.Manifest) *store.Settings {
	s.NoArchive, s.Private = m.Fields.Get("archive").Equal(canon.Bool(false)), m.Type == manifest.Inbox
	return s
}
