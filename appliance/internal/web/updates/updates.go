// Package updates has the screens on which the owner updates the firmware, and says whose updates it takes.
package updates

import (
	"context"
	"embed"
	"errors"
	"io"
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/download"
	"unseenet-box/appliance/internal/updating"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/settings"
	"unseenet-box/updates"
)

//go:embed *.html
var files embed.FS

const path = "/settings/updates"

// maxUpload is far above a bundle's limit, so that whoever sends a card's image by mistake is still told so.
const maxUpload = 8 * updates.MaxBundle

// Options are what the screens take from the box.
type Options struct {
	*updating.Manager
	// CheckPassword gives an error that is fit for the owner's eyes.
	CheckPassword func(r *http.Request, password string) error
}

type screens struct{ Options }

// Add is for the firmware.
func Add(routes *web.Routes, o Options) {
	s := screens{o}
	routes.Handle("GET "+path, web.Owner, func(w http.ResponseWriter, r *http.Request) { s.show(w, r, "", nil) })
	routes.HandleUpload("POST "+path+"/upload", web.Owner, maxUpload, s.upload)
	routes.Handle("POST "+path+"/address", web.Owner, s.chooseAddress)
	routes.Handle("GET "+path+"/trust", web.Owner, s.trust)
	// A form spends up to three octets on each one of the text.
	routes.HandleUpload("POST "+path+"/trust", web.Owner, 4*updates.MaxLists, s.trust)
	for name, a := range map[string]action{
		"stick":   {to: path, do: func(_ context.Context, version string) error { return s.Copy(version) }},
		"fetch":   {to: path, do: func(_ context.Context, version string) error { return s.Fetch(version) }},
		"look":    {to: path, do: func(context.Context, string) error { return s.Look() }},
		"stop":    {to: path, do: func(context.Context, string) error { s.Stop(); return nil }},
		"seen":    {to: path, do: func(context.Context, string) error { s.Acknowledge(); return nil }},
		"discard": {to: path, do: func(ctx context.Context, _ string) error { return s.Discard(ctx) }, said: "The update was discarded."},
		"restart": {to: settings.FarewellPath, do: func(ctx context.Context, _ string) error { return s.Restart(ctx) }},
	} {
		routes.Handle("POST "+path+"/"+name, web.Owner, s.button(a))
	}
}

// AddPlain is for an ordinary machine, which its owner updates.
func AddPlain(routes *web.Routes, version string) {
	routes.Handle("GET "+path, web.Owner, func(w http.ResponseWriter, r *http.Request) {
		web.NewScreen[string](files, "plain.html").Show(w, r, frame(""), version)
	})
}

func frame(problem string) web.Frame {
	return web.Frame{Title: "Updates", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem}
}

// action is a button, which may name a version.
type action struct {
	do       func(ctx context.Context, version string) error
	to, said string
}

func (s screens) button(a action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := a.do(r.Context(), r.PostFormValue("version")); err != nil {
			s.show(w, r, err.Error(), nil)
			return
		}
		web.Done(w, r, a.to, a.said)
	}
}

// overview is what updates.html shows.
type overview struct {
	updating.View
	Outcome, Extension string
	Field              web.Field
	// Offer is the one version that the owner may install next, and From the form that does it.
	Offer, From string
}

// show lets a form that was refused put back what was typed.
func (s screens) show(w http.ResponseWriter, r *http.Request, problem string, typed func(*overview)) {
	if err := s.Refresh(r.Context()); err != nil && s.View().Running.Version == "" {
		web.Fail(w, r, http.StatusServiceUnavailable, "The box cannot be updated just now", web.Sentence(err.Error())+" If this lasts, restart the box.")
		return
	}
	v := s.View()
	page := overview{View: v, Outcome: outcome(v.Last), Extension: updates.Extension, Field: web.Field{
		Name: "address", Label: "Address of the newest update", Value: v.Address,
		Help: "The publisher names it. It begins with https://, or is an onion address. Leave it empty, and the box looks nowhere.",
	}}
	if page.Offer, page.From = v.OnStick, "stick"; updates.Newer(v.Found.Version, v.OnStick) {
		page.Offer, page.From = v.Found.Version, "fetch"
	}
	if typed != nil {
		typed(&page)
	}
	f := frame(problem)
	switch {
	case problem != "": // a refusal stands at its form's address, which cannot be fetched again
	case v.Job != nil:
		f.Live = 2
	default:
		f.Live = 5
	}
	web.NewScreen[overview](files, "updates.html", "publisher.html").Show(w, r, f, page)
}

func (s screens) upload(w http.ResponseWriter, r *http.Request) {
	err := s.receive(r)
	// A browser that is still sending shows a broken connection in place of the answer.
	_, _ = io.Copy(io.Discard, r.Body)
	if err != nil {
		s.show(w, r, "the update was not installed: "+err.Error(), nil)
		return
	}
	web.Done(w, r, path, "")
}

// receive keeps the file nowhere: it passes straight to the slots.
func (s screens) receive(r *http.Request) error {
	noFile := errors.New("no file was sent; choose the one whose name ends in " + updates.Extension)
	form, err := r.MultipartReader()
	if err != nil {
		return noFile
	}
	file, err := form.NextPart()
	if err != nil || file.FileName() == "" {
		return noFile
	}
	return s.Upload(r.Context(), file, r.ContentLength)
}

func (s screens) chooseAddress(w http.ResponseWriter, r *http.Request) {
	typed, automatic := r.PostFormValue("address"), r.PostFormValue("automatic") == "on"
	var address string
	var err error
	if strings.TrimSpace(typed) != "" {
		address, err = download.Address(typed)
	}
	if err == nil {
		err = s.Choose(address, automatic)
	}
	if err != nil {
		s.show(w, r, "nothing was saved; the cause is marked below", func(page *overview) {
			page.Field.Value, page.Field.Problem, page.Manual = typed, err.Error(), !automatic
		})
		return
	}
	web.Done(w, r, path, "Saved.")
}
