package manifest

import (
	"errors"
	"slices"
	"time"

	"unseenet-box/internal/keys"
)

// The pace of a council (UN-RFC 0054 sections 5 and 19).
const (
	minFull          = 2
	admissionGap     = 30 * Day
	probation        = 180 * Day
	founderGap       = 7 * Day
	founderProbation = 30 * Day
	// The network allows every year the length of a leap year.
	year = 366 * Day
)

// Quorum says when a council manifest counts: once Need of the Voters have each posted it.
type Quorum struct {
	Voters []keys.Public
	Need   int
	// LastAdmission is the date of the chain's last admission, or else of its genesis, with this manifest counted.
	LastAdmission time.Time
	// Newcomer is the key that the manifest admits, if it admits one.
	Newcomer *keys.Public
}

// Genesis applies UN-RFC 0054 section 5 to a first manifest. The error says why it can never count.
func (c *Council) Genesis() (Quorum, error) {
	q := Quorum{Need: len(c.Members), LastAdmission: c.Date}
	for _, m := range c.Members {
		if !m.Full || !m.Joined.Equal(c.Date) {
			return Quorum{}, errors.New("every member of a genesis is full, and joins on its date")
		}
		q.Voters = append(q.Voters, m.Key)
	}
	if q.Need < minFull {
		return Quorum{}, errors.New("a council has at least 2 full members")
	}
	return q, nil
}

// Following applies UN-RFC 0054 section 5 to the manifest after one that counts,
// given that one's LastAdmission. The error says why it can never count.
func (c *Council) Following(before *Council, lastAdmission time.Time) (Quorum, error) {
	q := Quorum{LastAdmission: lastAdmission}
	changes := 0
	var err error
	for _, was := range before.Members {
		now, stays := c.Member(was.Key)
		if stays && was.Full {
			q.Voters = append(q.Voters, was.Key)
		}
		if !stays {
			changes++
		} else if !now.equal(was) {
			changes, err = changes+1, c.checkPromotion(was, now)
		}
	}
	if i := slices.IndexFunc(c.Members, func(m Member) bool { return !before.Has(m.Key) }); i >= 0 {
		changes += max(1, len(c.Members)-len(before.Members))
		err = c.checkAdmission(c.Members[i], before, lastAdmission)
		q.LastAdmission, q.Newcomer = c.Date, &c.Members[i].Key
	}
	switch {
	case c.Prev != before.Hash:
		err = errors.New("prev is not the hash of the manifest before")
	case c.Date.Before(before.Date):
		err = errors.New("it is dated before the manifest that it follows")
	case changes > 1:
		err = errors.New("it changes more than one member")
	case c.countFull() < minFull:
		err = errors.New("it leaves fewer than 2 full members")
	case c.room != before.room: // the text is silent, but the network counts no such manifest
		err = errors.New("the room is the one that the genesis named")
	case err == nil && !c.founding.equal(before.founding):
		err = c.checkFoundingChange(before, changes)
	}
	if err != nil {
		return Quorum{}, err
	}
	q.Need = max(minFull, len(q.Voters)/2+1)
	return q, nil
}

func (m Member) equal(other Member) bool {
	return m.Full == other.Full && m.ByFounder == other.ByFounder && m.Joined.Equal(other.Joined)
}

func (c *Council) checkPromotion(was, now Member) error {
	wait := probation
	if was.ByFounder {
		wait = founderProbation
	}
	if was.Full = true; !now.equal(was) {
		return errors.New("a member changes only by becoming full")
	}
	if c.Date.Before(was.Joined.Add(wait)) {
		return errors.New("the member's probation is not over")
	}
	return nil
}

func (c *Council) checkAdmission(m Member, before *Council, last time.Time) error {
	gap, places := admissionGap, before.maxProbation
	if m.ByFounder {
		if !before.foundingLasts(c.Date) {
			return errors.New("the founder admits only during the founding period")
		}
		gap, places = founderGap, before.founding.maxProbation
	}
	switch {
	case m.Full || !m.Joined.Equal(c.Date):
		return errors.New("a new member is on probation, and joins on the manifest's date")
	case c.Date.Before(last.Add(gap)):
		return errors.New("it is too soon after the last admission")
	case int64(len(before.Members)-before.countFull()) >= places:
		return errors.New("no more members may be on probation")
	}
	return nil
}

// foundingLasts tells whether the founding period covers a next manifest of that date.
func (c *Council) foundingLasts(next time.Time) bool {
	f := c.founding
	return f != nil && !f.renounced && next.Before(f.until) && int64(c.countFull()) < f.size
}

func (f *founding) equal(other *founding) bool {
	if f == nil || other == nil {
		return f == other
	}
	return f.founder == other.founder && f.size == other.size && f.maxProbation == other.maxProbation &&
		f.renounced == other.renounced && f.until.Equal(other.until)
}

// checkFoundingChange allows a renunciation or an extension (UN-RFC 0054 section 19).
func (c *Council) checkFoundingChange(before *Council, memberChanges int) error {
	if c.founding == nil || before.founding == nil || before.founding.renounced || memberChanges > 0 {
		return errors.New("only a founding period that was not renounced can change, and not together with a member")
	}
	renounced, extended := *before.founding, *before.founding
	renounced.renounced, extended.until = true, c.founding.until
	switch {
	case c.founding.equal(&renounced):
		return nil
	case !c.founding.equal(&extended):
		return errors.New("a founding period is only renounced or extended")
	case before.foundingLasts(c.Date):
		return errors.New("a founding period is extended only when it is over")
	case !extended.until.After(c.Date) || extended.until.After(c.Date.Add(year)):
		return errors.New("an extension ends within a year of the manifest's date")
	}
	return nil
}
