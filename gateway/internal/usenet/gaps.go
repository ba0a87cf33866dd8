package usenet

import (
	"errors"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/onntp"
)

// gapLife is how long an article may lag behind those after it. A provider is many machines, which get
// articles in different orders, and whose overview can be ahead of their spool.
const gapLife = time.Hour

// gap is a number that a listing has passed without its article.
type gap struct {
	Number int64
	Seen   time.Time
}

// noteGaps follows a page that began with unread. Only the group's end is unsettled, and what a first listing left out stays out.
func (at *cursor) noteGaps(unread bounds, entries []entry, lacking []int64, now time.Time) {
	for n := max(unread.low, unread.high-unsettled+1); n < min(at.Next, unread.high+1); n++ {
		listed := slices.ContainsFunc(entries, func(e entry) bool { return e.number == n })
		if slices.Contains(lacking, n) || !listed && n > at.Until {
			at.Gaps = append(at.Gaps, gap{n, now.UTC()})
		}
	}
	at.Gaps = at.Gaps[max(0, len(at.Gaps)-unsettled):]
}

// readGaps adds those that have come. Each is asked for once more, however long the gateway was off.
func (s *Source) readGaps(c *conn, at *cursor, page *network.Page) error {
	if len(at.Gaps) == 0 {
		return nil
	}
	in := bounds{at.Gaps[0].Number, min(at.Gaps[len(at.Gaps)-1].Number, at.Gaps[0].Number+maxSpan)}
	entries, err := c.overview(in)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return e.id == "" || !slices.ContainsFunc(at.Gaps, func(g gap) bool { return g.Number == e.number })
	})
	done, lacking, err := s.take(c, entries, 0, page)
	if isRefusal(err) {
		err = nil
	} else if err != nil && !errors.Is(err, onntp.ErrEndless) {
		return err
	}
	at.Gaps = slices.DeleteFunc(slices.Clone(at.Gaps), func(g gap) bool {
		came := slices.ContainsFunc(entries[:done], func(e entry) bool { return e.number == g.Number }) && !slices.Contains(lacking, g.Number)
		return came || g.Number <= in.high && s.server.options.Now().Sub(g.Seen).Abs() > gapLife
	})
	return err
}
