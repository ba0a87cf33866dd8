package home

import (
	"net/http"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/clock"
)

// confirmWithin is how far the clock may be from what the owner was shown.
const confirmWithin = time.Hour

// doubted gives what the machine's clock shows, or answers if there is nothing to confirm.
func (s *screens) doubted(w http.ResponseWriter, r *http.Request) (shows time.Time, ok bool) {
	switch n := s.Look(r.Context()).Node; {
	case n == nil, n.Clock.Doubt == clock.BeforeBuild: // the home screen says what is wrong
		web.Done(w, r, "/", "")
	case n.Clock.Doubt == "":
		web.Done(w, r, "/", "The box believes its clock.")
	default:
		return n.Clock.Machine, true
	}
	return time.Time{}, false
}

func (s *screens) askClock(w http.ResponseWriter, r *http.Request, shows time.Time, problem string) {
	s.clock.Show(w, r, web.Frame{Title: "Is this today’s date?", Section: web.Home, Back: web.Link{To: "/", Text: "Home"}, Style: style, Problem: problem}, shows)
}

func (s *screens) showClock(w http.ResponseWriter, r *http.Request) {
	if shows, ok := s.doubted(w, r); ok {
		s.askClock(w, r, shows, "")
	}
}

func (s *screens) confirmClock(w http.ResponseWriter, r *http.Request) {
	shows, ok := s.doubted(w, r)
	if !ok {
		return
	}
	shown, _ := strconv.ParseInt(r.PostFormValue("shown"), 10, 64) // 1970 is never near
	if shows.Sub(time.Unix(shown, 0)).Abs() > confirmWithin {
		s.askClock(w, r, shows, "the clock has moved since you looked, so nothing was confirmed; look at it again")
	} else if err := s.ConfirmClock(r.Context()); err != nil {
		s.askClock(w, r, shows, err.Error())
	} else {
		web.Done(w, r, "/", "The clock is confirmed.")
	}
}
