// Package reader has the screens on which groups are read: the household's, and a person's own.
package reader

import (
	"embed"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
	"unseenet-box/internal/onntp"
)

//go:embed *.html style.css
var files embed.FS

// Options say where the screens are, and for whom.
type Options struct {
	// Prefix is like "/read".
	Prefix  string
	Access  web.Access
	Section web.Section
	Tabs    []web.Link
	Library *reading.Library
	Now     func() time.Time
	// Person is nil for the household.
	Person Person
}

type reader struct {
	Options
	downloads *semaphore.Weighted

	groupsScreen   web.Screen[groupsView]
	threadsScreen  web.Screen[threadsView]
	chatScreen     web.Screen[chatView]
	threadScreen   web.Screen[threadView]
	postScreen     web.Screen[wholeView]
	aboutScreen    web.Screen[aboutView]
	awayScreen     web.Screen[awayView]
	personScreen   web.Screen[identityView]
	lookUpScreen   web.Screen[lookUpView]
	troubleScreen  web.Screen[troubleView]
	gatewaysScreen web.Screen[gatewaysView]
}

func screen[T any](name string) web.Screen[T] { return web.NewScreen[T](files, "parts.html", name) }

// Add mounts the screens. Prefix + "/style.css" also styles what package markdown gives.
func Add(routes *web.Routes, o Options) {
	s := &reader{
		o, semaphore.NewWeighted(maxDownloads),
		screen[groupsView]("groups.html"), screen[threadsView]("threads.html"), screen[chatView]("chat.html"),
		screen[threadView]("thread.html"), screen[wholeView]("post.html"), screen[aboutView]("about.html"),
		screen[awayView]("away.html"), screen[identityView]("identity.html"), screen[lookUpView]("lookup.html"),
		screen[troubleView]("trouble.html"), screen[gatewaysView]("gateways.html"),
	}
	for path, handler := range map[string]http.HandlerFunc{
		"/{$}":                         s.groups,
		"/g/{group}":                   s.group,
		"/g/{group}/about":             s.about,
		"/g/{group}/t/{post}":          s.thread,
		"/g/{group}/p/{post}":          s.whole,
		"/g/{group}/p/{post}/{number}": s.file,
		"/gateways":                    s.gateways,
		"/open":                        s.open,
		"/away":                        s.away,
		"/style.css":                   func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "style.css") },
	} {
		routes.Handle("GET "+o.Prefix+path, o.Access, handler)
	}
	routes.Handle("POST "+o.Prefix+"/g/{group}", o.Access, s.lookUp)
}

// frame keeps the title out of the browser's history.
func (s *reader) frame(title string, back web.Link) web.Frame {
	return web.Frame{Title: title, Private: true, Section: s.Section, Tabs: s.Tabs, Back: back, Style: s.Prefix + "/style.css"}
}

func (s *reader) toGroups() web.Link { return web.Link{To: s.Prefix + "/", Text: "Groups"} }

// GroupPath is a group's address under a prefix.
func GroupPath(prefix, group string) string { return prefix + "/g/" + url.PathEscape(group) }

// PostPath is the address of a post within its thread.
func PostPath(prefix, group string, id article.ID) string {
	return GroupPath(prefix, group) + "/t/" + short(id) + "#p-" + short(id)
}

const idSuffix = "@unseenet>"

func short(id article.ID) string { return strings.TrimSuffix(id.String()[1:], idSuffix) }

// postOf gives an ID that no post has if the address has none.
func postOf(r *http.Request) article.ID {
	id, _ := article.ParseID("<" + r.PathValue("post") + idSuffix)
	return id
}

// placeOf reads a number that is none, or out of range, as absent.
func placeOf(r *http.Request) reading.Place {
	const maxPage = 1 << 20
	upTo, _ := strconv.ParseInt(r.URL.Query().Get("upto"), 10, 64)
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	return reading.Place{UpTo: max(upTo, 0), Page: min(max(page, 0), maxPage)}
}

// at adds a place and further pairs of name and value to a path, but for empty ones.
func at(path string, place reading.Place, pairs ...string) string {
	query := url.Values{}
	if place.UpTo > 0 {
		query.Set("upto", strconv.FormatInt(place.UpTo, 10))
	}
	if place.Page > 0 {
		query.Set("page", strconv.Itoa(place.Page))
	}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// visit runs use on the address's group, and tells whether that worked. If not, it has answered.
// The caller answers afterwards, so that a slow browser holds no connection to the node.
func (s *reader) visit(w http.ResponseWriter, r *http.Request, use func(*reading.Visit) error) bool {
	err := s.Library.Visit(r.Context(), r.PathValue("group"), s.ignores, use)
	if err != nil {
		s.trouble(w, r, err)
	}
	return err == nil
}

type troubleView struct {
	Text string
	// Next is the step to offer.
	Next web.Link
}

// trouble logs nothing: the cause is the node's to log, and the address says what was read.
func (s *reader) trouble(w http.ResponseWriter, r *http.Request, err error) {
	var title string
	status, view := http.StatusNotFound, troubleView{Next: web.Link{To: s.Prefix + "/", Text: "See all groups"}}
	switch {
	case errors.Is(err, reading.ErrWouldAsk):
		s.offerLookUp(w, r)
		return
	case errors.Is(err, reading.ErrNotForReading):
		title, view.Text = "There is nothing to read here", "The address is mistyped, or names something that is no group to read, such as a person's inbox."
	case errors.Is(err, onntp.ErrRemoved):
		title, view.Text = "This group was removed", "Its owner has removed it from the whole network."
	case errors.Is(err, onntp.ErrNoGroup):
		title, view.Text = "This group is not on the box", "It may not have arrived yet, or the box does not carry it."
	case errors.Is(err, reading.ErrNoPost), errors.Is(err, onntp.ErrNoBlob):
		title, view.Text = "This post is not here", "It was withdrawn, has expired, is by somebody who is banned or ignored, or has not arrived yet."
		if errors.Is(err, onntp.ErrNoBlob) {
			title, view.Text = "This file is not here", "The box does not keep it, it has not arrived yet, or it is not the picture that it claims to be."
		}
		view.Next = web.Link{To: GroupPath(s.Prefix, r.PathValue("group")), Text: "Go to the group"}
	case errors.Is(err, reading.ErrBusy):
		status, title, view.Text = http.StatusServiceUnavailable, "The box is busy", "Many are reading at once. Try again in a moment."
		view.Next = web.Link{To: r.URL.RequestURI(), Text: "Try again"}
	default:
		status, title = http.StatusServiceUnavailable, "Reading is paused"
		view.Text = "The part of the box that holds the posts does not answer just now. It usually comes back by itself within a minute."
		view.Next = web.Link{To: r.URL.RequestURI(), Text: "Try again"}
		if web.ViewerOf(r).Owner {
			view.Text += " If it does not, Home says why."
		}
	}
	frame := s.frame(title, web.Link{})
	if frame.Status = status; status == http.StatusServiceUnavailable && r.Method == http.MethodGet {
		frame.Live = liveEvery
	}
	s.troubleScreen.Show(w, r, frame, view)
}
