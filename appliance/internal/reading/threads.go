package reading

import (
	"cmp"
	"slices"

	"unseenet-box/internal/article"
)

// The sizes of pages.
const ThreadsPerPage, PostsPerPage = 30, 50

// Place is a page of a stretch of a group. The zero Place is the newest.
type Place struct {
	// UpTo is the number of the stretch's last article, and Page counts from 1.
	UpTo int64
	Page int
}

// Summary is a thread in a list, or a run of chat lines (UN-RFC 0028 section 6.2).
type Summary struct {
	// First is the thread's first post, or with Headless the first that is left. Of a run it is the last line.
	First    *Post
	Headless bool
	// Posts are those within the stretch, in order. With Partial, earlier stretches may have more.
	Posts   []Stamp
	Replies int
	Partial bool
	// Run is the number at which a run of chat lines ends, and 0 for a thread.
	Run int64
}

type bundle struct {
	root    article.ID
	entries []*entry
	isRun   bool
	latest  int64
}

// Threads gives those with the newest articles first, or in a feed the newest entries (UN-RFC 0034 section 4).
// next is nil on the last page.
func (v *Visit) Threads(at Place) (threads []Summary, next *Place, err error) {
	rows, earlier, err := v.rows(0, v.top(at.UpTo), v.stretch)
	if err != nil {
		return nil, nil, err
	}
	l, err := v.layOutWithRoots(rows)
	if err != nil {
		return nil, nil, err
	}
	page := max(at.Page, 1)
	bundles := l.bundles(v.Group.View == "feed")
	if bundles = bundles[min(len(bundles), (page-1)*ThreadsPerPage):]; len(bundles) > ThreadsPerPage {
		bundles, next = bundles[:ThreadsPerPage], &Place{v.top(at.UpTo), page + 1}
	} else if earlier > 0 {
		next = &Place{UpTo: earlier}
	}
	threads, err = v.summaries(bundles, earlier > 0)
	return threads, next, err
}

// layOutWithRoots adds the edits and duplicates of first posts from elsewhere, so that replies to different ones meet.
func (v *Visit) layOutWithRoots(rows []row) (*layout, error) {
	cards, err := v.cardsOf(rows)
	if err != nil {
		return nil, err
	}
	var roots []article.ID
	for _, c := range cards {
		if c.depth > 0 && c.kind < reaction {
			roots = append(roots, c.first)
		}
	}
	edits, err := v.editsOf(roots)
	if err != nil {
		return nil, err
	}
	twins, err := v.twinsOf(roots)
	if err != nil {
		return nil, err
	}
	return v.layOut(slices.Concat(cards, edits, twins))
}

func (l *layout) bundles(feed bool) (bundles []*bundle) {
	byRoot := map[article.ID]*bundle{}
	var run *bundle
	for _, e := range l.shown {
		root := l.rootOf(e)
		b := byRoot[root]
		startsAlone := e.kind == chatLine && !feed && b == nil
		if startsAlone && run != nil {
			b = run
		} else if b == nil {
			b = &bundle{root: root, isRun: startsAlone}
			bundles = append(bundles, b)
		}
		if run = nil; startsAlone {
			run = b
		}
		byRoot[root], b.entries, b.latest = b, append(b.entries, e), max(b.latest, e.number)
	}
	slices.SortFunc(bundles, func(a, b *bundle) int {
		if feed {
			return cmp.Or(b.entries[0].Date.Compare(a.entries[0].Date), cmp.Compare(b.entries[0].place, a.entries[0].place))
		}
		return cmp.Compare(b.latest, a.latest)
	})
	return bundles
}

func (v *Visit) summaries(bundles []*bundle, hasEarlier bool) ([]Summary, error) {
	var absent []article.ID
	for _, b := range bundles {
		if b.own() == nil {
			absent = append(absent, b.root)
		}
	}
	elsewhere, err := v.find(absent...)
	if err != nil {
		return nil, err
	}
	threads, heads := make([]Summary, len(bundles)), make([]*entry, len(bundles))
	for i, b := range bundles {
		t := &threads[i]
		for _, e := range b.entries {
			t.Posts = append(t.Posts, e.Stamp)
		}
		switch t.Replies = len(b.entries); {
		case b.isRun:
			heads[i], t.Run = b.entries[len(b.entries)-1], b.latest
		case b.own() != nil:
			heads[i], t.Replies = b.own(), t.Replies-1
		case elsewhere.visible(b.root) != nil:
			heads[i], t.Partial = elsewhere.visible(b.root), hasEarlier
		default:
			heads[i], t.Headless, t.Replies = b.entries[0], true, t.Replies-1
		}
	}
	posts, err := v.posts(&layout{}, heads)
	for i, head := range heads {
		if at := slices.IndexFunc(posts, func(p *Post) bool { return p.ID == head.ID }); at >= 0 {
			threads[i].First = posts[at]
		}
	}
	return slices.DeleteFunc(threads, func(t Summary) bool { return t.First == nil }), err
}

// own gives the thread's first post, if it is in the bundle.
func (b *bundle) own() *entry {
	if at := slices.IndexFunc(b.entries, func(e *entry) bool { return e.ID == b.root }); at >= 0 {
		return b.entries[at]
	}
	return nil
}
