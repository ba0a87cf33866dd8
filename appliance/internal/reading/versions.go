package reading

import (
	"bytes"
	"cmp"
	"slices"

	"unseenet-box/internal/article"
)

// entry is a post, a chat line or a reaction, as its current version has it.
type entry struct {
	*card
	held []*card
	// versions are all its Message-IDs.
	versions []article.ID
	edited   bool
	// place is its number, or that of the first version where that can be told (UN-RFC 0042 section 4.2).
	place int64
}

// layout is some articles with their edits applied.
type layout struct {
	// shown are the posts and chat lines of authors who are not hidden, in their places.
	shown     []*entry
	reactions []*entry
	// byID finds an entry, hidden or not, by any of its versions (UN-RFC 0042 section 5.1).
	byID map[article.ID]*entry
	// contested are the versions that more than one author claims to replace.
	contested map[article.ID]bool
}

// layOut takes cards of articles that are held, in any order and with repeats.
func (v *Visit) layOut(cards []*card) (*layout, error) {
	cards, err := v.withTwins(cards)
	if err != nil {
		return nil, err
	}
	cards = slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return c.kind >= otherControl })
	earlier, err := v.earlierVersions(cards)
	if err != nil {
		return nil, err
	}
	l := &layout{byID: map[article.ID]*entry{}, contested: map[article.ID]bool{}}
	var entries []*entry
	for _, c := range v.byClaim(cards, earlier) {
		if e := l.add(c, earlier); len(e.held) == 1 {
			entries = append(entries, e)
		}
	}
	for _, e := range entries {
		e.card = cmp.Or(current(e.held), e.card)
	}
	for _, e := range v.dropDuplicates(l, entries) {
		switch e.edited = len(e.replaces) > 0; {
		case v.hides(e.author):
		case e.kind == reaction:
			l.reactions = append(l.reactions, e)
		default:
			l.shown = append(l.shown, e)
		}
	}
	l.order()
	return l, nil
}

// byClaim gives each card once, with failed edits as ordinary posts, the better claim to a version first.
// Nobody can check an edit of what is gone, and nodes take a stranger's. But that comes after
// the author's own, which removed the version.
func (v *Visit) byClaim(cards []*card, earlier map[article.ID]*card) []*card {
	slices.SortFunc(cards, func(a, b *card) int { return cmp.Or(bytes.Compare(a.ID[:], b.ID[:]), cmp.Compare(b.number, a.number)) })
	cards = slices.CompactFunc(cards, func(a, b *card) bool { return a.ID == b.ID })
	for i, c := range cards {
		if !mayReplace(c, earlier) {
			plain := *c
			cards[i], plain.replaces = &plain, nil
		}
	}
	rank := func(c *card) int {
		if len(c.replaces) == 0 {
			return 0
		} else if v.Group.Moderates(c.author) {
			return 1
		}
		return 2
	}
	slices.SortFunc(cards, func(a, b *card) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.number, b.number)) })
	return cards
}

// earlierVersions gives what edits name, as far as it is remembered or still held.
func (v *Visit) earlierVersions(cards []*card) (map[article.ID]*card, error) {
	earlier := map[article.ID]*card{}
	var unknown []article.ID
	for _, c := range cards {
		for _, id := range c.replaces {
			if _, asked := earlier[id]; !asked {
				if earlier[id], _ = v.l.cards.Get(id); earlier[id] == nil {
					unknown = append(unknown, id)
				}
			}
		}
	}
	found, err := v.cardsNamed(unknown)
	for _, c := range found {
		earlier[c.ID] = c
	}
	return earlier, err
}

// mayReplace follows UN-RFC 0042 section 4.1.
func mayReplace(edit *card, earlier map[article.ID]*card) bool {
	return !slices.ContainsFunc(edit.replaces, func(id article.ID) bool {
		old := earlier[id]
		return old != nil && (old.author != edit.author || old.kind != edit.kind || old.group != edit.group)
	})
}

func (l *layout) add(c *card, earlier map[article.ID]*card) *entry {
	versions := append(slices.Clone(c.replaces), c.ID)
	e := &entry{card: c, place: c.number}
	for _, id := range versions {
		if other := l.byID[id]; other != nil && other.author == c.author && other.kind == c.kind {
			e = other
		}
	}
	e.held = append(e.held, c)
	for _, id := range versions {
		if l.byID[id] == nil || id == c.ID {
			l.byID[id], e.versions = e, append(e.versions, id)
		} else if l.byID[id] != e {
			l.contested[id] = true
		}
		if old := earlier[id]; old != nil && old.number > 0 {
			e.place = min(e.place, old.number)
		}
	}
	return e
}

// order also moves an edit ahead of the replies to it, since the node has deleted the version that they follow.
func (l *layout) order() {
	byPlace := func(a, b *entry) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.depth, b.depth)) }
	slices.SortFunc(l.shown, func(a, b *entry) int { return cmp.Compare(b.depth, a.depth) })
	for _, e := range l.shown {
		if parent := l.byID[e.last]; parent != nil && parent.edited && e.place > 0 {
			parent.place = min(parent.place, e.place)
		}
	}
	slices.SortFunc(l.shown, func(a, b *entry) int { return cmp.Or(byPlace(a, b), cmp.Compare(a.number, b.number)) })
}

// rootOf names the thread that an entry is in: by its first post, also if that is not here.
func (l *layout) rootOf(e *entry) article.ID {
	for range maxClimb {
		if e.depth == 0 {
			break
		} else if l.byID[e.first] == nil {
			return e.first
		}
		e = l.byID[e.first]
	}
	return e.ID
}

// maxClimb is how often a first reference is followed that is itself a reply, as in shortened References.
const maxClimb = 16

// find lays out some posts wherever they are in the group, each by any of its versions.
func (v *Visit) find(ids ...article.ID) (*layout, error) {
	cards, err := v.cardsNamed(ids)
	if err != nil {
		return nil, err
	}
	ids = slices.Clone(ids)
	for _, c := range cards {
		ids = append(ids, c.replaces...)
	}
	edits, err := v.editsOf(ids)
	if err != nil {
		return nil, err
	}
	return v.layOut(append(cards, edits...))
}

// visible gives nil for what is missing, hidden or a reaction.
func (l *layout) visible(id article.ID) *entry {
	if e := l.byID[id]; slices.Contains(l.shown, e) {
		return e
	}
	return nil
}
