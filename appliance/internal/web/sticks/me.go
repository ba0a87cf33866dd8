package sticks

import (
	"net/http"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/vault"
)

type me struct{ *desk.Desk }

// Overview is the desk's part that shows the progress and what changed, and ejects.
func Overview(d *desk.Desk) {
	m := me{d}
	d.Tab("/me/", "Overview")
	d.Handle("GET /me/{$}", m.overview)
	d.Handle("GET /me/work/{number}", m.work)
	d.Handle("GET /me/identity", m.identities)
	d.Handle("POST /me/identity", m.choose)
	d.Handle("POST /me/eject", func(w http.ResponseWriter, r *http.Request) { d.Eject(); m.back(w, r, nil) })
	d.Handle("POST /me/sync", func(w http.ResponseWriter, r *http.Request) { m.back(w, r, d.Dock()) })
	d.Handle("POST /me/renew", func(w http.ResponseWriter, r *http.Request) { m.back(w, r, d.RenewNow()) })
	d.Handle("POST /me/stay", func(w http.ResponseWriter, r *http.Request) { m.back(w, r, d.Stay(r.Context(), stayOf(r))) })
}

func (m me) back(w http.ResponseWriter, r *http.Request, err error) {
	if err != nil {
		m.showOverview(w, r, err.Error())
		return
	}
	web.Done(w, r, "/me/", "")
}

// stay is a choice of how long a stick is left in.
type stay struct {
	Hours int
	Words string
}

func stays() []stay {
	return []stay{{1, "An hour"}, {8, "Overnight (8 hours)"}, {24, "A day"}, {7 * 24, "A week"}, {30 * 24, "A month"}}
}

func stayOf(r *http.Request) time.Duration {
	for _, s := range stays() {
		if r.PostFormValue("hours") == strconv.Itoa(s.Hours) {
			return time.Duration(s.Hours) * time.Hour
		}
	}
	return 0
}

type overview struct {
	desk.Overview
	Now   time.Time
	Safe  bool
	Stays []stay
	Menu  []desk.Entry
	// Due counts the identities that wait or have a moment.
	Due int64
}

func (m me) overview(w http.ResponseWriter, r *http.Request) { m.showOverview(w, r, "") }

func (m me) showOverview(w http.ResponseWriter, r *http.Request, problem string) {
	page := overview{Overview: m.Overview(), Now: m.Now(), Stays: stays(), Menu: m.Menu("/me/")}
	page.Safe = page.Phase == desk.Settled
	for _, id := range page.Identities {
		if id.Waits || !id.Moment.IsZero() {
			page.Due++
		}
	}
	frame := m.Frame("Your stick")
	if frame.Problem = problem; problem == "" {
		frame.Live = 1
	}
	web.NewScreen[overview](files, "overview.html", "steps.html").Show(w, r, frame, page)
}

func (m me) work(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PathValue("number")) // no work has 0
	p, ok := m.Progress(number)
	switch {
	case !ok || p.Ended && p.Problem == "" && p.Then == "":
		web.Done(w, r, "/me/", p.Done)
	case p.Ended && p.Problem == "":
		web.Done(w, r, p.Then, p.Done)
	default:
		frame := m.Frame(p.Title)
		if !p.Ended {
			frame.Live = 1
		}
		web.NewScreen[desk.Progress](files, "work.html", "steps.html").Show(w, r, frame, p)
	}
}

type identities struct {
	All    []vault.Identity
	Chosen string
}

func (m me) identities(w http.ResponseWriter, r *http.Request) {
	chosen, _ := m.Chosen()
	web.NewScreen[identities](files, "identity.html").Show(w, r, m.Frame("Which identity?"), identities{m.Identities(), chosen.Name})
}

func (m me) choose(w http.ResponseWriter, r *http.Request) {
	for _, id := range m.Identities() {
		if id.Key.Public().Fingerprint() == r.PostFormValue("identity") {
			m.Choose(id.Name)
		}
	}
	web.Done(w, r, "/me/", "")
}
