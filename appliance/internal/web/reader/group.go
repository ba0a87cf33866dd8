package reader

import (
	"net/http"
	"strings"
	"time"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/manifest"
)

// liveEvery is in seconds.
const liveEvery = 10

// heading is the top of a group's screens.
type heading struct {
	To, Name, Fingerprint, Title string
	Kinds                        []string
	Sealed, HasCharter           bool
	// Portals are the networks on which the group is also published (UN-RFC 0023 section 3.5).
	Portals string
	Mirror  *mirror
	// Other is the view that the screen does not have, if the group takes both kinds.
	Other   Action
	Actions []Action
	Pins    []pinView
}

type pinView struct {
	To, Subject, Note string
	Author            author
}

func (s *reader) heading(v *reading.Visit) (h heading, err error) {
	g := v.Group
	h = heading{To: GroupPath(s.Prefix, g.Group), Title: markdown.Line(g.Title, maxTitle), Kinds: kinds(g.Type, g.View), Sealed: v.Sealed()}
	h.Name, h.Fingerprint, _ = strings.Cut(g.Group, "@")
	charter, _ := charterOf(g)
	h.HasCharter = charter != ""
	var portals []string
	for _, portal := range g.Fields.Get("portals").Items() {
		network, _ := portal.Get("network").Str()
		portals = append(portals, network)
	}
	h.Portals = markdown.Line(strings.Join(portals, ", "), maxTitle)
	if s.Person != nil {
		h.Actions = s.Person.GroupActions(g)
	}
	h.Mirror, err = s.mirrorOf(v)
	return h, err
}

type threadsView struct {
	heading
	Threads       []threadRow
	Newest, Older string
}

type threadRow struct {
	To, Subject, Excerpt  string
	Author                author
	Warnings              string
	Chat, Pinned, Watched bool
	Headless, Partial     bool
	Altered               bool
	// Lines is set for a run of chat lines.
	Replies, Lines, Unread int64
	Latest                 time.Time
}

type chatView struct {
	heading
	Lines                  []postView
	Earlier, Later, Newest string
}

// group shows threads or a chat, as its owner has chosen, unless the address says otherwise (UN-RFC 0028 section 6.2).
func (s *reader) group(w http.ResponseWriter, r *http.Request) {
	place, chosen := placeOf(r), r.URL.Query().Get("view")
	var show func()
	if s.visit(w, r, func(v *reading.Visit) (err error) {
		h, err := s.heading(v)
		if err != nil {
			return err
		}
		frame := s.frame(h.Name, s.toGroups())
		frame.OwnHeading = true
		pins, err := s.pins(v, &h)
		if err != nil {
			return err
		}
		if h.Sealed || chosen == "threads" || chosen != "chat" && v.Group.View != "chat" {
			view, err := s.threads(v, h, pins, place)
			show = func() { s.threadsScreen.Show(w, r, frame, view) }
			return err
		}
		if place.UpTo == 0 {
			frame.Live = liveEvery
		}
		view, lines, err := s.chat(r, v, h, pins, place)
		show = func() {
			s.chatScreen.Show(w, r, frame, view)
			s.shown(v.Group.Group, lines)
		}
		return err
	}) {
		show()
	}
}

// pins puts them in the heading, and gives them.
func (s *reader) pins(v *reading.Visit, h *heading) (pins []reading.Pin, err error) {
	if v.Sealed() {
		return nil, nil
	}
	pins, err = v.Pins()
	for _, pin := range pins {
		h.Pins = append(h.Pins, pinView{
			PostPath(s.Prefix, v.Group.Group, pin.ID), s.titleOf(v.Group, pin.Post), markdown.Line(pin.Note, maxSubject), s.author(v.Group, pin.Post),
		})
	}
	return pins, err
}

func (s *reader) threads(v *reading.Visit, h heading, pins []reading.Pin, place reading.Place) (threadsView, error) {
	view := threadsView{heading: h}
	if h.Sealed {
		return view, nil
	}
	if v.Group.View == "chat" {
		view.Other = Action{Text: "Show as chat", To: h.To + "#end"}
	}
	threads, next, err := v.Threads(place)
	for _, t := range threads {
		if watched, ignored := s.interest(t); !ignored {
			row := s.threadRow(v.Group, t)
			row.Pinned, row.Watched = isPinned(pins, t.First), watched
			view.Threads = append(view.Threads, row)
		}
	}
	if place != (reading.Place{}) {
		view.Newest = at(h.To, reading.Place{}, "view", "threads")
	}
	if next != nil {
		view.Older = at(h.To, *next, "view", "threads")
	}
	return view, err
}

func (s *reader) threadRow(g *manifest.Manifest, t reading.Summary) threadRow {
	row := threadRow{
		To: GroupPath(s.Prefix, g.Group) + "/t/" + short(t.First.ID), Subject: s.titleOf(g, t.First), Author: s.author(g, t.First),
		Warnings: s.warnings(g, t.First), Chat: t.First.Chat, Headless: t.Headless, Partial: t.Partial, Altered: reading.OriginOf(g, t.First).Altered,
		Replies: int64(t.Replies), Unread: s.unread(g.Group, t.Posts...),
	}
	for _, p := range t.Posts {
		if p.Date.After(row.Latest) {
			row.Latest = p.Date
		}
	}
	if subjectOf(t.First) != "" && row.Warnings == "" {
		row.Excerpt = excerptOf(t.First)
	}
	if t.Run > 0 {
		row.Replies, row.Lines = 0, int64(len(t.Posts))
		row.To = at(GroupPath(s.Prefix, g.Group), reading.Place{UpTo: t.Run}, "view", "chat") + "#end"
	}
	return row
}

func (s *reader) chat(r *http.Request, v *reading.Visit, h heading, pins []reading.Pin, place reading.Place) (chatView, []*reading.Post, error) {
	view := chatView{heading: h}
	if v.Group.Posts {
		view.Other = Action{Text: "Show as threads", To: h.To + "?view=threads"}
	}
	chat, err := v.Chat(place.UpTo)
	if err != nil {
		return view, nil, err
	}
	if view.Lines, err = s.postViews(r, v, chat.Lines, setting{pins: pins}); err != nil {
		return view, nil, err
	}
	for i := 1; i < len(view.Lines); i++ {
		line, before := &view.Lines[i], view.Lines[i-1]
		line.Follows = line.Chat && before.Chat && line.Author == before.Author && line.Date.Equal(before.Date) &&
			!line.Origin.Altered && line.Origin == before.Origin && line.Unread == before.Unread && !line.Edited && !before.Edited && !line.Pinned && !before.Pinned
	}
	if chat.Earlier > 0 {
		view.Earlier = at(h.To, reading.Place{UpTo: chat.Earlier}, "view", "chat") + "#end"
	}
	if chat.Later > 0 {
		view.Later, view.Newest = at(h.To, reading.Place{UpTo: chat.Later}, "view", "chat"), h.To+"?view=chat#end"
	}
	return view, chat.Lines, nil
}
