package reading

import (
	"slices"

	"unseenet-box/internal/article"
)

// Thread is a page of one thread, in the order in which its posts came.
type Thread struct {
	// First is the thread's first post, on any page. It is nil if that is not here.
	First       *Post
	Posts       []*Post
	Page, Pages int
	// Earlier is where a search for earlier replies goes on, or 0.
	Earlier int64
	Closure
}

// Thread gives the thread of a post, named by any of its versions. Page 0 is the one that has the post.
func (v *Visit) Thread(id article.ID, at Place) (*Thread, error) {
	known, root, err := v.climb(id)
	if err != nil {
		return nil, err
	}
	rows, earlier, err := v.rows(0, v.top(at.UpTo), v.reach)
	if err != nil {
		return nil, err
	}
	members := map[article.ID]bool{root: true}
	for _, c := range known {
		members[c.ID] = true
		for _, version := range c.replaces {
			members[version] = true
		}
	}
	var own []row
	for _, r := range rows {
		if members[r.id] || members[r.first] {
			members[r.id], own = true, append(own, r)
		}
		if r.id == root && !slices.ContainsFunc(known, func(c *card) bool { return c.ID == root && len(c.replaces) > 0 }) {
			earlier = 0
		}
	}
	if len(own) > v.stretch {
		earlier = own[len(own)-v.stretch-1].number
	}
	cards, err := v.cardsOf(newest(own, v.stretch))
	if err != nil {
		return nil, err
	}
	l, err := v.layOut(append(cards, known...))
	if err != nil {
		return nil, err
	} else if len(l.shown) == 0 {
		return nil, ErrNoPost
	}
	return v.page(l, l.visible(root), l.visible(id), at.Page, earlier)
}

// climb gives the cards of a post and of what it stands under, and the thread's root.
func (v *Visit) climb(id article.ID) (known []*card, root article.ID, err error) {
	for range maxClimb {
		l, err := v.find(id)
		if err != nil || l.byID[id] == nil {
			return known, id, err
		}
		e := l.byID[id]
		if known = append(known, e.held...); e.depth == 0 {
			return known, e.ID, nil
		}
		id = e.first
	}
	return known, id, nil
}

func (v *Visit) page(l *layout, root, target *entry, page int, earlier int64) (t *Thread, err error) {
	// A stranger's article that only claims to replace the first post is a thread of its own.
	entries := slices.DeleteFunc(slices.Clone(l.shown), func(e *entry) bool { return e == root || e.depth == 0 })
	if root != nil {
		entries = slices.Insert(entries, 0, root)
	}
	if page == 0 {
		page = max(slices.Index(entries, target), 0)/PostsPerPage + 1
	}
	t = &Thread{Pages: max(len(entries)-1, 0)/PostsPerPage + 1, Earlier: earlier}
	t.Page = min(page, t.Pages)
	entries = entries[(t.Page-1)*PostsPerPage:]
	if t.Posts, err = v.posts(l, entries[:min(len(entries), PostsPerPage)]); err != nil {
		return nil, err
	} else if len(t.Posts) == 0 {
		return nil, ErrNoPost
	} else if root == nil {
		return t, nil
	}
	first, err := v.posts(l, []*entry{root})
	if len(first) == 0 {
		return t, err
	}
	t.First = first[0]
	t.Closure, err = v.closure(root, t.First.Article)
	return t, err
}
