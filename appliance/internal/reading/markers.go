package reading

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Pin is a pinned post, with the pin's words for readers.
type Pin struct {
	*Post
	Note string
}

// Pins gives those in force, newest first (UN-RFC 0033 section 4.2).
func (v *Visit) Pins() ([]Pin, error) {
	markers, pinned, err := v.pinned()
	if err != nil {
		return nil, err
	}
	posts, err := v.posts(&layout{}, pinned)
	if err != nil {
		return nil, err
	}
	var pins []Pin
	for _, p := range posts {
		note, err := v.noteOf(markers[p.ID])
		if err != nil {
			return nil, err
		}
		pins = append(pins, Pin{p, note})
	}
	return pins, nil
}

// pinned gives the pins in force by their post's current version, and the posts that are shown.
func (v *Visit) pinned() (inForce map[article.ID]*card, shown []*entry, err error) {
	n, err := v.noted()
	if err != nil {
		return nil, nil, err
	}
	byTarget := map[article.ID][]*card{}
	for _, c := range n.pins {
		if v.Group.Moderates(c.author) {
			byTarget[c.last] = append(byTarget[c.last], c)
		}
	}
	var pins []*card
	var targets []article.ID
	for target, markers := range byTarget {
		if c := current(markers); c != nil && c.kind == pin {
			pins, targets = append(pins, c), append(targets, target)
		}
	}
	found, err := v.find(targets...)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(pins, latestFirst)
	inForce = map[article.ID]*card{}
	for _, c := range pins {
		e := found.byID[c.last]
		if e == nil || inForce[e.ID] != nil || len(inForce) == v.Group.MaxPins {
			continue
		}
		// A stranger must not inherit a pin by claiming to edit its post.
		if e.ID != c.last && !v.Group.Moderates(e.author) && (found.contested[c.last] || slices.Contains(n.cancelled, c.last)) {
			continue
		}
		if inForce[e.ID] = c; found.visible(e.ID) != nil {
			shown = append(shown, e)
		}
	}
	return inForce, shown, nil
}

func (v *Visit) noteOf(marker *card) (note string, err error) {
	err = v.fetch([]string{marker.ID.String()}, func(_ int, a *article.Article) { note = a.Body })
	return note, err
}

// Closure says whether a thread takes replies (UN-RFC 0030 section 3).
type Closure struct {
	Closed bool
	// Note is what whoever closed it says.
	Note string
	// Deadline is zero if there is none.
	Deadline time.Time
}

func (v *Visit) closure(root *entry, text *article.Article) (c Closure, err error) {
	if !v.Group.ClosesThreads() {
		return c, nil
	}
	if period := v.Group.CommentPeriod; period != 0 {
		c.Deadline = root.Date.Add(period)
	}
	if days, ok := keys.Digits(text.Get("Comment-Days")); ok {
		if own := root.Date.Add(manifest.Period(days)); c.Deadline.IsZero() || own.Before(c.Deadline) {
			c.Deadline = own
		}
	}
	c.Closed = !c.Deadline.IsZero() && !v.l.o.Now().Before(c.Deadline)
	n, err := v.noted()
	if err != nil {
		return c, err
	}
	// The author cannot open what a moderator has closed, nor a moderator what the author has.
	for _, counts := range []func(keys.Public) bool{v.Group.Moderates, func(key keys.Public) bool { return key == root.author }} {
		marker := current(slices.DeleteFunc(slices.Clone(n.closes), func(m *card) bool {
			return !counts(m.author) || !slices.Contains(root.versions, m.last)
		}))
		if marker != nil && marker.kind == closing {
			c.Closed = true
			c.Note, err = v.noteOf(marker)
			break
		}
	}
	return c, err
}
