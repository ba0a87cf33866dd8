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
	"unseenet-box/node/internal/idle"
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
	pull := &puller{passSize: passSize, cursor: b.Cursor, saved: b, savedSeq: p.node.Store.LastSeq()}
	pull.link, pull.refusals = link{peer: p}, refusals{peer: p, basis: b.Basis}
	pull.putOff = append(pull.putOff, b.putOff...)
	if b.Basis == (basis{}) {
		pull.refusals.basis = p.basis() // taken over, or never pulled
	}
	return pull
}

func (p *puller) run(ctx context.Context) {
	interval := p.node.Settings.PullInterval
	var retry backoff
	// The pull is to begin within the time, so a tenth is left for connecting.
	for wait := p.dice.between(0, min(interval, time.Minute)*9/10); idle.Sleep(ctx, wait); {
		p.tally = tally{}
		err := p.pull(ctx)
		p.hangUp()
		if p.tally.accepted+p.tally.refused > 0 {
			p.node.Log.Info("pulled", "accepted", p.tally.accepted, "refused", p.tally.refused, "put_off", len(p.putOff))
		}
		if err == nil || p.tally.accepted > 0 {
			retry = backoff{}
		}
		if wait = p.dice.about(interval); err == nil {
			p.troubles.over(pulling)
			continue
		}
		p.troubles.report(ctx, pulling, err)
		if !errors.Is(err, errWasteful) && !errors.Is(err, onntp.ErrEndless) {
			wait = min(wait, retry.next(p.dice))
		}
	}
}

func (p *puller) pull(ctx context.Context) error {
	if p.node.Store.Stats().Full {
		return errFull
	}
	p.troubles.over(diskFull)
	if basis := p.basis(); basis != p.refusals.basis {
		p.refusals.basis, p.cursor, p.heldAt, p.reconcileAt = basis, 0, time.Time{}, time.Time{}
	}
	theirTime, err := p.askTime(ctx)
	if err != nil {
		return err
	}
	if err := p.reconcileIfDue(ctx); err != nil {
		return err
	}
	now := p.node.Now()
	withState := !now.Before(p.stateAt)
	p.overflowed = false
	if err := p.fetchNews(ctx, p.since(theirTime, withState)); err != nil {
		return err
	}
	if err := p.node.Store.Sync(); err != nil {
		return err
	}
	if p.advance(theirTime); withState && !p.overflowed {
		p.stateAt = now.Add(p.dice.about(day))
	}
	// The bookmark is saved even if the peer hangs up on one of these.
	return errors.Join(p.retryPutOff(ctx), p.save())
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
	c, err := p.connect(ctx)
	if err != nil {
		return time.Time{}, err
	}
	answer, err := c.Ask("DATE", 111)
	if err != nil {
		return time.Time{}, err
	}
	theirs, err := parseDate(answer.Text)
	if err != nil {
		return time.Time{}, err
	}
	skew := theirs.Sub(p.node.Now())
	if p.doubtDates = skew.Abs() > article.MaxAhead/2; p.doubtDates {
		p.troubles.report(ctx, pulling, fmt.Errorf("%w by %s", errClock, skew.Abs().Round(time.Minute)))
	} else {
		p.troubles.over(clocksDiffer)
	}
	return theirs, nil
}

// parseDate reads the answer to DATE (RFC 3977 section 7.1).
func parseDate(text string) (time.Time, error) {
	digits, _, _ := strings.Cut(text, " ")
	t, err := time.Parse("20060102150405", digits)
	if err != nil || t.Unix() < 0 {
		return time.Time{}, fmt.Errorf("the peer's answer to DATE is no time: %s", article.Quote(text))
	}
	return t, nil
}

// since is the time to give NEWNEWS (UN-RFC 0017 section 4, step 3).
func (p *puller) since(theirTime time.Time, withState bool) time.Time {
	// An article may arrive before its Date.
	back := p.node.Settings.Retention + article.MaxAhead
	// A cursor ahead of the peer's clock was taken from a wrong one, and says nothing.
	if gap := theirTime.Sub(time.Unix(p.cursor, 0)); p.cursor != 0 && gap > -margin {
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
func (p *puller) fetchNews(ctx context.Context, since time.Time) error {
	for {
		ids, err := p.list(ctx, since)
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

func (p *puller) list(ctx context.Context, since time.Time) (ids []article.ID, err error) {
	c, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	wanted := p.wantedNow()
	command := fmt.Sprintf("NEWNEWS %s %s GMT", p.Pull, since.UTC().Format("20060102 150405"))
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
	b, seq := bookmark{bookmarkHead{p.saved.Cursor, p.refusals.basis}, p.putOff}, s.LastSeq()
	if seq == p.savedSeq && bytes.Equal(b.encode(), p.saved.encode()) {
		return nil
	}
	b.Cursor, b.putOff = p.cursor, append([]putOff(nil), p.putOff...)
	if err := saveBookmark(s, pullSubject, p.Name, b); err != nil {
		return err
	}
	p.saved, p.savedSeq = b, seq
	return nil
}
