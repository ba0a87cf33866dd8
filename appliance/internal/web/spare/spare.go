// Package sparescreens has the screens of the spare stick, and of the copies that the box keeps.
package sparescreens

import (
	"context"
	"embed"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/spare"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/vault"
)

//go:embed *.html
var files embed.FS

const (
	address     = "/me/spare"
	longestName = 40
)

type person struct {
	desk   *desk.Desk
	copies *spare.Copies
	second *spare.Second
}

// Part gives a desk the screens, and the hooks that keep the box's copy up to date.
func Part(d *desk.Desk) {
	p := person{d, spare.NewCopies(d), &spare.Second{Desk: d}}
	d.Under("/me/", desk.Entry{To: address, Text: "Spares", Help: "A second stick, or copies on the box, in case this one is lost"})
	d.Handle("GET "+address, func(w http.ResponseWriter, r *http.Request) { p.show(w, r, "", "") })
	d.Handle("POST "+address+"/await", p.await)
	d.Handle("GET "+address+"/stick", p.target)
	d.Handle("POST "+address+"/stick", p.write)
	d.Handle("POST "+address+"/keep", p.keep)
	d.Handle("POST "+address+"/drop", p.drop)
}

type overview struct {
	*spare.Status
	NameField web.Field
	// Local is set if the vault's groups and contacts are not in the network.
	Local bool
}

func (overview) Versions() int { return spare.Versions }

func (p person) show(w http.ResponseWriter, r *http.Request, nameProblem, problem string) {
	status, err := p.copies.Status(r.Context())
	if err != nil {
		web.Fail(w, r, http.StatusServiceUnavailable, "The box does not answer", web.Sentence(err.Error()))
		return
	}
	page := overview{Status: status, NameField: web.Field{
		Name: "name", Label: "A name for the copies", Value: r.PostFormValue("name"), Problem: nameProblem, Required: true,
		Help: "You type it with your passphrase to get a copy back, so choose one that you will remember.",
	}}
	all := p.desk.Identities()
	if i := slices.IndexFunc(all, func(id vault.Identity) bool { return id.Default }); i >= 0 {
		if page.Local = all[i].Local; page.NameField.Value == "" {
			page.NameField.Value = all[i].Name
		}
	}
	frame := p.desk.Frame("If your stick is lost")
	frame.Problem = problem
	web.NewScreen[overview](files, "spare.html").Show(w, r, frame, page)
}

// done ends a form of the first screen.
func (p person) done(w http.ResponseWriter, r *http.Request, err error, to, message string) {
	if err != nil {
		p.show(w, r, "", err.Error())
		return
	}
	web.Done(w, r, to, message)
}

func (p person) keep(w http.ResponseWriter, r *http.Request) {
	name := strings.Join(strings.Fields(r.PostFormValue("name")), " ")
	if name == "" || utf8.RuneCountInString(name) > longestName || !utf8.ValidString(name) {
		p.show(w, r, "give the copies a name of up to 40 letters", "nothing was copied; the cause is marked below")
		return
	}
	p.desk.Begin(w, r, desk.Work{
		Title: "Copying the vault to the box", Then: address, Back: address, Done: "The box keeps copies of your vault.",
		Do: func(ctx context.Context) error { return p.copies.Keep(ctx, name) },
	})
}

func (p person) drop(w http.ResponseWriter, r *http.Request) {
	p.done(w, r, p.copies.Drop(r.Context()), address, "The copies are deleted, and the box makes no more.")
}

func (p person) await(w http.ResponseWriter, r *http.Request) {
	p.done(w, r, p.second.Await(r.Context()), address+"/stick", "")
}

type target struct {
	spare.Target
	Passphrase web.Field
}

func (t target) Several() bool { return t.Holds == spare.Several }
func (t target) Blank() bool   { return t.Holds == spare.Blank }
func (t target) Older() bool   { return t.Holds == spare.Older }
func (t target) Shut() bool    { return t.Holds == spare.Shut }

func (p person) target(w http.ResponseWriter, r *http.Request) {
	t, err := p.second.Target(r.Context())
	if err != nil {
		web.Done(w, r, address, "")
		return
	}
	const longestLabel = 40
	t.Label = markdown.Line(t.Label, longestLabel)
	frame := p.desk.Frame("Make a spare stick")
	frame.Live = 1
	web.NewScreen[target](files, "stick.html").Show(w, r, frame, target{t, web.Field{
		Name: "passphrase", Label: "The second stick's passphrase", Type: "password", Required: true,
	}})
}

func (p person) write(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PostFormValue("stick")) // no stick has 0
	passphrase := r.PostFormValue("passphrase")
	p.desk.Begin(w, r, desk.Work{
		Title: "Copying your keys", Then: address, Back: address + "/stick",
		Done: "The spare is written and checked. Take it out, and keep it in another place than your stick.",
		Do:   func(ctx context.Context) error { return p.second.Write(ctx, number, passphrase) },
	})
}
