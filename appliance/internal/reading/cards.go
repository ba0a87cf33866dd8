package reading

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
	"unseenet-box/internal/keys"
)

// Stamp is what read marks know a post by (UN-RFC 0044 section 4.3).
type Stamp struct {
	ID   article.ID
	Date time.Time
}

type kind uint8

const (
	post kind = iota
	chatLine
	reaction
	// The rest are control articles.
	otherControl
	pin
	unpin
	closing
	opening
)

// card is what the layout needs of a checked article. It never changes.
type card struct {
	Stamp
	group unique.Handle[string]
	// number is 0 if the article was fetched by its Message-ID.
	number int64
	author keys.Public
	kind   kind
	// first and last are the ends of References. A marker's last is its target.
	first, last article.ID
	depth       int
	replaces    []article.ID
	emoji       string
	// origin stands for the outside author of a gateway's reaction.
	origin [8]byte
	claim  claim
}

func (v *Visit) cardOf(a *article.Article, number int64) *card {
	const maxVersions = 32 // UN-RFC 0042 section 2
	c := &card{Stamp: Stamp{a.ID, a.Date}, group: unique.Make(a.Group), number: number, author: a.Author, claim: claimOf(a)}
	c.first, c.last, c.depth = ends(a.Get("References"))
	for _, word := range keys.Fields(a.Get("Supersedes")) {
		if id, ok := article.ParseID(word); ok && len(c.replaces) < maxVersions {
			c.replaces = append(c.replaces, id)
		}
	}
	switch control, declared := a.Control(), strings.ToLower(a.Get("Message-Kind")); {
	case len(control) > 0:
		c.kind = markerKind(control[0])
		c.last, _ = article.ParseID(control[len(control)-1])
	case declared == "chat":
		c.kind = chatLine
	case declared == "reaction":
		c.kind = reaction
		if given := a.Get("Reaction"); emoji.Valid(given) {
			c.emoji = strings.Clone(given)
		}
		sum := sha256.Sum256([]byte(a.Get("Origin-Network") + "\n" + a.Get("Origin-From")))
		c.origin = [8]byte(sum[:])
	}
	if known, ok := v.l.cards.Peek(c.ID); ok && number == 0 {
		return known
	}
	v.l.cards.Add(c.ID, c)
	return c
}

func markerKind(control string) kind {
	switch control {
	case "pin":
		return pin
	case "unpin":
		return unpin
	case "comments-close":
		return closing
	case "comments-open":
		return opening
	}
	return otherControl
}

// cardsOf fetches only what it has not seen before. The rows say what is still held.
func (v *Visit) cardsOf(rows []row) (cards []*card, err error) {
	var unseen []int64
	for _, r := range rows {
		if c, ok := v.l.cards.Get(r.id); ok && c.number == r.number {
			cards = append(cards, c)
		} else {
			unseen = append(unseen, r.number)
		}
	}
	fetched, err := v.cardsAt(unseen)
	return append(cards, fetched...), err
}

func (v *Visit) cardsAt(numbers []int64) (cards []*card, err error) {
	which := make([]string, len(numbers))
	for i, number := range numbers {
		which[i] = strconv.FormatInt(number, 10)
	}
	err = v.fetch(which, func(i int, a *article.Article) { cards = append(cards, v.cardOf(a, numbers[i])) })
	return cards, err
}

func (v *Visit) cardsNamed(ids []article.ID) (cards []*card, err error) {
	err = v.fetch(texts(ids), func(_ int, a *article.Article) { cards = append(cards, v.cardOf(a, 0)) })
	return cards, err
}

// current picks among versions or markers (UN-RFC 0042 section 5.2). It gives nil for none.
func current(cards []*card) (winner *card) {
	named := map[article.ID]bool{}
	for _, c := range cards {
		for _, id := range c.replaces {
			named[id] = true
		}
	}
	if cards = slices.DeleteFunc(slices.Clone(cards), func(c *card) bool { return named[c.ID] }); len(cards) == 0 {
		return nil
	}
	return slices.MinFunc(cards, latestFirst)
}

func latestFirst(a, b *card) int {
	return cmp.Or(b.Date.Compare(a.Date), strings.Compare(a.ID.String(), b.ID.String()))
}
