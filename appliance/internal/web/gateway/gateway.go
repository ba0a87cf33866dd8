// Package gatewayscreens lets the owner of a Community box set up a gateway and look after it.
package gatewayscreens

import (
	"embed"
	"errors"
	"net/http"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
)

//go:embed *.html
var files embed.FS

const address = "/settings/gateway"

// Options are what the screens need of the box.
type Options struct {
	Manager *gatewaying.Manager
	// CheckPassword says why not, if this is not the owner's password.
	CheckPassword func(r *http.Request, password string) error
	Now           func() time.Time
}

type screens struct{ Options }

type handler func(http.ResponseWriter, *http.Request, gatewaying.View)

// Add adds the screens. The role is chosen after this, so each request asks for it.
func Add(routes *web.Routes, o Options) {
	s := screens{o}
	for pattern, handle := range map[string]handler{
		"GET " + address: s.overview, "POST " + address + "/pause": s.pause, "POST " + address + "/give-up": s.giveUp,
		"GET " + address + "/details": s.showDetails, "POST " + address + "/details": s.saveDetails,
		"GET " + address + "/add": s.showAdd, "POST " + address + "/add": s.add,
		"GET " + address + "/matrix": s.showMatrix, "POST " + address + "/matrix": s.saveMatrix,
		"GET " + address + "/usenet": s.showUsenet, "POST " + address + "/usenet": s.saveUsenet, "POST " + address + "/forget": s.forget,
		"GET " + address + "/group": s.group, "POST " + address + "/group": s.changeGroup,
		"GET " + address + "/key": s.showKey, "POST " + address + "/key": s.saveKey, "GET " + address + "/key/file": s.download,
		"GET " + address + "/requests": s.requests, "GET " + address + "/complaints": s.complaints, "POST " + address + "/complaints": s.complaints,
		"GET " + address + "/do/{action}": s.showAction, "POST " + address + "/do/{action}": s.doAction,
	} {
		routes.Handle(pattern, web.Owner, func(w http.ResponseWriter, r *http.Request) { s.guard(w, r, handle) })
	}
}

func (s screens) guard(w http.ResponseWriter, r *http.Request, handle handler) {
	switch v, first := s.Manager.Look(r.Context()), r.URL.Path == address; {
	case !v.Community:
		f := web.Frame{Title: "No gateway on a Home box", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}}
		if !first {
			f.Status = http.StatusNotFound
		}
		show(w, r, "hidden.html", f, v)
	case !v.SetUp && !first && r.URL.Path != address+"/details":
		http.Redirect(w, r, address, http.StatusSeeOther)
	default:
		handle(w, r, v)
	}
}

func frame(title string, err error) web.Frame {
	f := web.Frame{Title: title, Section: web.Settings, Back: web.Link{To: address, Text: "Gateway"}}
	if err != nil {
		f.Problem = err.Error()
	}
	return f
}

// show parses a screen each time, since most boxes never show one.
func show[T any](w http.ResponseWriter, r *http.Request, file string, f web.Frame, data T) {
	web.NewScreen[T](files, file, "parts.html").Show(w, r, f, data)
}

// mark gives each field what the error says of it.
func mark(err error, fields ...*web.Field) {
	faults, _ := errors.AsType[gatewaying.Faults](err)
	for _, f := range fields {
		f.Problem = faults[f.Name]
	}
}

func (s screens) checkPassword(r *http.Request) error {
	if err := s.CheckPassword(r, r.PostFormValue("password")); err != nil {
		return gatewaying.Faults{"password": err.Error()}
	}
	return nil
}

func finish(w http.ResponseWriter, r *http.Request, err error, to, message string) {
	if err != nil {
		web.Fail(w, r, http.StatusConflict, "Nothing was changed", web.Sentence(err.Error()))
		return
	}
	web.Done(w, r, to, message)
}

func (s screens) pause(w http.ResponseWriter, r *http.Request, _ gatewaying.View) {
	finish(w, r, s.Manager.Pause(r.PostFormValue("paused") != ""), address, "")
}

func (s screens) giveUp(w http.ResponseWriter, r *http.Request, _ gatewaying.View) {
	s.Manager.GiveUp()
	web.Done(w, r, address, "")
}
