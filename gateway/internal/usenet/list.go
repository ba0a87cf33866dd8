package usenet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/onntp"
)

const (
	pageSize = 100
	// maxArticle is what is fetched at most. It leaves room for an encoding and for the same text in HTML.
	maxArticle = 512 << 10
	// unsettled numbers at a group's end are asked for again while they are missing: a server may count an article before it lists it.
	unsettled = 100
)

// List goes by the server's numbers, so that no date can hide an article. Cancels follow once the group is read.
func (s *Source) List(ctx context.Context, stored []byte, since time.Time) (page network.Page, err error) {
	from, err := readCursor(stored)
	if err != nil {
		return page, err
	}
	var at cursor
	// Each round of the groups' passes has one connection.
	outdated := func(c *conn) bool { return slices.Contains(c.read, s.newsgroup) }
	if err := s.server.withNewIf(ctx, outdated, s.selected(func(c *conn, b bounds) (err error) {
		page = network.Page{}
		if at, err = s.place(c, from, b, since); err == nil {
			err = s.fill(c, &at, b, &page)
		}
		if !page.More {
			at.Taken, c.read = 0, append(c.read, s.newsgroup)
		}
		return err
	})); err != nil {
		return network.Page{}, err
	}
	page.Cursor = at.bytes()
	return page, nil
}

func (s *Source) fill(c *conn, at *cursor, b bounds, page *network.Page) error {
	reached, err := s.read(c, at, b, page)
	if err == nil && reached >= b.high {
		err = s.readGaps(c, at, page)
	}
	switch {
	case errors.Is(err, onntp.ErrEndless) && len(page.Messages) > 0:
		page.More = true
	case err != nil:
		return err
	case reached < b.high:
		// The engine tells history from news by the end of the first listing.
		page.More = reached < at.Until || at.Taken > 0 && at.Taken < s.server.options.MaxPerRun
	default:
		return s.readCancels(c, at, page)
	}
	return nil
}

// read adds the next articles to the page, and gives the number up to which it has looked.
func (s *Source) read(c *conn, at *cursor, b bounds, page *network.Page) (int64, error) {
	most := min(pageSize, s.server.options.MaxPerRun)
	if left := s.server.options.MaxPerRun - at.Taken; left > 0 {
		most = min(most, left)
	}
	unread := bounds{max(at.Next, b.low), b.high}
	entries, reached, err := c.first(most, unread)
	if err != nil {
		return 0, err
	}
	wanted := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		return e.id == "" || e.number <= at.Until && e.date.Before(at.Floor)
	})
	var witness int64
	if reached == b.high { // else a later article will tell
		witness = at.Number
	}
	done, lacking, err := s.take(c, wanted, witness, page)
	if err != nil && (done == 0 || !errors.Is(err, onntp.ErrEndless) && !errors.As(err, new(answer))) {
		return 0, err
	}
	if done < len(wanted) {
		reached = wanted[done].number - 1
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.number > reached })
	}
	if !b.empty() {
		at.Next = max(at.Next, min(reached, b.high-unsettled)+1)
	}
	if len(entries) == 0 {
		at.Taken = 0
	} else {
		last := entries[len(entries)-1]
		at.Next, at.Number, at.Anchor, at.Taken = max(at.Next, last.number+1), last.number, last.id, at.Taken+len(entries)
		if date := earliest(entries); !date.IsZero() && date.Before(s.server.options.Now()) {
			at.At = date
		}
	}
	at.noteGaps(unread, entries, lacking, s.server.options.Now())
	if errors.Is(err, onntp.ErrEndless) {
		return reached, err
	}
	return reached, nil
}

// take fetches and converts. It says how many of the entries it is done with, and which numbers the server did not give.
// The witness, unless it is zero, is the number of an article that was read before.
func (s *Source) take(c *conn, entries []entry, witness int64, page *network.Page) (done int, lacking []int64, err error) {
	var names []string
	for _, e := range entries {
		if e.size <= maxArticle {
			names = append(names, strconv.FormatInt(e.number, 10))
		}
	}
	fault := func(e entry, why string) network.Message {
		return network.Message{Place: network.Place{ID: e.id, Author: e.from}, Time: cmp.Or(e.date, s.server.options.Now()), Fault: why}
	}
	tooLarge := fmt.Sprintf("it is larger than %d KiB", maxArticle>>10)

	// A refusal may be of the article or of the account. Only an article that is given after it tells which.
	var pending []network.Message
	var refusal error
	next := 0
	settle := func() { page.Messages, pending, refusal, done = append(page.Messages, pending...), nil, nil, next }
	passLarge := func() {
		for ; next < len(entries) && entries[next].size > maxArticle; next++ {
			pending = append(pending, fault(entries[next], tooLarge))
		}
		if refusal == nil {
			settle()
		}
	}
	passLarge()
	err = c.fetch("ARTICLE", names, func(f fetched) {
		e := entries[next]
		if !f.given() {
			lacking = append(lacking, e.number)
		}
		switch {
		case f.missing():
		case f.withheld():
			pending, refusal = append(pending, fault(e, "the news server withholds it: "+f.Error())), f.answer
		case f.tooLarge:
			pending, refusal = append(pending, fault(e, tooLarge)), nil
		default:
			messages, err := s.convert(f.raw)
			if err != nil {
				messages = []network.Message{fault(e, err.Error())}
			}
			pending, refusal = append(pending, messages...), nil
		}
		next++
		passLarge()
	})
	if err == nil && refusal != nil && witness > 0 {
		err = c.fetch("ARTICLE", []string{strconv.FormatInt(witness, 10)}, func(f fetched) {
			if f.given() {
				settle()
			}
		})
	}
	return done, lacking, cmp.Or(err, refusal)
}
