package reading

import (
	"context"
	"errors"
	"slices"
	"strings"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keybound"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// limits are what one request reads, in articles.
type limits struct {
	// stretch is how many it lays out.
	stretch int
	// reach is how many overviews it searches for a thread's replies.
	reach int
	// noteStep is how many it searches for markers and edits. Later requests go on from there.
	noteStep int64
	// keptSpan is how many of the oldest are searched first, since what is pinned outlives the rest.
	keptSpan int64
	// announcements is how many of the gateway directory's newest it reads.
	announcements int
}

// Visit is one request's view of one group.
type Visit struct {
	Group *manifest.Manifest
	// KeepsFiles is false if the node carries no attachments.
	KeepsFiles bool

	limits
	l       *Library
	c       *onntp.Client
	held    onntp.Group
	ignores func(keys.Public) bool
	notes   *notes
}

// Visit holds a connection while use runs. ignores names authors to leave out, and may be nil.
// Besides this package's errors it gives onntp.ErrNoGroup and onntp.ErrRemoved.
func (l *Library) Visit(ctx context.Context, group string, ignores func(keys.Public) bool, use func(*Visit) error) error {
	return l.connected(ctx, func(c *onntp.Client) (err error) {
		if err := l.mayName(c, group); err != nil {
			return err
		}
		v := &Visit{limits: l.limits, l: l, c: c, ignores: ignores}
		_, v.KeepsFiles = c.Capability("UNSEENET-BLOB")
		if v.held, err = c.Group(group); err != nil {
			return err
		}
		served, err := c.Manifests([]string{group})
		if err != nil {
			return err
		}
		// An imported store may hold a key-bound one without a lifetime, which counts as absent (UN-RFC 0029 section 3).
		if v.Group, err = keybound.Verified(served[group], group); err != nil {
			return onntp.ErrNoGroup
		}
		return use(v)
	})
}

// Sealed tells whether the group's articles are encrypted, so that there is nothing to show.
func (v *Visit) Sealed() bool {
	return !slices.Contains([]manifest.Type{manifest.Open, manifest.Moderated, manifest.Channel}, v.Group.Type)
}

// hides follows UN-RFC 0004 section 5.1.
func (v *Visit) hides(author keys.Public) bool {
	return v.Sealed() || slices.Contains(v.Group.Banned, author) || v.ignores != nil && v.ignores(author)
}

// top is the number at which a page ends: upTo, or the group's last for 0.
func (v *Visit) top(upTo int64) int64 {
	if upTo <= 0 {
		return v.held.High
	}
	return min(upTo, v.held.High)
}

// row is what the overview says of an article.
type row struct {
	number          int64
	id, first, last article.ID
}

// rows gives the newest want articles numbered from low to high, oldest first, and the number
// at which earlier ones go on, or 0.
func (v *Visit) rows(low, high int64, want int) (rows []row, earlier int64, err error) {
	const maxSteps = 1000 // over gaps, such as the one after a manifest that has outlived many posts
	low = max(low, v.held.Low, 1)
	for step := 0; high >= low && len(rows) < want && step < maxSteps; step++ {
		from, had := max(low, high-int64(min(want, v.stretch))+1), len(rows)
		if err := v.c.Overviews(from, high, func(number int64, line string) {
			if fields := strings.SplitN(line, "\t", 6); len(fields) == 6 {
				r := row{number: number}
				r.id, _ = article.ParseID(fields[3])
				r.first, r.last, _ = ends(fields[4])
				rows = append(rows, r)
			}
		}); err != nil {
			return nil, 0, err
		}
		slices.Reverse(rows[had:])
		high = from - 1
	}
	if len(rows) > want {
		rows, high = rows[:want], rows[want].number
	}
	slices.Reverse(rows)
	if high < low {
		high = 0
	}
	return rows, high, nil
}

// ends gives the first and the last of the References that an article can have, and their number.
func ends(references string) (first, last article.ID, depth int) {
	for word := range strings.FieldsFuncSeq(references, keys.IsSpace) {
		if id, ok := article.ParseID(word); ok {
			if last, depth = id, depth+1; depth == 1 {
				first = id
			}
		}
	}
	return first, last, depth
}

// fetch asks for articles by number or Message-ID. use gets those that are held, are the group's, and check out.
func (v *Visit) fetch(which []string, use func(i int, a *article.Article)) error {
	const batch = 64 // so few commands that sending them never waits for the answers
	for at := 0; at < len(which); at += batch {
		asked := which[at:min(at+batch, len(which))]
		for _, name := range asked {
			if err := v.c.Send("ARTICLE " + name); err != nil {
				return err
			}
		}
		if err := v.c.Flush(); err != nil {
			return err
		}
		for i, name := range asked {
			raw, err := v.c.ReadArticle()
			if errors.Is(err, onntp.ErrNoArticle) {
				continue
			} else if err != nil {
				return err
			}
			if a, err := article.Read(raw); err == nil && a.Group == v.Group.Group && (name[0] != '<' || name == a.ID.String()) {
				use(at+i, a)
			}
		}
	}
	return nil
}

func texts(ids []article.ID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.String()
	}
	return names
}
