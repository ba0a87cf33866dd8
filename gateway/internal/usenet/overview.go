package usenet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unseenet-box/gateway/internal/network"
)

// A search crosses a hole in at most maxRequests of at most maxSpan numbers.
const maxSpan, maxRequests = 10_000, 200

// entry is a line of a group's overview (RFC 3977 section 8.3). Its date and size are zero where they cannot be read.
type entry struct {
	number, size int64
	id, from     string
	date         time.Time
}

func parseEntry(n int64, line string) entry {
	fields := append(strings.SplitN(line, "\t", 7), "", "", "", "", "")
	e := entry{number: n, from: network.OneLine(undeclared(fields[1]), maxHeader), date: parseDate(fields[2])}
	if id := strings.TrimSpace(fields[3]); isMessageID(id) {
		e.id = strings.Clone(id)
	}
	if size, ok := number(fields[5]); ok {
		e.size = size
	}
	return e
}

func (c *conn) overview(in bounds) (entries []entry, err error) {
	err = c.numbered("OVER", in, func(n int64, line string) { entries = append(entries, parseEntry(n, line)) })
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.number, b.number) })
	return entries, err
}

// first gives the first entries in a range, and the number up to which it has looked.
func (c *conn) first(most int, in bounds) (entries []entry, reached int64, err error) {
	reached = in.low - 1
	for span, n := int64(most), 0; reached < in.high && n < maxRequests; span, n = min(2*span, maxSpan), n+1 {
		window := bounds{reached + 1, min(reached+span, in.high)}
		found, err := c.overview(window)
		if err != nil {
			return nil, 0, err
		}
		if entries, reached = append(entries, found...), window.high; len(entries) >= most {
			return entries[:most], entries[most-1].number, nil
		}
	}
	return entries, reached, nil
}

// seekDate halves its way to a number before which articles are older than floor.
// Single dates are often wrong, so each step goes by the most of a sample.
func (c *conn) seekDate(b bounds, floor time.Time) (int64, error) {
	const sample, nearEnough = 25, 200
	low, high := b.low, b.high
	for !floor.IsZero() && high-low > nearEnough {
		middle := low + (high-low)/2
		entries, _, err := c.first(sample, bounds{middle, b.high})
		if err != nil {
			return 0, err
		}
		if all := len(entries); 2*len(slices.DeleteFunc(entries, func(e entry) bool { return e.date.Before(floor) })) < all {
			low = middle
		} else {
			high = middle
		}
	}
	return low, nil
}

// seekLast counts articles, not numbers, back from the end.
func (c *conn) seekLast(b bounds, wanted int) (cursor, error) {
	at := cursor{Next: b.high + 1, Until: b.high}
	var dates []time.Time
	for span, n := int64(wanted), 0; wanted > 0 && at.Next > b.low && n < maxRequests; span, n = min(2*span, maxSpan), n+1 {
		window := bounds{max(at.Next-span, b.low), at.Next - 1}
		entries, err := c.overview(window)
		if err != nil {
			return at, err
		}
		if at.Next = window.low; len(entries) >= wanted {
			entries = entries[len(entries)-wanted:]
			at.Next = entries[0].number
		}
		if wanted -= len(entries); len(entries) > 0 {
			dates = append(dates, earliest(entries))
		}
	}
	if len(dates) > 0 {
		at.Floor = slices.MinFunc(dates, time.Time.Compare)
	}
	return at, nil
}

func earliest(entries []entry) time.Time {
	return slices.MinFunc(entries, func(a, b entry) int { return a.date.Compare(b.date) }).date
}
