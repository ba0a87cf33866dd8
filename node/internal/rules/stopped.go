package rules

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// Subjects of facts.
const (
	stoppedSubject = "stopped"  // by group: it is dropped
	touchSubject   = "in touch" // "since" and "until": the stretch in which other nodes' articles kept coming
)

const (
	// inTouchFor lets two weekly announcements come before silence means anything. A silence of outOfTouch starts it anew.
	inTouchFor, outOfTouch = 2 * gatewayed.RenewAfter, 3 * manifest.Day
	// maxGatewayed is how many manifests with a gateway object are looked after, the newest first.
	maxGatewayed = 4096
	// maxLeft is the most manifests that a group without posts is expected to hold.
	maxLeft = 16
)

// stopped are the gatewayed groups that the node has dropped from its lists (UN-RFC 0038 section 7).
// Nothing is left of such a group but its manifest, and that stays: peers would hand it back every
// day, it says whose announcement counts, and whoever follows or serves the group still finds it by name.
type stopped struct {
	groups sync.Map
	// heard is when an article last came from another node, in Unix seconds.
	heard atomic.Int64
}

// Listed tells whether a group that the node serves belongs in lists of groups.
func (j *Judge) Listed(group string) bool {
	_, dropped := j.stopped.groups.Load(group)
	return !dropped
}

func (j *Judge) loadStopped() {
	facts, _ := j.store.Facts(stoppedSubject) // without them, all is listed until the next upkeep
	for _, fact := range facts {
		j.stopped.groups.Store(fact.Item, true)
	}
}

// noteLife brings a dropped group back as soon as it gets an article or is announced.
func (j *Judge) noteLife(c *candidate, now time.Time) {
	if c.from.Peer {
		j.stopped.heard.Store(now.Unix())
	}
	n, _ := gatewayAnnouncement(c.Article)
	for _, group := range append(n.Groups, c.Group) {
		if j.Listed(group) {
			continue
		}
		if err := j.store.Update(func(tx *store.Tx) error { return j.review(tx, group, false) }); err != nil {
			j.log.Error("a stopped group cannot be brought back; check the disk", "error", err)
		}
	}
}

// reviewGatewayed notes when each gatewayed group was last served, and drops those that have stopped.
func (j *Judge) reviewGatewayed(ctx context.Context) error {
	if !j.clock.Believed() {
		return nil
	}
	manifests, err := j.store.LastTagged(gatewayedTag, maxGatewayed)
	if err != nil || len(manifests) == 0 {
		return err
	}
	var inTouch bool
	if err := j.store.Update(func(tx *store.Tx) (err error) { inTouch, err = j.noteTouch(tx); return err }); err != nil {
		return err
	}
	var groups []string
	for _, m := range manifests {
		groups = append(groups, m.Group)
	}
	slices.Sort(groups)
	for _, group := range slices.Compact(groups) {
		if err := cmp.Or(j.store.Update(func(tx *store.Tx) error { return j.review(tx, group, inTouch) }), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// noteTouch tells whether the node would have heard a gateway by now. It writes once a day at most.
func (j *Judge) noteTouch(tx *store.Tx) (bool, error) {
	since, sinceErr := notedTime(tx, touchSubject, "since")
	until, untilErr := notedTime(tx, touchSubject, "until")
	heard, err := time.Unix(j.stopped.heard.Load(), 0), cmp.Or(sinceErr, untilErr)
	if err != nil || j.now().Sub(heard).Abs() > manifest.Day {
		return false, err
	}
	put := func(item string) error {
		return tx.PutFact(store.Fact{Subject: touchSubject, Item: item, Value: encode(heard.Unix())})
	}
	switch gap := heard.Sub(until).Abs(); {
	case gap > outOfTouch:
		return false, cmp.Or(put("since"), put("until"))
	case gap >= manifest.Day:
		err = put("until")
	}
	return heard.Sub(since) >= inTouchFor, err
}

// review settles whether a group is dropped. Without mayDrop it can only come back.
func (j *Judge) review(tx *store.Tx, group string, mayDrop bool) error {
	m, err := j.manifests.current(tx, group)
	if err != nil {
		j.stopped.groups.Delete(group)
		return store.UnlessNotFound(err)
	}
	service, last, err := j.service(tx, m.Manifest)
	if err != nil {
		return err
	}
	if noted, _ := notedTime(tx, servedSubject, group); last.After(noted) {
		if err := tx.PutFact(store.Fact{Subject: servedSubject, Item: group, Group: group, Value: encode(last.Unix())}); err != nil {
			return err
		}
	}
	drop := service == gatewayed.Stopped && j.now().Sub(last) > gatewayed.Lifetime && j.deserted(tx, m.Manifest)
	switch listed := j.Listed(group); {
	case drop && listed && mayDrop:
		j.stopped.groups.Store(group, true)
		return tx.PutFact(store.Fact{Subject: stoppedSubject, Item: group, Group: group})
	case !drop && !listed:
		j.stopped.groups.Delete(group)
		return tx.DeleteFact(stoppedSubject, group)
	}
	return nil
}

// deserted tells whether a gatewayed group is somebody else's, and holds nothing but manifests that came long ago.
// Whatever cannot be read counts against that.
func (j *Judge) deserted(tx *store.Tx, m *manifest.Manifest) bool {
	g, err := tx.Group(m.Group)
	if err != nil || !m.Gatewayed || m.Type != manifest.Moderated || g.Local || j.Mandatory(g.ID) || hasFact(tx, ownSubject, g.ID) {
		return false
	}
	left, err := j.store.Entries(g.ID, g.Low, g.High, maxLeft)
	if err != nil || len(left) == 0 || len(left) == maxLeft || g.High > j.syncedHigh(g.ID) {
		return false
	}
	return !slices.ContainsFunc(left, func(e store.Entry) bool {
		a, _ := held(tx, e.ID)
		return a == nil || !manifest.Is(a) || j.now().Sub(e.Received) <= gatewayed.Lifetime
	})
}

// syncedHigh is the last number that the store's listings show, which lag behind a transaction's.
func (j *Judge) syncedHigh(group string) int64 {
	g, _ := j.store.Group(group)
	return g.High
}
