package gatewayscreens

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/home"
	"unseenet-box/gateway"
)

// groupView is a group as it was asked for, and as it fares.
type groupView struct {
	gatewaying.Group
	GroupID, Link string
	// Live is nil unless the gateway reports on it.
	Live        *gateway.GroupStatus
	State, Tone string
	// Own is set if the group key can change it.
	Own bool
}

func linkTo(g gatewaying.Group) string {
	return address + "/group?" + url.Values{"source": {g.Source()}}.Encode()
}

func (g groupView) is(s gateway.GroupStatus) bool {
	return s.Group == g.GroupID && (g.Portal == "" && s.Portal == "" || s.Source == g.Source())
}

// Obstacle is what keeps a portal closed, besides that it is not listed.
func (g groupView) Obstacle() string {
	if g.Live.Closed == "" && g.Live.Failing {
		return g.Live.LastError
	} else if strings.Contains(g.Live.Closed, g.Live.Portal) {
		return ""
	}
	return g.Live.Closed
}

func groupsOf(v gatewaying.View) (all []groupView) {
	for _, g := range v.Groups {
		view := groupView{Group: g, GroupID: v.GroupID(g), Link: linkTo(g)}
		if v.Status != nil {
			if at := slices.IndexFunc(v.Status.Groups, view.is); at >= 0 {
				view.Live = &v.Status.Groups[at]
				view.Own = v.Owner != "" && string(view.Live.Owner) == v.Owner
			}
		}
		view.State, view.Tone = view.judge(v)
		all = append(all, view)
	}
	return all
}

func (g groupView) judge(v gatewaying.View) (state, tone string) {
	switch live := g.Live; {
	case v.Paused:
		return "Off", ""
	case g.IsOwn() && v.Unpublished() && (live == nil || !live.Admitted):
		return "Not published", "warn"
	case live == nil || live.Place == "not looked up yet":
		return "Waiting", ""
	case live.Place == "closed":
		return "Not opened", ""
	case live.Place == "waiting for admission":
		return "Asked to join", ""
	case !live.Admitted:
		return cmp.Or(map[string]string{"declined": "Refused", "removed": "Removed", "not on the node": "Not found"}[live.Place], "Not admitted"), "warn"
	case live.Failing:
		return "Held up", "bad"
	}
	return "Working", "good"
}

// Backlog counts all that waits to cross.
func (g groupView) Backlog() int64 { return int64(g.Live.Imports + g.Live.Exports + g.Live.Cancels) }

// Wait is how long the gateway of a rank leaves to those before it (UN-RFC 0038 section 2).
func (g groupView) Wait(rank int) string {
	seconds := int64(rank) * int64(g.Live.Stagger/time.Second)
	if seconds%60 == 0 {
		return web.Count(seconds/60, "minute")
	}
	return web.Count(seconds, "second")
}

func waiting(v gatewaying.View) (open []gateway.Petition) {
	if v.Status == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Status.Petitions), func(p gateway.Petition) bool { return !isOpen(p) })
}

func invited(v gatewaying.View) []gateway.Invitation {
	if v.Status == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(v.Status.Invitations), func(i gateway.Invitation) bool { return i.State != "pending" })
}

func isOpen(p gateway.Petition) bool { return p.State == "pending" }

// verdict is how the gateway fares, with the one thing to do next.
type verdict struct {
	Title, Text, Tone string
	Next              web.Link
}

func verdictOf(v gatewaying.View) verdict {
	groups := groupsOf(v)
	stuck := slices.IndexFunc(groups, func(g groupView) bool { return g.Tone == "bad" || g.Tone == "warn" })
	networks := networksOf(v)
	cut := slices.IndexFunc(networks, func(n networkView) bool { return n.Trouble != "" })
	to := func(path, text string) web.Link { return web.Link{To: address + path, Text: text} }
	switch {
	case v.Paused:
		return verdict{Title: "The gateway is switched off", Text: "It has forgotten nothing, and catches up when you switch it on."}
	case len(groups) == 0 && len(invited(v)) == 0 && cut < 0:
		return verdict{Title: "The gateway has no group yet", Next: to("/add", "Add a group")}
	case v.Unpublished() && v.Owner == "":
		return verdict{"The gateway needs a group key", "That is the key which owns your groups.", "warn", to("/key", "Make the group key")}
	case v.Status == nil && v.Down != "":
		return verdict{"The gateway is not running", web.Sentence(v.Down) + " The box keeps trying, and nothing is lost.", "bad", web.Link{To: "/settings/log", Text: "See the log"}}
	case v.Status == nil:
		return verdict{Title: "The gateway is starting"}
	case v.Doubt != "":
		return verdict{"The gateway signs nothing for now", web.Sentence(v.Doubt), "warn", web.Link{To: "/", Text: "See the box's home page"}}
	case v.Job.Working:
		words, _ := wordingOf(v.Job.Action)
		return verdict{Title: words.Doing, Text: "You can leave this page. If the box restarts meanwhile, the ripening is kept."}
	case v.Unpublished() && v.KeyOnBox && v.Job.Failure == "":
		return verdict{Title: "Publishing your groups"}
	case v.Unpublished() || !v.KeyOnBox && slices.ContainsFunc(v.Status.Groups, func(g gateway.GroupStatus) bool { return g.NeedsKey }):
		return verdict{"The gateway's groups wait to be published", "That takes the group key.", "warn", to("/do/create-groups", "Publish your groups")}
	case cut >= 0:
		n := networks[cut]
		return verdict{"The gateway cannot use " + n.Title, "Its other networks go on, and nothing is lost.", "bad", web.Link{To: n.Link, Text: "See why"}}
	case stuck >= 0:
		g := groups[stuck]
		return verdict{"One of the gateway's groups is not being carried", "It is “" + g.ID + "”.", g.Tone, web.Link{To: g.Link, Text: "See the group"}}
	case len(invited(v)) > 0:
		return verdict{Title: "A Matrix room asks to be carried", Next: to("/requests", "See the invitation")}
	case len(waiting(v)) > 0:
		return verdict{Title: "Another gateway asks to join", Next: to("/requests", "See the request")}
	case slices.ContainsFunc(groups, func(g groupView) bool { return g.Tone == "good" }):
		return verdict{Title: "The gateway is working", Tone: "good"}
	}
	return verdict{Title: "The gateway is waiting", Text: "It begins once it is among a group's gateways."}
}

type overview struct {
	gatewaying.View
	Verdict  verdict
	Rows     []groupView
	Networks []networkView
	Waiting  int64
	Doing    string
	Now      time.Time
}

func (s screens) overview(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	f := frame("Gateway", nil)
	if f.Back = (web.Link{To: "/settings", Text: "Settings"}); !v.SetUp {
		show(w, r, "intro.html", f, v)
		return
	}
	f.Live = 3
	if j := v.Job; !j.Working && j.Failure == "" && s.Now().Sub(j.Ended) > time.Hour {
		v.Job = gatewaying.Job{}
	}
	words, _ := wordingOf(v.Job.Action)
	show(w, r, "overview.html", f, overview{v, verdictOf(v), groupsOf(v), networksOf(v), int64(len(waiting(v)) + len(invited(v))), words.Doing, s.Now()})
}

type groupPage struct {
	groupView
	View gatewaying.View
	Now  time.Time
}

func (s screens) group(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	for _, g := range groupsOf(v) {
		if g.Source() == r.FormValue("source") {
			f := frame(g.ID, nil)
			f.Live = 5
			show(w, r, "group.html", f, groupPage{g, v, s.Now()})
			return
		}
	}
	web.Fail(w, r, http.StatusNotFound, "The gateway does not carry that group", "Open the gateway's page again.")
}

// News is for the box's home page.
func News(v gatewaying.View, now time.Time) (news home.News) {
	tell := func(text, path, link string, urgent bool) {
		news.Notices = append(news.Notices, home.Notice{Text: text, Link: web.Link{To: address + path, Text: link}, Urgent: urgent})
	}
	if v.Community && v.Lost != "" {
		tell(web.Sentence(v.Lost), "", "See the gateway", true)
	}
	if !v.Community || !v.SetUp || v.Paused {
		return news
	}
	if verdict := verdictOf(v); verdict.Tone == "warn" || verdict.Tone == "bad" {
		// Servers come and go, and the gateway waits that out by itself.
		tell(verdict.Title+".", "", "See the gateway", verdict.Tone == "warn" || now.Sub(v.Troubled) > 10*time.Minute)
	}
	if n := len(waiting(v)); n > 0 {
		tell("The gateway has "+web.Count(int64(n), "request")+" to join its groups.", "/requests", "See the requests", false)
	}
	if n := len(invited(v)); n > 0 {
		tell("The gateway has "+web.Count(int64(n), "invitation")+" from Matrix.", "/requests", "See the invitations", false)
	}
	if s := v.Status; s != nil && len(s.Mail) > 0 {
		tell("The gateway has been sent "+web.Count(int64(len(s.Mail)), "private post")+".", "/requests", "Read the gateway's post", false)
	}
	if s := v.Status; s != nil && v.Listed && len(v.Groups) > 0 {
		news.Timers = []home.Timer{{Name: "Announcing the gateway", Due: s.AnnounceAt, Failure: s.Directory}}
	}
	return news
}
