package reader

import (
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/manifest"
)

type threadView struct {
	Subject  string
	Headless bool
	Mirror   *mirror
	Posts    []postView
	reading.Closure
	Page, Pages             int
	Previous, Next, Earlier string
}

func (s *reader) toGroup(g *manifest.Manifest) web.Link {
	return web.Link{To: GroupPath(s.Prefix, g.Group), Text: g.Name}
}

func (s *reader) thread(w http.ResponseWriter, r *http.Request) {
	place := placeOf(r)
	var view threadView
	var group *manifest.Manifest
	var t *reading.Thread
	if !s.visit(w, r, func(v *reading.Visit) (err error) {
		if t, err = v.Thread(postOf(r), place); err != nil {
			return err
		}
		pins, err := v.Pins()
		if err != nil {
			return err
		}
		group = v.Group
		first := t.First
		if first == nil {
			first = t.Posts[0]
		}
		view = threadView{Subject: s.titleOf(group, first), Headless: t.First == nil, Closure: t.Closure, Page: t.Page, Pages: t.Pages}
		if view.Mirror, err = s.mirrorOf(v); err != nil {
			return err
		}
		view.Posts, err = s.postViews(r, v, t.Posts, setting{pins: pins, first: first, closed: t.Closed})
		return err
	}) {
		return
	}
	view.Note = markdown.Line(view.Note, maxSubject)
	here := GroupPath(s.Prefix, group.Group) + "/t/" + short(postOf(r))
	if t.Page > 1 {
		view.Previous = at(here, reading.Place{UpTo: place.UpTo, Page: t.Page - 1})
	} else if t.Earlier > 0 {
		view.Earlier = at(here, reading.Place{UpTo: t.Earlier, Page: 1})
	}
	if t.Page < t.Pages {
		view.Next = at(here, reading.Place{UpTo: place.UpTo, Page: t.Page + 1})
	}
	frame := s.frame(view.Subject, s.toGroup(group))
	frame.OwnHeading = true
	s.threadScreen.Show(w, r, frame, view)
	s.shown(group.Group, t.Posts)
}

type wholeView struct {
	Subject string
	Post    postView
	Mirror  *mirror
	// Key is the author's, and Address the post's (UN-RFC 0031 section 3.4.1).
	Key, Address, Identity string
}

// whole shows one post uncut, with who signed it.
func (s *reader) whole(w http.ResponseWriter, r *http.Request) {
	var view wholeView
	var p *reading.Post
	if !s.visit(w, r, func(v *reading.Visit) (err error) {
		if p, err = v.Post(postOf(r)); err != nil {
			return err
		}
		view = wholeView{
			Subject: s.titleOf(v.Group, p), Post: s.postView(r, v, p, setting{first: p, alone: true}), Key: p.Author.String(),
			Address:  "unseenet:" + p.Group + "?m=" + strings.Trim(p.ID.String(), "<>"),
			Identity: s.Prefix + "/open?address=unseenet:" + p.Author.Fingerprint(),
		}
		view.Mirror, err = s.mirrorOf(v)
		return err
	}) {
		return
	}
	frame := s.frame(view.Subject, web.Link{To: PostPath(s.Prefix, p.Group, p.ID), Text: "Thread"})
	frame.OwnHeading = true
	s.postScreen.Show(w, r, frame, view)
	s.shown(p.Group, []*reading.Post{p})
}
