// Package namescreens shows a person their registered names.
package namescreens

import (
	"embed"
	"net/http"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/naming"
	"unseenet-box/appliance/internal/web"
)

//go:embed *.html
var files embed.FS

const address = "/me/you/names"

type screens struct {
	desk  *desk.Desk
	names *naming.Names
}

// Part has a desk renew its names, and gives it their screen.
func Part(d *desk.Desk) {
	s := screens{d, naming.Hook(d)}
	d.Under("/me/you", desk.Entry{To: address, Text: "Names", Help: "Your registered names, and their renewal"})
	d.Handle("GET "+address, s.show)
	d.Handle("POST "+address+"/again", s.askAgain)
}

type view struct {
	Names []row
	// Doubt says why the box judges no date.
	Doubt, Cost string
	// Several is set if the stick has more identities than one.
	Several bool
}

type row struct {
	naming.Standing
	Identity string
	Now      time.Time
}

func (s screens) show(w http.ResponseWriter, r *http.Request) {
	identities := s.desk.Identities()
	v := view{Cost: naming.Cost, Several: len(identities) > 1}
	if err := s.desk.Clock(r.Context()); err != nil {
		v.Doubt = err.Error()
	}
	for _, id := range identities {
		for _, name := range s.names.Of(id) {
			v.Names = append(v.Names, row{name, id.Name, s.desk.Now()})
		}
	}
	frame := s.desk.Frame("Names")
	frame.Back = web.Link{To: "/me/you", Text: "You"}
	web.NewScreen[view](files, "names.html").Show(w, r, frame, v)
}

func (s screens) askAgain(w http.ResponseWriter, r *http.Request) {
	id, found := s.desk.Identity(r.PostFormValue("identity"))
	if !found {
		web.Fail(w, r, http.StatusNotFound, "No such identity", "It is not on this stick. Open Names again.")
	} else if err := s.names.AskAgain(id, r.PostFormValue("name")); err != nil {
		web.Fail(w, r, http.StatusConflict, "That cannot be done now", err.Error())
	} else {
		http.Redirect(w, r, "/me/", http.StatusSeeOther)
	}
}
