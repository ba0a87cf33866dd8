package reader

import (
	"cmp"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/names"
	"unseenet-box/internal/share"
	"unseenet-box/internal/tags"
)

// Among others a post is cut at these, which bounds a page. Its own screen has the whole.
const maxShown, maxShownLines = 8 << 10, 200

// author is never shown without the fingerprint, since anybody can take any name (UN-RFC 0003 section 2).
type author struct {
	Name, Fingerprint, Initial string
	// Role is what the group or the reader knows the key as.
	Role string
	Hue  int
}

func (s *reader) named(key keys.Public, claimed string) author {
	const hues = 8
	known := s.acquaintance(key)
	a := author{Name: markdown.Line(cmp.Or(known.Name, names.Uncertified(claimed)), maxName), Fingerprint: key.Fingerprint(), Hue: int(key[0] % hues)}
	if first := strings.IndexFunc(a.Name, unicode.IsLetter); first >= 0 {
		a.Initial = strings.ToUpper(string([]rune(a.Name[first:])[0]))
	}
	if a.Name = cmp.Or(a.Name, "No name"); known.Self {
		a.Role = "You"
	} else if known.Name != "" {
		a.Role = "Known to you"
	}
	return a
}

// author marks those who run a group or start a channel's threads (UN-RFC 0030 section 5).
func (s *reader) author(g *manifest.Manifest, p *reading.Post) author {
	a := s.named(p.Author, p.Get("From"))
	switch {
	case a.Role != "":
	case reading.Imports(g, p.Author, p.Get("Origin-Network")):
		a.Role = "Passed on"
	case g.OwnedBy(p.Author):
		a.Role = "Owner"
	case g.Moderates(p.Author):
		a.Role = "Moderator"
	case g.Type == manifest.Channel && g.Writes(p.Author):
		a.Role = "Writer"
	}
	return a
}

func styleOf(p *reading.Post) markdown.Style { return markdown.StyleOf(p.Get("Content-Type"), p.Chat) }

func excerptOf(p *reading.Post) string { return markdown.Excerpt(p.Body, styleOf(p), maxExcerpt) }

// subjectOf is empty for a chat line (UN-RFC 0028 section 3.3).
func subjectOf(p *reading.Post) string {
	if p.Chat {
		return ""
	}
	return markdown.Line(p.Get("Subject"), maxSubject)
}

// titleOf falls back on the start of the text, unless that has a warning.
func (s *reader) titleOf(g *manifest.Manifest, p *reading.Post) string {
	title := subjectOf(p)
	if title == "" && share.Is(p.Message) {
		return "A shared post"
	} else if title == "" && s.warnings(g, p) == "" {
		title = excerptOf(p)
	}
	return cmp.Or(title, "No subject")
}

func tagsOf(p *reading.Post) (words []string) {
	if tags.ValidTags(p.Get("Tags")) {
		words = strings.FieldsFunc(p.Get("Tags"), func(r rune) bool { return r == ',' || keys.IsSpace(r) })
	}
	return words
}

func groupTags(g *manifest.Manifest) (words []string) {
	const maxTags = 8
	for _, item := range g.Fields.Get("tags").Items() {
		if word, _ := item.Str(); tags.Is(word) && len(words) < maxTags {
			words = append(words, word)
		}
	}
	return words
}

// warnings are the post's and its group's, but never for the reader's own (UN-RFC 0052 sections 4 and 5).
func (s *reader) warnings(g *manifest.Manifest, p *reading.Post) string {
	if s.acquaintance(p.Author).Self {
		return ""
	}
	given := append(tagsOf(p), groupTags(g)...)
	return strings.Join(slices.DeleteFunc([]string{"profanity", "sexual", "nudity", "violence", "gore", "spoiler"},
		func(warning string) bool { return !slices.Contains(given, warning) }), ", ")
}

type postView struct {
	Anchor, To string
	Author     author
	// AuthorTo leads to the author's personal groups.
	AuthorTo string
	Date     time.Time
	// Subject is empty where the screen's heading says the same.
	Subject                      string
	Body                         template.HTML
	Chat, Edited, Pinned, Unread bool
	// Follows is set for a chat line that goes on from the one before.
	Follows, Cut bool
	Answers      *answered
	Origin       origin
	Warnings     string
	Tags         []string
	Shares       string
	Files        []fileView
	Reactions    []reactionView
	Actions      []Action
}

type answered struct {
	To     string
	Author author
}

type reactionView struct {
	Emoji string
	Count int
	Own   bool
	// By are fingerprints, of the first few.
	By string
}

// setting is what surrounds a post on its screen.
type setting struct {
	pins []reading.Pin
	// first is the post whose subject is the heading, and nil in a chat.
	first         *reading.Post
	closed, alone bool
	page          []*reading.Post
}

func isPinned(pins []reading.Pin, p *reading.Post) bool {
	return slices.ContainsFunc(pins, func(pin reading.Pin) bool { return pin.ID == p.ID })
}

func (s *reader) postViews(r *http.Request, v *reading.Visit, posts []*reading.Post, in setting) ([]postView, error) {
	in.page = posts
	views := make([]postView, len(posts))
	for i, p := range posts {
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		views[i] = s.postView(r, v, p, in)
	}
	return views, nil
}

func (s *reader) postView(r *http.Request, v *reading.Visit, p *reading.Post, in setting) postView {
	g := v.Group
	view := postView{
		Anchor: "p-" + short(p.ID), To: GroupPath(s.Prefix, g.Group) + "/p/" + short(p.ID), Author: s.author(g, p), Date: p.Date,
		Subject: subjectOf(p), Chat: p.Chat, Edited: p.Edited, Pinned: isPinned(in.pins, p), Unread: s.unread(g.Group, stampOf(p)) > 0,
		Answers: s.answered(g, p, in), Warnings: s.warnings(g, p), Tags: tagsOf(p), Reactions: s.reactions(p), Origin: originOf(g, p),
		AuthorTo: s.Prefix + "/open?address=unseenet:" + p.Author.Fingerprint(),
	}
	if in.first != nil && withoutRe(view.Subject) == withoutRe(subjectOf(in.first)) {
		view.Subject = ""
	}
	body := p.Body
	if !in.alone {
		body, view.Cut = cut(body)
	}
	view.Body, view.Files = markdown.HTML(body, styleOf(p), s.Prefix), s.files(r, v, p, view.To)
	// What is shared is linked and never fetched, for the node would ask others for it (UN-RFC 0060 section 6.2).
	if shared, err := share.Read(p.Message); share.Is(p.Message) && err == nil {
		view.Shares = s.Prefix + "/open?address=" + url.QueryEscape("unseenet:"+shared.Group+"?m="+strings.Trim(shared.Of, "<>"))
		if shared.Plain {
			view.Body = ""
		}
	}
	if s.Person != nil && !in.alone {
		view.Actions = s.Person.PostActions(g, p, in.closed)
	}
	return view
}

func withoutRe(subject string) string {
	for len(subject) > 3 && strings.EqualFold(subject[:3], "re:") {
		subject = strings.TrimSpace(subject[3:])
	}
	return subject
}

func cut(body string) (start string, wasCut bool) {
	end, lines := 0, 0
	for line := range strings.Lines(body[:min(len(body), maxShown)]) {
		if lines++; lines > maxShownLines {
			break
		}
		end += len(line)
	}
	return strings.ToValidUTF8(body[:end], ""), end < len(body)
}

// answered is nil for a reply to a thread's first post, which goes without saying.
func (s *reader) answered(g *manifest.Manifest, p *reading.Post, in setting) *answered {
	if p.Answers == nil || in.first != nil && in.first.ID == p.Answers.ID {
		return nil
	}
	is := func(id article.ID) func(*reading.Post) bool {
		return func(other *reading.Post) bool { return other.ID == id }
	}
	if at := slices.IndexFunc(in.page, is(p.Answers.ID)); at >= 0 {
		return &answered{"#p-" + short(p.Answers.ID), s.author(g, in.page[at])}
	}
	return &answered{PostPath(s.Prefix, g.Group, p.Answers.ID), s.named(p.Answers.Author, "an earlier post")}
}

func (s *reader) reactions(p *reading.Post) (views []reactionView) {
	const maxEmoji, maxNamed = 24, 20
	for _, reaction := range p.Reactions[:min(len(p.Reactions), maxEmoji)] {
		view := reactionView{Emoji: reaction.Emoji, Count: len(reaction.By)}
		var names []string
		for _, key := range reaction.By {
			known := s.acquaintance(key)
			if view.Own = view.Own || known.Self; len(names) < maxNamed {
				names = append(names, strings.TrimSpace(markdown.Line(known.Name, maxName)+" "+key.Fingerprint()))
			}
		}
		view.By = strings.Join(names, ", ")
		views = append(views, view)
	}
	return views
}
