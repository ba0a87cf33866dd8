package reconcile

import (
	"bytes"
	"errors"
	"fmt"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// What one round asks for, so that its answer is within every node's limits and small in memory.
const (
	roundRanges = maxRanges / fanOut
	roundItems  = roundRanges * fewItems
	// wholeList is the most items that are asked for at once where we have none.
	wholeList = 1024
	// MaxAnswerLines leaves room for a peer that grew between two rounds.
	MaxAnswerLines = maxRanges + 4*roundItems
)

// Where a walk gives up on a peer. Five million items take a depth of five, and
// at most 2.3 million ranges.
const (
	maxDepth       = 10
	maxWalkRanges  = 1 << 23
	maxWalkedItems = 1 << 25
)

var errEndless = errors.New("the peer's ranges have no end")

// Ask sends one request, and hands each line of its answer to use.
type Ask func(request []byte, use func(line string) error) error

// Differences are the manifests that one side has and the other has not. Where
// the sides hold different manifests of one group, each is in its list.
type Differences struct{ Theirs, Ours []article.ID }

// Walk is the caller's side of an exchange. It finishes low keys before it opens
// high ones, so its memory does not grow with the sets. The set may change between rounds.
type Walk struct {
	set           Set
	open          []part // ascending
	ranges, items int
}

// part is a range that is not settled.
type part struct {
	store.KeyRange
	// theirs is the peer's count, or 0 if that is not known.
	theirs uint64
	depth  int
}

// NewWalk begins with some ranges, which ascend and do not overlap (UN-RFC 0040 section 8).
func NewWalk(set Set, ranges []store.KeyRange) *Walk {
	w := &Walk{set: set}
	for _, r := range ranges {
		w.open = append(w.open, part{KeyRange: r})
	}
	return w
}

// Done tells whether every range is settled.
func (w *Walk) Done() bool { return len(w.open) == 0 }

// Round asks once. After an error the walk is where it was.
func (w *Walk) Round(ask Ask) (Differences, error) {
	request, asked, err := w.request()
	if err != nil {
		return Differences{}, err
	}
	r := round{set: w.set, asked: w.open[:asked], theirs: map[[32]byte]article.ID{}}
	if err := ask(request, r.add); err != nil {
		return Differences{}, err
	}
	if err := r.parser.close(); err != nil {
		return Differences{}, err
	}
	w.ranges, w.items = w.ranges+max(r.parser.ranges, asked), w.items+len(r.found.Theirs)
	if w.ranges > maxWalkRanges || w.items > maxWalkedItems {
		return Differences{}, errEndless
	}
	w.open = append(r.open, w.open[asked:]...)
	return r.found, nil
}

// request describes the first open parts. It never lists our items: the answer
// to an F line is a list once the range is small, and we offer what that lacks.
func (w *Walk) request() (request []byte, asked int, err error) {
	var lines bytes.Buffer
	var expected uint64
	for ; asked < min(len(w.open), roundRanges) && expected < roundItems; asked++ {
		p := w.open[asked]
		ours, err := summarize(w.set, p.KeyRange)
		if err != nil {
			return nil, 0, err
		}
		line, cost := span{p.KeyRange, summed, ours}, uint64(fewItems)
		if ours.count == 0 && 0 < p.theirs && p.theirs <= wholeList {
			line.kind, cost = listed, p.theirs
		}
		expected += cost
		lines.WriteString(line.String() + "\r\n")
	}
	return lines.Bytes(), asked, nil
}

// round reads one answer.
type round struct {
	set    Set
	parser parser
	// asked begins with the part that the last range line answered.
	asked  []part
	theirs map[[32]byte]article.ID
	order  [][32]byte
	open   []part
	found  Differences
}

func (r *round) add(line string) error {
	if r.parser.due > 0 {
		return r.addItem(line)
	}
	s, err := r.parser.span(line)
	if err != nil {
		return err
	}
	for len(r.asked) > 0 && !endsAfter(r.asked[0].KeyRange, s.Lower) {
		r.asked = r.asked[1:]
	}
	switch {
	case len(r.asked) == 0 || !within(s.KeyRange, r.asked[0].KeyRange):
		return errors.New("the peer answered for a range that was not asked about")
	case r.parser.ranges > maxRanges:
		return fmt.Errorf("the peer answered with more than %d ranges", maxRanges)
	case s.kind == summed:
		return r.addSummary(s)
	case s.kind == listed && s.count == 0:
		return r.compare()
	}
	return nil
}

func within(inner, outer store.KeyRange) bool {
	return !less(inner.Lower, outer.Lower) && (outer.ToEnd || !endsAfter(inner, outer.Upper))
}

func (r *round) addSummary(s span) error {
	ours, err := summarize(r.set, s.KeyRange)
	if err != nil || ours == s.summary {
		return err
	}
	if r.asked[0].depth == maxDepth {
		return errEndless
	}
	r.open = append(r.open, part{s.KeyRange, s.count, r.asked[0].depth + 1})
	return nil
}

func (r *round) addItem(line string) error {
	key, text, err := r.parser.item(line)
	if err != nil {
		return err
	}
	if id, ok := article.ParseID(text); ok {
		r.theirs[key] = id
		r.order = append(r.order, key)
	}
	if r.parser.due > 0 {
		return nil
	}
	return r.compare()
}

// compare settles the range that was just listed. If we have more there than a
// round should hand over, the rest of it is asked about again.
func (r *round) compare() error {
	defer func() { clear(r.theirs); r.order = r.order[:0] }()
	first, ours, rest, err := page(r.set, r.parser.last.KeyRange, max(0, roundItems-len(r.found.Ours)))
	if err != nil {
		return err
	}
	if rest != nil {
		r.open = append(r.open, part{KeyRange: *rest, depth: r.asked[0].depth})
	}
	for _, item := range ours {
		if r.theirs[item.Key] == item.Manifest {
			delete(r.theirs, item.Key)
		} else {
			r.found.Ours = append(r.found.Ours, item.Manifest)
		}
	}
	for _, key := range r.order {
		if id, ok := r.theirs[key]; ok && holds(first, key) {
			r.found.Theirs = append(r.found.Theirs, id)
		}
	}
	return nil
}
