package person

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/article"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// articles gives those of some Message-IDs that the node holds, checked. A node that is away holds none.
func (p *part) articles(ctx context.Context, ids ...string) map[string]*article.Article {
	found := map[string]*article.Article{}
	c, err := p.Client(ctx)
	if err != nil {
		return found
	}
	defer c.Close()
	for _, id := range ids {
		if _, ok := article.ParseID(id); ok {
			raw, _ := c.Article(id)
			if a, err := article.Read(raw); err == nil && a.ID.String() == id {
				a.Raw, a.Body, found[id] = nil, "", a // only the headers are wanted
			}
		}
	}
	return found
}

type threadRow struct {
	ID, Subject, To string
	Group           group
	Ignored         bool
}

func (p *part) threads(w http.ResponseWriter, r *http.Request) {
	marked := p.Vault().Entries(state.Threads)
	ids := slices.Sorted(maps.Keys(marked))
	firsts := p.articles(r.Context(), ids...)
	var watched, ignored []threadRow
	for _, id := range ids {
		row := threadRow{ID: id, Ignored: marked[id].Get("is").Is(person.Ignored)}
		if a := firsts[id]; a != nil {
			row.Subject, row.Group, row.To = cmp.Or(markdown.Line(a.Get("Subject"), maxTitle), "No subject"), groupOf(a.Group), reader.PostPath(readPath, a.Group, a.ID)
		}
		if row.Ignored {
			ignored = append(ignored, row)
		} else {
			watched = append(watched, row)
		}
	}
	show(w, r, "threads.html", p.frame("Threads"), struct{ Watched, Ignored []threadRow }{watched, ignored})
}

func (p *part) markThread(w http.ResponseWriter, r *http.Request) {
	first, ok := article.ParseID(r.FormValue("thread"))
	is, to := r.FormValue("is"), youPath+"/threads"
	if !ok {
		refuse(w, r, errors.New("the form names no thread; go back, and load the page again"))
		return
	}
	if group := r.FormValue("group"); group != "" && is == person.Ignored {
		to = reader.GroupPath(readPath, group)
	} else if group != "" {
		to = reader.PostPath(readPath, group, first)
	}
	err := p.change(r.Context(), func(v *vault.Vault, now time.Time) error { return person.MarkThread(v, first, is, now) })
	message := map[string]string{person.Watched: "You watch this thread.", person.Ignored: "That thread is ignored. You can undo this under “You”."}[is]
	done(w, r, err, to, cmp.Or(message, "The thread is neither watched nor ignored."))
}

type entry struct {
	Subject, Excerpt, To string
	Author               who
	Group                group
	Date                 time.Time
	Replies              int64
	Unread               bool
}

// timeline lists the newest entries of the groups that are in it, newest first (UN-RFC 0034 section 7).
func (p *part) timeline(w http.ResponseWriter, r *http.Request) {
	const maxEntries = 60
	all, err := p.subscriptions(r.Context())
	k := p.knows()
	choices := k.vault.Entries(state.Timeline)
	var entries []entry
	for _, g := range all {
		if !person.InTimeline(g, choices[g.ID]) {
			continue
		}
		err = cmp.Or(err, p.library.Visit(r.Context(), g.ID, k.ignores, func(v *reading.Visit) error {
			threads, _, err := v.Threads(reading.Place{})
			for _, t := range threads {
				if _, ignored := p.Thread(firstVersion(t.First)); !ignored && !t.Headless && t.Run == 0 {
					entries = append(entries, p.entryOf(t, v.Group.Fields.Get("tags").Len() > 0))
				}
			}
			return err
		}))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return b.Date.Compare(a.Date) })
	frame := p.frame("Timeline")
	frame.Back, frame.Problem = web.Link{To: readPath + "/", Text: "Groups"}, problem(err)
	show(w, r, "timeline.html", frame, entries[:min(len(entries), maxEntries)])
}

// entryOf gives no excerpt where a tag may be a warning. The thread's own screen knows which are.
func (p *part) entryOf(t reading.Summary, groupIsTagged bool) entry {
	post := t.First
	e := entry{To: reader.PostPath(readPath, post.Group, post.ID), Author: p.named(post.Author, post.Get("From")), Group: groupOf(post.Group), Date: post.Date, Replies: int64(t.Replies)}
	if !post.Chat {
		e.Subject = markdown.Line(post.Get("Subject"), maxTitle)
	}
	if !groupIsTagged && !post.Has("Tags") {
		e.Excerpt = excerptOf(post)
	}
	e.Unread = slices.ContainsFunc(t.Posts, func(s reading.Stamp) bool { return !p.IsRead(post.Group, s) })
	return e
}
