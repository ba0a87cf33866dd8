package reader

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/manifest"
)

// mirror is what a group's gateway object says, and whether it is to be believed (UN-RFC 0023 sections 3.4 and 8).
type mirror struct {
	Network, Source, Host, Policy, Abuse, Operator string
	Endorsed, Stopped, Untold, Exports             bool
	LastServed                                     time.Time
	// Directory is the address of the list of gateways.
	Directory string
}

// mirrorOf is nil for a group that has no gateway object.
func (s *reader) mirrorOf(v *reading.Visit) (*mirror, error) {
	const maxPolicy = 2048 // UN-RFC 0023 section 3.2
	o, claims := gatewayed.Of(v.Group)
	if !claims {
		return nil, nil
	}
	standing, err := v.Standing()
	m := &mirror{
		Network: markdown.Line(o.Network, maxName), Source: markdown.Line(o.Source, maxSubject), Host: markdown.Line(o.Host, maxTitle),
		Policy: markdown.Line(o.Policy, maxPolicy), Abuse: markdown.Line(o.Abuse, maxTitle), Exports: o.Direction == gatewayed.Both,
		Endorsed: standing.Endorsed, Stopped: standing.Service == gatewayed.Stopped, Untold: standing.Service == gatewayed.Untold,
		LastServed: standing.LastServed, Directory: s.Prefix + "/gateways",
	}
	if o.Operator != (gatewayed.Object{}).Operator {
		m.Operator = o.Operator.Fingerprint()
	}
	return m, err
}

// origin is a gateway's word. Unfounded is a post with the headers by anybody else, of which nothing is shown.
type origin struct {
	reading.Origin
	Unfounded bool
	// Corrects is an edit, which comes as a line of its own (UN-RFC 0037 section 4.4).
	Corrects bool
	// Newsgroups are all that it was posted to, and FollowupTo where its author wants answers (UN-RFC 0024 section 4.2).
	Newsgroups, FollowupTo string
}

func originOf(g *manifest.Manifest, p *reading.Post) origin {
	o := reading.OriginOf(g, p)
	o.Network, o.From, o.Date = markdown.Line(o.Network, maxName), markdown.Line(o.From, maxTitle), markdown.Line(o.Date, maxName)
	if o.Network == "" {
		return origin{Unfounded: p.Has("Origin-Network")}
	}
	list := func(header string) string {
		return markdown.Line(strings.ReplaceAll(p.Get(header), ",", ", "), maxSubject)
	}
	return origin{Origin: o, Corrects: p.Has("Matrix-Edit"), Newsgroups: list("Usenet-Newsgroups"), FollowupTo: list("Usenet-Followup-To")}
}

type gatewaysView struct {
	Absent         bool
	Gateways       []gatewayView
	Cut            int64
	Previous, Next string
}

type gatewayView struct {
	Author                    author
	Operator, Contact, Policy string
	Date                      time.Time
	Networks                  []networkView
	// Announced counts the groups that it says it serves, and the others count among Groups.
	Announced, Admitted, Endorsed, Unchecked int64
	Groups                                   []servedGroup
}

type networkView struct{ Network, Account, Does string }

type servedGroup struct {
	reading.Checked
	To string
}

// gateways follows UN-RFC 0038 section 6.4.
func (s *reader) gateways(w http.ResponseWriter, r *http.Request) {
	here, page := s.Prefix+"/gateways", max(placeOf(r).Page, 1)
	d, err := s.Library.Gateways(r.Context(), page)
	view := gatewaysView{Absent: errors.Is(err, reading.ErrNoDirectory), Cut: int64(d.Cut)}
	if err != nil && !view.Absent {
		s.trouble(w, r, err)
		return
	}
	for _, g := range d.Gateways {
		view.Gateways = append(view.Gateways, s.gatewayView(g))
	}
	if page > 1 {
		view.Previous = at(here, reading.Place{Page: page - 1})
	}
	if d.More {
		view.Next = at(here, reading.Place{Page: page + 1})
	}
	frame := s.frame("Gateways", s.toGroups())
	frame.Private = false
	s.gatewaysScreen.Show(w, r, frame, view)
}

func (s *reader) gatewayView(g reading.Gateway) gatewayView {
	const maxNetworks = 12 // as many as UN-RFC 0023 section 9 names
	view := gatewayView{
		Author: s.named(g.Key, g.Name), Operator: g.Operator.Fingerprint(), Contact: g.Contact, Policy: markdown.Line(g.Policy, gatewayed.MaxPolicy),
		Date: g.Date, Announced: int64(len(g.Groups)), Unchecked: int64(len(g.Groups) - len(g.Checked)),
	}
	for _, n := range g.Networks[:min(len(g.Networks), maxNetworks)] {
		view.Networks = append(view.Networks, networkView{markdown.Line(n.Network, maxName), markdown.Line(n.Account, maxTitle), does(n)})
	}
	for _, c := range g.Checked {
		view.Groups = append(view.Groups, servedGroup{c, GroupPath(s.Prefix, c.Group)})
		if c.Admitted {
			view.Admitted++
		}
		if c.Endorsed {
			view.Endorsed++
		}
	}
	return view
}

func does(n gatewayed.Network) string {
	var words []string
	for _, ability := range []struct {
		has  bool
		text string
	}{{n.Import, "brings messages in"}, {n.Export, "sends posts there"}, {n.Portals, "runs portals"}, {n.Requests, "takes requests by invitation"}} {
		if ability.has {
			words = append(words, ability.text)
		}
	}
	return strings.Join(words, ", ")
}
