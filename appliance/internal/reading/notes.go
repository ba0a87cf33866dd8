package reading

import (
	"cmp"
	"fmt"
	"slices"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// What is noted of one group. The newest stay.
const maxMarkers, maxEdits = 256, 4096

// notes say where a group's markers, edits and duplicates are, which bear on posts however far away.
type notes struct {
	// The numbers from low to high have been searched.
	low, high    int64
	pins, closes []*card
	edits        []edit
	// cancelled are the targets of cancels, valid or not.
	cancelled []article.ID
	// twins are the imports that share an Origin-ID with another. Neither slice is changed in place.
	imports []imported
	twins   []*card
}

type edit struct {
	number int64
	of     article.ID
}

// noted brings the notes up to date, once in a visit.
func (v *Visit) noted() (*notes, error) {
	if v.notes != nil {
		return v.notes, nil
	}
	n, known := v.l.noted.Get(v.Group.Group)
	var spans [][2]int64
	if !known || n.high > v.held.High || v.held.High-n.high > int64(v.reach) {
		n = notes{low: v.held.High + 1, high: v.held.High}
		if v.held.High-v.held.Low >= v.noteStep {
			oldest, err := v.oldestPost()
			if err != nil {
				return nil, err
			}
			spans = append(spans, [2]int64{oldest, oldest + v.keptSpan})
		}
	}
	low := min(n.low, max(v.held.Low, n.low-v.noteStep))
	spans = append(spans, [2]int64{low, n.low - 1}, [2]int64{n.high + 1, v.held.High})
	// Other visits share the slices.
	n = notes{low, v.held.High, slices.Clone(n.pins), slices.Clone(n.closes), slices.Clone(n.edits), slices.Clone(n.cancelled), n.imports, n.twins}
	for _, span := range spans {
		if err := v.note(&n, span[0], span[1]); err != nil {
			return nil, err
		}
	}
	v.l.noted.Add(v.Group.Group, n)
	v.notes = &n
	return v.notes, nil
}

// oldestPost gives the number of the group's second article, which may lie far above its first, the manifest.
func (v *Visit) oldestPost() (number int64, err error) {
	if _, err := v.c.Group(v.Group.Group); err != nil {
		return 0, err
	}
	answer, err := v.c.Ask("NEXT", 223)
	if answer.Code == 420 || answer.Code == 421 {
		return v.held.Low, nil
	} else if err != nil {
		return 0, err
	}
	_, err = fmt.Sscan(answer.Text, &number)
	return number, err
}

func (v *Visit) note(n *notes, from, to int64) error {
	var pins, closes []int64
	if err := v.c.Headers("Control", from, to, func(number int64, control string) {
		words := keys.Fields(control)
		if len(words) != 2 {
			return
		} else if target, ok := article.ParseID(words[1]); ok && words[0] == "cancel" {
			n.cancelled = newest(append(n.cancelled, target), maxEdits)
		}
		switch markerKind(words[0]) {
		case pin, unpin:
			pins = append(pins, number)
		case closing, opening:
			closes = append(closes, number)
		}
	}); err != nil {
		return err
	}
	var err error
	if n.pins, err = v.withMarkers(n.pins, pins); err != nil {
		return err
	}
	if n.closes, err = v.withMarkers(n.closes, closes); err != nil {
		return err
	}
	if err := v.noteImports(n, from, to); err != nil {
		return err
	}
	var edits []edit
	err = v.c.Headers("Supersedes", from, to, func(number int64, versions string) {
		for _, word := range keys.Fields(versions) {
			if id, ok := article.ParseID(word); ok {
				edits = append(newest(edits, maxEdits), edit{number, id})
			}
		}
	})
	n.edits = append(n.edits, edits...)
	slices.SortFunc(n.edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.number, b.number), slices.Compare(a.of[:], b.of[:])) })
	n.edits = newest(slices.Compact(n.edits), maxEdits)
	return err
}

func (v *Visit) withMarkers(markers []*card, numbers []int64) ([]*card, error) {
	found, err := v.cardsAt(newest(numbers, maxMarkers))
	markers = append(markers, found...)
	slices.SortFunc(markers, func(a, b *card) int { return cmp.Compare(a.number, b.number) })
	return newest(slices.CompactFunc(markers, func(a, b *card) bool { return a.ID == b.ID }), maxMarkers), err
}

// editsOf gives the articles held that say that they replace any of ids.
func (v *Visit) editsOf(ids []article.ID) ([]*card, error) {
	n, err := v.noted()
	if err != nil {
		return nil, err
	}
	wanted := setOf(ids)
	var numbers []int64
	for _, e := range n.edits {
		if wanted[e.of] {
			numbers = append(numbers, e.number)
		}
	}
	return v.cardsAt(newest(slices.Compact(numbers), v.stretch))
}

func newest[T any](all []T, limit int) []T { return all[max(0, len(all)-limit):] }

func setOf(ids []article.ID) map[article.ID]bool {
	set := make(map[article.ID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
