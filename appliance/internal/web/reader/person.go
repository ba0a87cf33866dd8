package reader

import (
	"slices"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// Person makes the screens somebody's own. Its methods are called from several
// goroutines and many times for one screen, so they answer from memory.
type Person interface {
	// Groups are those that the person has subscribed to, each once.
	Groups() []string
	Author(keys.Public) Acquaintance
	IsRead(group string, post reading.Stamp) bool
	// Shown tells of the posts whose text a screen has shown.
	Shown(group string, posts []reading.Stamp)
	// Thread is asked about every version of a thread's first post (UN-RFC 0044 section 4.5).
	Thread(first article.ID) (watched, ignored bool)
	// ListActions stand above the list of groups.
	ListActions() []Action
	// GroupActions are such as to write, to subscribe and to mark all as read.
	GroupActions(group *manifest.Manifest) []Action
	// PostActions are such as to reply, unless the thread is closed, and to follow the author.
	PostActions(group *manifest.Manifest, post *reading.Post, closed bool) []Action
}

// Acquaintance is what a person knows of an author.
type Acquaintance struct {
	// Name is one that the author cannot choose freely: the person's own for a contact, or a registered
	// name that was checked (UN-RFC 0029 section 7). It is shown in place of the one that a post claims.
	Name          string
	Ignored, Self bool
}

// Action is a link, or with Post a button that posts an empty form there.
type Action struct {
	Text, To      string
	Post, Primary bool
}

func (s *reader) acquaintance(key keys.Public) Acquaintance {
	if s.Person == nil {
		return Acquaintance{}
	}
	return s.Person.Author(key)
}

func (s *reader) ignores(key keys.Public) bool { return s.acquaintance(key).Ignored }

// interest goes by the first reference where the first post is not here.
func (s *reader) interest(t reading.Summary) (watched, ignored bool) {
	if s.Person == nil || t.Run > 0 {
		return false, false
	}
	names := t.First.References()
	if names = names[:min(len(names), 1)]; len(names) == 0 {
		names = append(keys.Fields(t.First.Get("Supersedes")), t.First.ID.String())
	}
	for _, name := range names {
		if id, ok := article.ParseID(name); ok {
			watches, ignores := s.Person.Thread(id)
			watched, ignored = watched || watches, ignored || ignores
		}
	}
	return watched, ignored
}

func (s *reader) unread(group string, posts ...reading.Stamp) int64 {
	if s.Person == nil {
		return 0
	}
	return int64(len(slices.DeleteFunc(slices.Clone(posts), func(p reading.Stamp) bool { return s.Person.IsRead(group, p) })))
}

func (s *reader) shown(group string, posts []*reading.Post) {
	if s.Person == nil {
		return
	}
	stamps := make([]reading.Stamp, len(posts))
	for i, p := range posts {
		stamps[i] = stampOf(p)
	}
	s.Person.Shown(group, stamps)
}

func stampOf(p *reading.Post) reading.Stamp { return reading.Stamp{ID: p.ID, Date: p.Date} }
