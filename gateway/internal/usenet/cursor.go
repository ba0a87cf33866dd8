package usenet

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"
)

const (
	cursorVersion = 1
	// lateness is how much older than the last that was read an article may be, and still be found after a renumbering.
	// INN takes none that is older (RFC 5537 section 3.3).
	lateness = 10 * 24 * time.Hour
)

// cursor is where a listing has come to.
type cursor struct {
	V int
	// Next is the first number that has not been read, and zero before the first listing.
	Next int64
	// Anchor is the Message-ID of the last article read, and Number its number. They show a renumbering.
	Anchor string `json:",omitzero"`
	Number int64  `json:",omitzero"`
	// At is the earliest date on the last page.
	At time.Time `json:",omitzero"`
	// Articles up to Until are left out if they are dated before Floor.
	Until int64     `json:",omitzero"`
	Floor time.Time `json:",omitzero"`
	// Gaps are numbers before Next whose articles may yet come, lowest first.
	Gaps []gap `json:",omitzero"`
	// Taken counts the articles of this pass.
	Taken int `json:",omitzero"`
	// Cancels is the Next of the server's group of cancels.
	Cancels int64 `json:",omitzero"`
}

// Resume makes a cursor that goes on after an article's number.
func Resume(lastRead int64) []byte {
	lastRead = max(lastRead, 0)
	return cursor{Next: lastRead + 1, Number: lastRead}.bytes()
}

func readCursor(stored []byte) (at cursor, err error) {
	if len(stored) > 0 && (json.Unmarshal(stored, &at) != nil || at.V != cursorVersion) {
		return at, errors.New("the gateway's place in the newsgroup was stored by a newer release; install that again")
	}
	return at, nil
}

func (at cursor) bytes() []byte {
	at.V = cursorVersion
	stored, _ := json.Marshal(at) // its dates have years of four digits
	return stored
}

// place finds where to read on, at first and when the numbers have changed their meaning.
func (s *Source) place(c *conn, at cursor, b bounds, since time.Time) (cursor, error) {
	if b.empty() { // it may be a passing fault of the server's
		if at.Next == 0 {
			at = cursor{Next: b.high + 1, Floor: since.UTC()}
		}
		return at, nil
	}
	if at.Next == 0 && since.IsZero() && s.Last > 0 {
		return c.seekLast(b, min(s.Last, MaxLast))
	}
	if at.Next > 0 {
		if moved, err := c.renumbered(at, b); err != nil || !moved {
			return at, err
		}
	}
	floor := slices.MaxFunc([]time.Time{since, at.Floor, at.At.Add(-lateness)}, time.Time.Compare)
	next, err := c.seekDate(b, floor)
	return cursor{Next: next, Until: b.high, Floor: floor.UTC()}, err
}

// renumbered errs towards yes, which only has some days listed again.
func (c *conn) renumbered(at cursor, b bounds) (bool, error) {
	if at.Number > b.high || at.Next > b.high+1 {
		return true, nil
	} else if !isMessageID(at.Anchor) {
		return at.Next < b.low, nil
	}
	id, err := c.stat(strconv.FormatInt(at.Number, 10))
	if isRefusal(err) { // it is withheld, and may be for good
		return false, nil
	} else if err != nil || id != "" {
		return id != at.Anchor, err
	}
	// It has been cancelled, or has expired, or has another number now.
	if id, err = c.stat(at.Anchor); isRefusal(err) {
		err = nil
	}
	return id != "" || at.Number < b.low, err
}
