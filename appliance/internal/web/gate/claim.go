package gate

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/throttle"
	"unseenet-box/appliance/internal/web"
)

// claimScreens are for a new box and for a forgotten password alike: both ask who holds the box.
type claimScreens struct {
	*Gate
	ways, link, wait web.Screen[claimView]
	reset            web.Screen[NewSecret]
}

type claimView struct {
	Claimed, OnImage, Button, Stick bool
	Code                            web.Field
	Key                             string
	Standing                        waiting
	Fingerprint                     string
}

func (g *Gate) addClaim() {
	screen := func(name string) web.Screen[claimView] { return web.NewScreen[claimView](files, name, "parts.html") }
	c := claimScreens{g, screen("claim.html"), screen("link.html"), screen("wait.html"), web.NewScreen[NewSecret](files, "reset.html")}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /claim": c.show, "POST /claim": c.prove, "POST " + linkPath: c.tellLinks,
		"GET /claim/wait": c.showWait, "POST /claim/wait": c.beginWait,
		"GET /claim/password": c.choosePassword, "POST /claim/password": c.choosePassword,
	} {
		g.o.Routes.Handle(pattern, web.Anyone, handler)
	}
}

func (c claimScreens) view(r *http.Request) (web.Frame, claimView) {
	view := claimView{
		Claimed: c.Claimed(), OnImage: c.onImage(), Button: c.takesButton(), Stick: c.takesStick(),
		Code: web.Field{Name: "code", Label: "Code", Required: true}, Fingerprint: c.o.Server.fingerprintFor(r),
	}
	if view.Claimed {
		return web.Frame{Title: "Forgot the password?", Back: web.Link{To: "/login", Text: "Log in"}}, view
	}
	return web.Frame{Title: "Welcome to your box"}, view
}

// onward is where a browser goes that has shown that it holds the box.
func (c claimScreens) onward() string {
	if c.Claimed() {
		return "/claim/password"
	}
	return "/setup"
}

const staleLink = "That link has been used, is too old, or was not copied whole."

// show spends no link, since chat programs and browsers fetch links that nobody has clicked.
func (c claimScreens) show(w http.ResponseWriter, r *http.Request) {
	frame, view := c.view(r)
	switch view.Key = r.FormValue("key"); {
	case c.session(r).holds:
		web.Done(w, r, c.onward(), "")
	case view.Key == "":
		c.ways.Show(w, r, frame, view)
	case c.linkFits(view.Key, false):
		c.link.Show(w, r, frame, view)
	default:
		frame.Problem = staleLink
		c.ways.Show(w, r, frame, view)
	}
}

func (c claimScreens) prove(w http.ResponseWriter, r *http.Request) {
	frame, view := c.view(r)
	secret, err := c.draw()
	switch key := r.PostFormValue("key"); {
	case err != nil:
		frame.Problem = err.Error()
	case key != "" || !view.OnImage:
		if !c.linkFits(key, true) {
			frame.Problem = staleLink
		}
	default:
		err = c.codeTries.Try(r.Context(), c.o.Server.guesser(r), func() (bool, error) { return c.codeFits(r.PostFormValue("code")) })
		if errors.Is(err, throttle.ErrWrong) {
			err = refusal("That is not the code on the card. A code works once, so read the file anew.")
		}
		if err != nil {
			frame, view.Code.Problem = refused(frame, "The code was not taken.", err), err.Error()
		}
	}
	if frame.Problem != "" {
		c.ways.Show(w, r, frame, view)
		return
	}
	c.grant(tied(r, secret))
	sessionCookie.Set(w, r, secret, cookieLife)
	web.Done(w, r, c.onward(), "")
}

func (c claimScreens) beginWait(w http.ResponseWriter, r *http.Request) {
	fresh, err := c.draw()
	if err != nil || !c.takesButton() && !c.takesStick() {
		web.Done(w, r, "/claim", "")
		return
	}
	if c.hand.await(sessionSecret(r), tied(r, fresh), c.o.Now()) {
		sessionCookie.Set(w, r, fresh, cookieLife)
	}
	web.Done(w, r, "/claim/wait", "")
}

func (c claimScreens) showWait(w http.ResponseWriter, r *http.Request) {
	_, view := c.view(r)
	view.Standing = c.hand.standing(sessionSecret(r), c.o.Now())
	if c.session(r).holds {
		web.Done(w, r, c.onward(), "")
		return
	}
	frame := web.Frame{Title: "Show that you hold the box", Back: web.Link{To: "/claim", Text: "Other ways"}}
	if view.Standing != lapsed {
		frame.Live = 1
	}
	c.wait.Show(w, r, frame, view)
}

func (c claimScreens) choosePassword(w http.ResponseWriter, r *http.Request) {
	held := c.session(r)
	if !held.holds || !c.Claimed() {
		web.Done(w, r, "/claim", "")
		return
	}
	frame, fields := web.Frame{Title: "Choose a new password"}, AskPassword("New password")
	if r.Method == http.MethodPost {
		frame.Problem = "The password was not changed."
		if typed, ok := fields.Read(r); ok {
			err := c.SetPassword(w, r, typed)
			if err == nil {
				c.o.Log.Warn("the page's password was reset by somebody who holds the box")
				web.Done(w, r, "/", "The new password is saved. Everything else is as it was.")
				return
			}
			// Otherwise a full disk and a forgotten password would each bar the way to mending the other.
			if c.session(r).holds {
				held.owner = true
				c.o.Server.sessions.put(sessionSecret(r), held)
				r = web.WithViewer(r, c.viewer(r))
			}
			frame.Problem = web.Sentence(err.Error()) + "\nYou are logged in for now. Make room in the settings, and come back to this page."
		}
	}
	c.reset.Show(w, r, frame, fields)
}

// tellLinks answers the command alone, so that no visitor can have a link made or ended.
func (c claimScreens) tellLinks(w http.ResponseWriter, r *http.Request) {
	if web.ViewerOf(r).Via != web.ViaSocket {
		http.Error(w, "A link comes only from the command: unseenet-box claim", http.StatusForbidden)
		return
	}
	invitation, err := c.Invitation()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = fmt.Fprint(w, invitation)
}

// Invitation makes a new link, with words for the terminal. It must not reach the log.
func (g *Gate) Invitation() (string, error) {
	words := "To claim the box and set it up, open this link. It works once:"
	if g.Claimed() {
		words = fmt.Sprintf("To choose a new password, open this link within %.0f minutes. It works once:", linkLife.Minutes())
	}
	links, err := g.links()
	return words + "\n  " + strings.Join(links, "\n  "), err
}
