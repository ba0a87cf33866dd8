package reconcile

import (
	"errors"
	"fmt"

	"unseenet-box/node/internal/store"
)

const (
	// maxListed is how many items a message may list: every range full.
	maxListed = maxRanges * fewItems
	// maxList is the longest list in an answer. A range with more items is answered
	// in parts, since the count comes first and must stay true while they are sent.
	maxList = 4096
)

// Request is what a caller sent with XUN-RECONCILE. The zero value is ready.
// The caller's items are checked and dropped: it offers them itself.
type Request struct {
	parser parser
	spans  []span
	listed uint64
}

// Add takes one line of the block. An error's text is one safe line.
func (r *Request) Add(line []byte) error {
	if r.parser.due > 0 {
		_, _, err := r.parser.item(string(line))
		return err
	}
	s, err := r.parser.span(string(line))
	switch {
	case err != nil:
		return err
	case s.kind == same:
		return errors.New("= belongs in an answer; send F or L")
	case len(r.spans) == maxRanges:
		return fmt.Errorf("more than %d ranges; send the rest in another round", maxRanges)
	case r.parser.due > maxListed-r.listed:
		return fmt.Errorf("more than %d items; send the rest in another round", maxListed)
	}
	r.listed += r.parser.due
	r.spans = append(r.spans, s)
	return nil
}

// Close checks that the request is whole. An error's text is one safe line.
func (r *Request) Close() error { return r.parser.close() }

// Answer hands over the lines that follow "295 reconcile", one at a time.
func (r *Request) Answer(set Set, line func(string) error) error {
	for _, s := range r.spans {
		if err := answer(set, s, line); err != nil {
			return err
		}
	}
	return nil
}

func answer(set Set, theirs span, line func(string) error) error {
	if theirs.kind == listed {
		return list(set, theirs.KeyRange, line)
	}
	ours, err := summarize(set, theirs.KeyRange)
	switch {
	case err != nil:
		return err
	case ours == theirs.summary:
		return line(span{KeyRange: theirs.KeyRange, kind: same}.String())
	case ours.count <= fewItems:
		return list(set, theirs.KeyRange, line)
	}
	for _, part := range split(theirs.KeyRange) {
		if ours, err = summarize(set, part); err != nil {
			return err
		}
		if err := line(span{part, summed, ours}.String()); err != nil {
			return err
		}
	}
	return nil
}

func list(set Set, r store.KeyRange, line func(string) error) error {
	for left := &r; left != nil; {
		part, items, rest, err := page(set, *left, maxList)
		if err != nil {
			return err
		}
		if err := line(span{part, listed, summary{count: uint64(len(items))}}.String()); err != nil {
			return err
		}
		for _, item := range items {
			if err := line(itemLine(item)); err != nil {
				return err
			}
		}
		left = rest
	}
	return nil
}
