package reader

import (
	"net/http"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

// Limits on what is shown, in characters. Nodes relay longer names and subjects than UN-RFC 0002 allows.
const maxName, maxTitle, maxSubject, maxExcerpt = 64, 128, 256, 120

type groupsView struct {
	Here, Search string
	// Mine is set for a person's own groups. All leads from them to the others.
	Mine           bool
	All            string
	Groups         []listedGroup
	Previous, Next string
	Owner          bool
	Actions        []Action
}

type listedGroup struct {
	To, Name, Fingerprint, Title   string
	Kinds                          []string
	Active                         string
	Subscribed, Unread             bool
	Gatewayed, Unendorsed, Stopped bool
}

func (s *reader) groups(w http.ResponseWriter, r *http.Request) {
	query, page := r.URL.Query(), max(placeOf(r).Page, 1)
	view := groupsView{Here: s.Prefix + "/", Search: markdown.Line(query.Get("q"), 2*maxTitle), Owner: web.ViewerOf(r).Owner}
	var subscribed []string
	if s.Person != nil {
		subscribed, view.Actions = slices.Sorted(slices.Values(s.Person.Groups())), s.Person.ListActions()
	}
	var found []reading.Listing
	var more bool
	var err error
	title, back := "Groups", web.Link{}
	if view.Mine = len(subscribed) > 0 && view.Search == "" && query.Get("all") == ""; view.Mine {
		title, view.All = "Your groups", view.Here+"?all=1"
		rest := subscribed[min(len(subscribed), (page-1)*reading.GroupsPerPage):]
		more = len(rest) > reading.GroupsPerPage
		found, err = s.Library.Describe(r.Context(), rest[:min(len(rest), reading.GroupsPerPage)])
	} else {
		if len(subscribed) > 0 {
			back = web.Link{To: view.Here, Text: "Your groups"}
		}
		found, more, err = s.Library.Search(r.Context(), strings.TrimPrefix(view.Search, "!"), page)
	}
	if err != nil {
		s.trouble(w, r, err)
		return
	}
	for _, g := range found {
		row := s.listed(g)
		row.Subscribed = !view.Mine && slices.Contains(subscribed, g.ID)
		row.Unread = view.Mine && g.Latest != nil && s.unread(g.ID, *g.Latest) > 0
		view.Groups = append(view.Groups, row)
	}
	if page > 1 {
		view.Previous = at(view.Here, reading.Place{Page: page - 1}, "q", view.Search, "all", query.Get("all"))
	}
	if more {
		view.Next = at(view.Here, reading.Place{Page: page + 1}, "q", view.Search, "all", query.Get("all"))
	}
	frame := s.frame(title, back)
	frame.Private = false
	s.groupsScreen.Show(w, r, frame, view)
}

func (s *reader) listed(g reading.Listing) listedGroup {
	row := listedGroup{To: GroupPath(s.Prefix, g.ID), Title: markdown.Line(g.Title, maxTitle), Kinds: kinds(g.Type, g.View)}
	row.Name, row.Fingerprint, _ = strings.Cut(g.ID, "@")
	row.Gatewayed, row.Stopped = g.Standing.Endorsed, g.Standing.Service == gatewayed.Stopped
	row.Unendorsed = g.Standing.Service != "" && !g.Standing.Endorsed
	if g.View == "chat" {
		row.To += "#end"
	}
	if g.Latest != nil {
		now := s.Now()
		if row.Active = "just now"; g.Latest.Date.Before(now) {
			row.Active = web.Ago(g.Latest.Date, now)
		}
	}
	return row
}

// kinds names what sets a group apart from an open one with threads.
func kinds(groupType manifest.Type, view string) (words []string) {
	switch groupType {
	case manifest.Closed, manifest.Inbox:
		return []string{"Encrypted"}
	case manifest.Moderated:
		words = append(words, "Moderated")
	case manifest.Channel:
		words = append(words, "Channel")
	}
	if word := map[string]string{"chat": "Chat", "feed": "Feed", manifest.PagesView: "Site", "data": "For programs"}[view]; word != "" {
		words = append(words, word)
	}
	return words
}
