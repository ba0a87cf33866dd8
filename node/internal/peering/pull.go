package peering

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/wildmat"
)

// margin covers what arrives at the peer while it answers (UN-RFC 0017 section 4).
const margin = 15 * time.Minute

const (
	// passSize is how many Message-IDs are held at once. A longer list is asked for again.
	passSize = 1 << 18
	// maxListed is where a list is taken to be endless.
	maxListed = 1 << 25
)

var errPassFull = errors.New("enough for one pass")

// puller catches up from a peer (UN-RFC 0017 section 4).
type puller struct {
	fetcher
	passSize int
	// cursor is the peer's time at the last whole pull, in Unix seconds, or 0.
	cursor int64
	// floor is the latest time at which the window has begun since everything was last asked for, in Unix
	// seconds. A window that shrinks, or grows with the days, lacks nothing; one that reaches below it does.
	floor int64
	// caughtUp are the groups asked for by name whose whole window has been listed since the last pull with state.
	caughtUp map[string]bool
	// watcher is nil for a peer, which pushes.
	watcher *watcher
	// heldAt is the peer's time at the first pull that left the cursor where it is.
	heldAt time.Time
	// stateAt and reconcileAt are zero while those are overdue, as they are at start.
	stateAt, reconcileAt time.Time
	reconcileFailures    int
	saved                bookmark
	// savedSeq is how many articles the node had taken when the bookmark was saved.
	savedSeq uint64
}

func newPuller(p *peer) *puller {
	// Without a bookmark everything is pulled, whatever the reason.
	b, _ := loadBookmark(p.node.Store, pullSubject, p.Name)
	pull := &puller{passSize: passSize, cursor: b.Cursor, floor: b.Floor, saved: b, savedSeq: p.node.Store.LastSeq()}
	pull.link, pull.refusals = link{peer: p}, refusals{peer: p, basis: b.Basis}
	pull.putOff = append(pull.putOff, b.putOff...)
	if b.Basis == (basis{}) {
		pull.refusals.basis = p.basis() // taken over, or never pulled
	}
	p.node.Monitor.pullerBegins(b.Cursor != 0)
	return pull
}

func (p *puller) run(ctx context.Context) {
	defer p.hangUp()
	interval := p.node.Settings.PullInterval
	var retry backoff
	// The pull is to begin within the time, so a tenth is left for connecting.
	wait := p.dice.between(0, min(interval, time.Minute)*9/10)
	if p.source != nil {
		wait = min(wait, p.dice.between(0, time.Second)) // a household is waiting
	}
	for listening := false; p.rest(ctx, wait, listening) && p.awaitClock(ctx); {
		p.tally = tally{}
		err := p.pull(ctx)
		p.node.Monitor.pullEnds(p, err == nil)
		p.hangUp()
		if p.tally.accepted+p.tally.refused > 0 {
			p.node.Log.Info("pulled", "accepted", p.tally.accepted, "refused", p.tally.refused, "put_off", len(p.putOff))
		}
		if err == nil || p.tally.accepted > 0 {
			retry = backoff{}
		}
		if wait, listening = p.dice.about(interval), err == nil; err == nil {
			p.troubles.over(pulling)
		} else {
			p.troubles.report(ctx, pulling, err)
		}
		if err != nil && !hopeless(err) {
			wait = min(wait, p.eagerly(retry.after(err, p.dice), err))
		}
		p.tellSources(ctx, err)
	}
}

// hopeless tells a failure that trying again soon would only repeat.
func hopeless(err error) bool { return errors.Is(err, errWasteful) || errors.Is(err, onntp.ErrEndless) }

func (p *puller) pull(ctx context.Context) error {
	if p.node.Store.Stats().Full {
		return errFull
	}
	p.troubles.over(diskFull)
	p.refusals.common = p.nodeBasis()
	if basis := p.basis(); basis != p.refusals.basis {
		p.refusals.basis, p.reconcileAt = basis, time.Time{}
		p.startOver()
	} else if p.windowReachesBelow(p.floor) {
		p.startOver()
	}
	p.floor = max(p.floor, p.windowStart())
	theirTime, err := p.askTime(ctx)
	if err != nil {
		return err
	}
	p.watcher.begin()
	if err := p.reconcileIfDue(ctx); err != nil {
		return err
	}
	now := p.node.Now()
	withState := p.overdue(p.stateAt)
	p.overflowed = false
	p.watcher.covered()
	if err := p.fetchCarried(ctx, theirTime, withState); err != nil {
		return err
	}
	if err := p.node.Store.Sync(); err != nil {
		return err
	}
	if !p.node.Clock.Believed() {
		return errDoubt
	}
	if p.advance(theirTime); withState && !p.overflowed {
		p.stateAt = now.Add(p.dice.about(day))
	}
	// The bookmark is saved even if the peer hangs up on one of these.
	return errors.Join(p.retryPutOff(ctx), p.save())
}

// overdue tells whether the time for something daily has come, or was set by a clock that has since gone back.
func (p *puller) overdue(at time.Time) bool {
	left := at.Sub(p.node.Now())
	return left <= 0 || left > 2*day
}

func (p *puller) startOver() { p.cursor, p.floor, p.heldAt = 0, 0, time.Time{} }

// windowStart is where the owner's window begins now, in Unix seconds. What the card has shortened comes back by the basis.
func (p *peer) windowStart() int64 {
	return p.node.Now().Unix() - int64(p.node.Settings.Retention/time.Second)
}

// windowReachesBelow tells whether the window has grown by more than the time that has passed since it began at floor.
func (p *peer) windowReachesBelow(floor int64) bool {
	return floor != 0 && p.windowStart() < floor-int64(day/time.Second)
}

// advance moves the cursor after a whole pull. If more articles were put off than
// can be listed it stays, until all that came before some pull have had their time.
func (p *puller) advance(theirTime time.Time) {
	switch {
	case !p.overflowed:
		p.cursor, p.heldAt = theirTime.Unix(), time.Time{}
	case p.heldAt.IsZero() || p.doubtDates:
		p.heldAt = theirTime
	case theirTime.Sub(p.heldAt) > keepTrying:
		p.cursor, p.heldAt = p.heldAt.Unix(), theirTime
	}
}

// askTime gives the peer's clock, by which all of a pull is timed.
func (p *puller) askTime(ctx context.Context) (time.Time, error) {
	theirs, err := p.witness(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if !p.node.Clock.Believed() {
		return time.Time{}, errDoubt
	}
	skew := theirs.Sub(p.node.Now())
	if p.doubtDates = skew.Abs() > article.MaxAhead/2; p.doubtDates {
		p.troubles.report(ctx, pulling, fmt.Errorf("%w by %s", errClock, skew.Abs().Round(time.Minute)))
	} else {
		p.troubles.over(clocksDiffer)
	}
	return theirs, nil
}

// reach is how far back a NEWNEWS goes.
type reach struct {
	theirTime time.Time
	cursor    int64
	// window is asked anew for each pass, since it shrinks while a small card fills.
	window    func() time.Duration
	withState bool
}

// since is the time to give NEWNEWS (UN-RFC 0017 section 4, step 3).
func (p *puller) since(r reach) time.Time {
	theirTime, cursor, withState := r.theirTime, r.cursor, r.withState
	// An article may arrive before its Date.
	back := r.window() + article.MaxAhead
	if p.node.Judge.ArchivePeer(p.Name) {
		back = theirTime.Sub(time.Unix(0, 0)) - margin // from the beginning (UN-RFC 0012 section 5.3)
	}
	// A cursor ahead of the peer's clock was taken from a wrong one, and says nothing.
	if gap := theirTime.Sub(time.Unix(cursor, 0)); cursor != 0 && gap > -margin {
		back = min(back, max(gap, 0))
	} else {
		withState = true
	}
	if withState {
		back = max(back, onntp.StateAge)
	}
	return theirTime.Add(-back - margin)
}

// fetchNews fetches what the peer lists and we lack, a pass at a time.
func (p *puller) fetchNews(ctx context.Context, groups wildmat.Pattern, r reach) error {
	for {
		listed := p.node.Monitor.listing(p)
		ids, err := p.list(ctx, groups, p.since(r))
		listed(len(ids))
		more := errors.Is(err, errPassFull)
		if err != nil {
			p.hangUp()
		}
		// A list that was cut short is fetched as far as it came, so that a bad link still gets on.
		before := p.tally
		if fetchErr := p.fetch(ctx, ids); fetchErr != nil {
			return fetchErr
		}
		if !more {
			return err
		}
		if p.tally.accepted+p.tally.refused == before.accepted+before.refused {
			return errWasteful
		}
	}
}

func (p *puller) list(ctx context.Context, groups wildmat.Pattern, since time.Time) (ids []article.ID, err error) {
	c, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	wanted := p.wantedNow()
	command := fmt.Sprintf("NEWNEWS %s %s GMT", groups, since.UTC().Format("20060102 150405"))
	err = c.List(command, 230, maxListed, func(line string) error {
		if len(line) > onntp.MaxLine {
			return errWasteful
		}
		id, ok := article.ParseID(strings.TrimSpace(line))
		if !ok || !wanted(id) {
			return nil
		}
		if len(ids) == p.passSize {
			return errPassFull
		}
		ids = append(ids, id)
		return nil
	})
	return ids, err
}

// save writes the bookmark, after all that it covers is on the disk. While the
// node takes no articles the old cursor serves as well, and nothing is written.
func (p *puller) save() error {
	s := p.node.Store
	if err := s.Sync(); err != nil {
		return err
	}
	b, seq := bookmark{bookmarkHead{p.saved.Cursor, p.refusals.basis, p.saved.Floor}, p.putOff}, s.LastSeq()
	if seq == p.savedSeq && p.floor >= p.saved.Floor && bytes.Equal(b.encode(), p.saved.encode()) {
		return nil
	}
	b.Cursor, b.Floor, b.putOff = p.cursor, p.floor, append([]putOff(nil), p.putOff...)
	var until time.Time
	if p.source != nil {
		until = p.node.Now().Add(sourceMemory)
	}
	if err := saveBookmarkUntil(s, pullSubject, p.Name, b, until); err != nil {
		return err
	}
	p.saved, p.savedSeq = b, seq
	return nil
}
