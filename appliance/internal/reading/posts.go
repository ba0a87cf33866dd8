package reading

import (
	"cmp"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/emoji"
	"unseenet-box/internal/keys"
)

// Post is the current version of a post or a chat line. All its text is a stranger's.
type Post struct {
	*article.Article
	Chat, Edited bool
	// Answers is the post that this one replies to, if that is at hand.
	Answers   *Answered
	Reactions []Reaction
}

// Answered is a post that another replies to.
type Answered struct {
	ID     article.ID
	Author keys.Public
}

// Reaction is an emoji and the keys that gave it, a gateway's once for each outside author.
type Reaction struct {
	Emoji string
	By    []keys.Public
}

// Post gives one post, by any of its versions, without its reactions.
func (v *Visit) Post(id article.ID) (*Post, error) {
	l, err := v.find(id)
	if err != nil {
		return nil, err
	}
	var posts []*Post
	if e := l.visible(id); e != nil {
		posts, err = v.posts(l, []*entry{e})
	}
	if len(posts) == 0 {
		return nil, cmp.Or(err, ErrNoPost)
	}
	return posts[0], err
}

// posts fetches the text of some entries, and leaves out what has gone meanwhile.
func (v *Visit) posts(l *layout, entries []*entry) (posts []*Post, err error) {
	which := make([]string, len(entries))
	for i, e := range entries {
		which[i] = e.ID.String()
	}
	err = v.fetch(which, func(i int, a *article.Article) {
		e := entries[i]
		p := &Post{Article: a, Chat: e.kind == chatLine, Edited: e.edited, Reactions: v.reactionsTo(l, e)}
		if parent := l.visible(e.last); parent != nil {
			p.Answers = &Answered{parent.ID, parent.author}
		}
		posts = append(posts, p)
	})
	return posts, err
}

// reactionsTo counts one for each key, and none of the author's own (UN-RFC 0048 sections 5, 7.1 and 9).
func (v *Visit) reactionsTo(l *layout, target *entry) (reactions []Reaction) {
	type reactor struct {
		key    keys.Public
		origin [8]byte
	}
	given := slices.DeleteFunc(slices.Clone(l.reactions), func(r *entry) bool { return r.emoji == "" || l.byID[r.last] != target })
	slices.SortFunc(given, func(a, b *entry) int {
		return cmp.Or(b.Date.Compare(a.Date), strings.Compare(b.ID.String(), a.ID.String()))
	})
	counted := map[reactor]bool{}
	for _, r := range given {
		who := reactor{key: r.author}
		imported := v.Group.Gatewayed && v.Group.Moderates(r.author)
		if imported {
			who.origin = r.origin
		}
		if counted[who] || r.author == target.author && !imported {
			continue
		}
		counted[who] = true
		at := slices.IndexFunc(reactions, func(known Reaction) bool { return emoji.Bare(known.Emoji) == emoji.Bare(r.emoji) })
		if at < 0 {
			at, reactions = len(reactions), append(reactions, Reaction{Emoji: r.emoji})
		}
		reactions[at].By = append(reactions[at].By, r.author)
	}
	slices.SortFunc(reactions, func(a, b Reaction) int {
		return cmp.Or(cmp.Compare(len(b.By), len(a.By)), strings.Compare(a.Emoji, b.Emoji))
	})
	return reactions
}
