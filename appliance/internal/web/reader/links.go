package reader

import (
	"html/template"
	"net/http"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/article"
)

type awayView struct {
	markdown.Outside
	// To has one of the schemes that package markdown allows, of which the template knows only two.
	To template.URL
}

// away is the only screen with a link that leaves the box, and it says so first (UN-RFC 0031 section 3.4).
func (s *reader) away(w http.ResponseWriter, r *http.Request) {
	link, ok := markdown.ParseOutside(r.URL.Query().Get("to"))
	if !ok {
		s.trouble(w, r, reading.ErrNotForReading)
		return
	}
	s.awayScreen.Show(w, r, s.frame("This link leaves Unseenet", web.Link{}), awayView{link, template.URL(link.URL)})
}

// open leads to what an address names, and passes over its hint at a node (UN-RFC 0031 section 3.4.1).
func (s *reader) open(w http.ResponseWriter, r *http.Request) {
	switch address, ok := markdown.ParseAddress(r.URL.Query().Get("address")); {
	case !ok:
		s.trouble(w, r, reading.ErrNotForReading)
	case address.Group == "":
		s.identity(w, r, address.Fingerprint)
	case address.Post == article.ID{}:
		http.Redirect(w, r, GroupPath(s.Prefix, address.Group), http.StatusSeeOther)
	default:
		http.Redirect(w, r, PostPath(s.Prefix, address.Group, address.Post), http.StatusSeeOther)
	}
}

type lookUpView struct{ Group, To, Post string }

func (s *reader) offerLookUp(w http.ResponseWriter, r *http.Request) {
	view := lookUpView{Group: r.PathValue("group"), To: GroupPath(s.Prefix, r.PathValue("group")), Post: r.PathValue("post")}
	s.lookUpScreen.Show(w, r, s.frame("Ask the network for this?", s.toGroups()), view)
}

// lookUp is the one way by which reading makes the node ask another. It is a POST, so that no other site can cause it.
func (s *reader) lookUp(w http.ResponseWriter, r *http.Request) {
	group := r.PathValue("group")
	if err := s.Library.LookUp(r.Context(), group); err != nil {
		s.trouble(w, r, err)
		return
	}
	to := GroupPath(s.Prefix, group)
	if id, ok := article.ParseID("<" + r.PostFormValue("post") + idSuffix); ok {
		to = PostPath(s.Prefix, group, id)
	}
	web.Done(w, r, to, "")
}
