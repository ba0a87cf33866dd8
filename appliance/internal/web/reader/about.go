package reader

import (
	"html/template"
	"net/http"
	"net/url"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

type aboutView struct {
	heading
	Description, Charter template.HTML
	Readers, Writers     string
	Address              string
	// Owners are one key, or a council's.
	Owners, Moderators, Tags []string
	Days                     int64
	Bans                     []ban
	Drop                     string
}

type ban struct{ Fingerprint, Reason string }

// charterOf also reads the earlier names (UN-RFC 0014 section 2).
func charterOf(g *manifest.Manifest) (text string, style markdown.Style) {
	field := "charter"
	if !g.Fields.Get(field).Exists() {
		field = "rules"
	}
	text, _ = g.Fields.Get(field).Str()
	contentType, _ := g.Fields.Get(field + "_type").Str()
	return text, markdown.StyleOf(contentType, false)
}

func (s *reader) about(w http.ResponseWriter, r *http.Request) {
	var view aboutView
	var g *manifest.Manifest
	if !s.visit(w, r, func(v *reading.Visit) error {
		g = v.Group
		h, err := s.heading(v)
		description, _ := g.Fields.Get("description").Str()
		charter, style := charterOf(g)
		view = aboutView{
			heading: h, Description: markdown.HTML(description, markdown.PlainChat, s.Prefix), Charter: markdown.HTML(charter, style, s.Prefix),
			Address: "unseenet:" + g.Group, Tags: groupTags(g), Days: int64(g.Retention / manifest.Day), Moderators: fingerprints(g.Moderators...),
		}
		return err
	}) {
		return
	}
	view.Readers, view.Writers = audience(g)
	if g.Council == nil {
		view.Owners = fingerprints(g.Owner)
	} else {
		for _, member := range g.Council.Members {
			view.Owners = append(view.Owners, member.Key.Fingerprint())
		}
	}
	for _, entry := range g.Fields.Get("banned").Items() { // UN-RFC 0004 section 5.1
		text, _ := entry.Get("key").Str()
		reason, _ := entry.Get("reason").Str()
		if key, err := keys.ParsePublic(text); err == nil {
			view.Bans = append(view.Bans, ban{key.Fingerprint(), markdown.Line(reason, maxSubject)})
		}
	}
	if web.ViewerOf(r).Owner {
		view.Drop = "/settings/drop?group=" + url.QueryEscape(g.Group)
	}
	s.aboutScreen.Show(w, r, s.frame("About this group", s.toGroup(g)), view)
}

func fingerprints(all ...keys.Public) (texts []string) {
	for _, key := range all {
		texts = append(texts, key.Fingerprint())
	}
	return texts
}

// audience uses the words of UN-RFC 0028 section 2.1.
func audience(g *manifest.Manifest) (readers, writers string) {
	if readers = "Anyone. Posts are signed, but public."; g.Local {
		readers = "Those who use this box. The group never leaves it."
	}
	switch o, _ := gatewayed.Of(g); {
	case g.Type == manifest.Moderated && o.Direction == gatewayed.Import:
		return readers, "Only its moderators. It takes no posts from others."
	case g.Type == manifest.Open:
		return readers, "Anyone."
	case g.Type == manifest.Moderated:
		return readers, "Anyone, once a moderator approves."
	case g.Type == manifest.Channel && g.Comments:
		return readers, "Its owner and those whom the owner names. Anyone may reply."
	case g.Type == manifest.Channel:
		return readers, "Its owner and those whom the owner names."
	case g.Type == manifest.Closed:
		return "Only the members. Posts are encrypted from end to end.", "Only the members."
	}
	return "Only those whose inbox it is. Posts are encrypted from end to end.", "Anyone."
}
