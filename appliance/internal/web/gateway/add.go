package gatewayscreens

import (
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/gateway"
)

// addForm's fields have no Name where they do not apply.
type addForm struct {
	gatewaying.Group
	// Source says which it is, and Older what All brings.
	Source               []web.Field
	NameField, JoinField web.Field
	Account, Older       string
	IsPortal             bool
}

func typedGroup(r *http.Request) gatewaying.Group {
	typed := r.FormValue
	return gatewaying.Group{
		Network: typed("network"), Relay: typed("relay"), ID: typed("id"), Name: typed("name"), Join: typed("join"),
		Portal: typed("portal"), Admins: typed("admins"), Both: typed("direction") == "both", All: typed("all") != "",
	}
}

func isPortal(r *http.Request) bool { return r.FormValue("kind") == "portal" }

// showAdd asks for the network first, and for an account on it. An invitation's link fills the room in.
func (s screens) showAdd(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	switch g := typedGroup(r); {
	case g.On().Name == "" || isPortal(r) && !g.On().Portals:
		show(w, r, "choose.html", frame("Add a group", nil), gateway.Networks())
	case !v.Reaches(g.Network):
		http.Redirect(w, r, address+"/"+g.Network, http.StatusSeeOther)
	default:
		showAdd(w, r, v, g, nil)
	}
}

func sourceFields(g gatewaying.Group, v gatewaying.View, portal bool) []web.Field {
	id := web.Field{Name: "id", Value: g.ID, Required: true}
	relay := web.Field{
		Name: "relay", Label: "Relay", Value: g.Relay, Required: true,
		Help: "Like wss://relay.example.org. The box connects to it without Tor, so it learns this place's address.",
	}
	group := web.Field{Name: "portal", Label: "The Unseenet group", Value: g.Portal, Required: true, Help: "Its whole Group ID, with the @ and what follows."}
	switch _, server, _ := strings.Cut(v.Matrix.User, ":"); {
	case g.Network == "usenet":
		id.Label, id.Help = "Newsgroup", "Like rec.gardens."
		return []web.Field{id}
	case g.Network == "matrix" && portal:
		id.Label, id.Help = "The new room's address", "Like #garden:"+server+". The gateway makes the room, on its own server."
		return []web.Field{group, id, {
			Name: "admins", Label: "The room's admins", Value: g.Admins, Help: "Matrix users who are to moderate it, like @ann:example.org, with spaces between them.",
		}}
	case g.Network == "matrix":
		id.Label, id.Help = "The room's address", "Like #garden:example.org."
		return []web.Field{id}
	case portal:
		id.Label, id.Help = "The new group's id on that relay", "Like garden. The gateway makes the group, so the relay must allow that."
		return []web.Field{group, relay, id}
	}
	id.Label, id.Help, id.Required = "The group's id on that relay", "What follows the ' in the group's address.", false
	return []web.Field{relay, id}
}

func showAdd(w http.ResponseWriter, r *http.Request, v gatewaying.View, g gatewaying.Group, err error) {
	n := g.On()
	f := addForm{
		Group: g, IsPortal: isPortal(r), Source: sourceFields(g, v, isPortal(r)),
		Older:     "Their authors did not know of the gateway when they wrote. Each costs postage, so a long history takes days.",
		NameField: web.Field{Name: "name", Label: "Another name in Unseenet", Value: g.Name, Help: "It follows “" + n.Name + ".”. Leave it empty to have one made."},
		JoinField: web.Field{
			Name: "join", Label: "Group ID to join", Value: g.Join,
			Help: "If another gateway carries it already, give that group's Group ID. Its owner is asked to let yours help. Leave it empty to make a group of your own.",
		},
	}
	switch g.Network {
	case "matrix":
		f.Account, f.Older = v.Matrix.User, "Back to the gateway's invitation. What was written before that is never carried."
	case "usenet":
		f.NameField = web.Field{}
	}
	mark(err, &f.NameField, &f.JoinField)
	for i := range f.Source {
		mark(err, &f.Source[i])
	}
	title := "Add a " + n.Title + " " + n.Noun
	if f.IsPortal {
		title = "Open a portal to " + n.Title
	}
	show(w, r, "add.html", frame(title, err), f)
}

func (s screens) add(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	g := typedGroup(r)
	var err error = gatewaying.Faults{"portal": "give the group's Group ID"}
	if !isPortal(r) || strings.TrimSpace(g.Portal) != "" {
		err = s.Manager.Add(g)
	}
	switch now := s.Manager.View(); {
	case err != nil:
		showAdd(w, r, v, g, err)
	case g.Portal != "" && len(now.Groups) > 0:
		web.Done(w, r, linkTo(now.Groups[len(now.Groups)-1]), "The portal is added.")
	case v.Owner == "" && now.Unpublished():
		web.Done(w, r, address+"/key", "The group is added. It needs a key that owns it.")
	default:
		web.Done(w, r, address, "The group is added.")
	}
}

func (s screens) changeGroup(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	switch source := r.PostFormValue("source"); r.PostFormValue("change") {
	case "leave":
		message, err := "The gateway no longer carries that group.", s.Manager.Leave(source)
		for _, g := range v.Groups {
			if err == nil && g.Source() == source && g.IsGuest() && s.Manager.LeaveRoom(r.Context(), g) != nil {
				message += " Its account could not leave the room, so ask a moderator there to remove it."
			}
		}
		finish(w, r, err, address, message)
	default:
		finish(w, r, s.Manager.Turn(source, r.PostFormValue("change") == "both"), address, "Saved.")
	}
}
