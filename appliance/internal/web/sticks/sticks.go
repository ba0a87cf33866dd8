// Package sticks has the screens of docking: the queue's, which anybody may see, and the
// first of those that a desk shows to the person who unlocked it.
package sticks

import (
	"embed"
	"errors"
	"net/http"
	"slices"
	"strconv"

	queue "unseenet-box/appliance/internal/sticks"
	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
)

//go:embed *.html
var files embed.FS

// Options are what the queue's screens need.
type Options struct {
	Queue *queue.Queue
	// Watching is false on a machine that reports no sticks, and Mounted true on one whose own system mounts them.
	Watching, Mounted bool
	Guesser           func(*http.Request) throttle.Guesser
	// Notice, if it is set, gives a warning for the top of /sticks, or none.
	Notice func(web.Viewer) (text string, link web.Link)
}

type screens struct {
	Options
	list     web.Screen[list]
	settings web.Screen[settings]
}

// Add adds /sticks, the way to /me/, and the owner's /settings/sticks.
func Add(routes *web.Routes, o Options) {
	s := &screens{Options: o, list: web.NewScreen[list](files, "queue.html"), settings: web.NewScreen[settings](files, "settings.html")}
	routes.Handle("GET /sticks", web.Anyone, func(w http.ResponseWriter, r *http.Request) { s.show(w, r, web.Frame{}, refusal{}) })
	routes.Handle("POST /sticks", web.Anyone, s.unlock)
	s.addBlank(routes)
	routes.Handle("/me/", web.Anyone, s.me)
	routes.Handle("GET /settings/sticks", web.Owner, s.showSettings)
	routes.Handle("POST /settings/sticks", web.Owner, s.flip)
	routes.Handle("POST /settings/sticks/unpair", web.Owner, s.unpair)
}

const visitorCookie web.Cookie = "stick"

// Describe sets the viewer's two fields that are about sticks.
func (o Options) Describe(r *http.Request, v *web.Viewer) {
	v.Sticks, v.Person = o.Watching && o.Queue.On(), o.Queue.Desk(visitorCookie.Of(r), false) != nil
}

func (s *screens) me(w http.ResponseWriter, r *http.Request) {
	locked := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			http.Redirect(w, r, "/sticks", http.StatusSeeOther)
			return
		}
		web.Fail(w, r, http.StatusForbidden, "The stick is locked",
			"That was not done, because the stick was locked or taken out meanwhile. Unlock it again in a new tab, and then send this page again.")
	}
	switch remote := s.Queue.Desk(visitorCookie.Of(r), !web.Polling(r)); {
	case remote == nil:
		locked(w, r)
	case r.URL.Path == "/me/open": // live.js asks
		w.WriteHeader(http.StatusNoContent)
	default:
		remote.Proxy(w, r, locked)
	}
}

type list struct {
	Options
	On, Owner, Busy, PulledEarly bool
	Cards                        []card
	Warning                      string
	Link                         web.Link
	// Blank counts the sticks that simply have no vault.
	Blank int64
	// Caution is that of the only one.
	Caution string
}

// refusal is why the passphrase for one stick was not taken.
type refusal struct {
	number  int
	problem string
}

func (s *screens) show(w http.ResponseWriter, r *http.Request, frame web.Frame, refused refusal) {
	views := s.Queue.View(visitorCookie.Of(r))
	page := list{Options: s.Options, On: s.Queue.On(), Owner: web.ViewerOf(r).Owner, Busy: views.Busy, PulledEarly: views.PulledEarly}
	if s.Notice != nil {
		page.Warning, page.Link = s.Notice(web.ViewerOf(r))
	}
	views.Sticks = slices.DeleteFunc(views.Sticks, func(v queue.View) bool {
		if v.Blank() {
			if page.Blank, page.Caution = page.Blank+1, ""; page.Blank == 1 {
				page.Caution = caution(v.Condition)
			}
		}
		return v.Blank()
	})
	for _, v := range views.Sticks {
		c := cardOf(v, views.Busy, s.Mounted)
		if c.Several = len(views.Sticks) > 1; v.Number == refused.number {
			c.Refused = refused.problem
		}
		page.Cards = append(page.Cards, c)
	}
	// A refresh would wipe out the reason for a refusal.
	if frame.Title, frame.Section = "Your stick", web.Sticks; page.On && s.Watching && r.Method != http.MethodPost {
		frame.Live = 1
	}
	w.Header().Set("Cache-Control", "no-store")
	s.list.Show(w, r, frame, page)
}

func (s *screens) unlock(w http.ResponseWriter, r *http.Request) {
	number, _ := strconv.Atoi(r.PostFormValue("stick")) // no stick has 0
	visitor, err := s.Queue.Unlock(r.Context(), number, s.Guesser(r), r.PostFormValue("passphrase"))
	_, wrong := errors.AsType[queue.WrongPassphrase](err)
	_, wait := errors.AsType[throttle.Wait](err)
	switch {
	case wrong:
		s.show(w, r, web.Frame{Status: http.StatusUnprocessableEntity}, refusal{number, err.Error()})
	case wait:
		s.show(w, r, web.Frame{Status: http.StatusTooManyRequests}, refusal{number, err.Error()})
	case errors.Is(err, queue.ErrGone), errors.Is(err, queue.ErrBusy):
		web.Done(w, r, "/sticks", "") // which shows what has become of it
	case err != nil:
		s.show(w, r, web.Frame{Status: http.StatusUnprocessableEntity}, refusal{})
	default:
		admit(w, r, visitor, "/me/")
	}
}

// admit gives this browser, and no other, the desk.
func admit(w http.ResponseWriter, r *http.Request, visitor, to string) {
	visitorCookie.Set(w, r, visitor, 0)
	http.Redirect(w, r, to, http.StatusSeeOther)
}

type settings struct {
	On, Watching bool
	Pairings     []queue.Paired
}

func (s *screens) showSettings(w http.ResponseWriter, r *http.Request) { s.settingsWith(w, r, "") }

func (s *screens) settingsWith(w http.ResponseWriter, r *http.Request, problem string) {
	frame := web.Frame{Title: "Sticks", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem}
	s.settings.Show(w, r, frame, settings{s.Queue.On(), s.Watching, s.Queue.Pairings()})
}

func (s *screens) flip(w http.ResponseWriter, r *http.Request) {
	on, message := r.PostFormValue("take") == "yes", "The box no longer takes sticks."
	if err := s.Queue.Switch(on); err != nil {
		s.settingsWith(w, r, err.Error())
		return
	} else if on {
		message = "The box now takes sticks."
	}
	web.Done(w, r, "/settings/sticks", message)
}

func (s *screens) unpair(w http.ResponseWriter, r *http.Request) {
	if err := s.Queue.Unpair(r.PostFormValue("id")); err != nil {
		s.settingsWith(w, r, err.Error())
		return
	}
	web.Done(w, r, "/settings/sticks", "That stick is unpaired. This box now needs its passphrase to open it.")
}
