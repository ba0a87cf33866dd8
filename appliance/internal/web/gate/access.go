package gate

import (
	"net/http"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/web"
)

// AccessPath is the screen on which the owner says who gets in.
const AccessPath = "/settings/access"

type accessScreens struct {
	*Gate
	index    web.Screen[accessView]
	change   web.Screen[changeView]
	newToken web.Screen[tokenView]
	revoke   web.Screen[tokenView]
}

type accessView struct {
	OpenReading, Locked bool
	Tokens              []token
	Name                web.Field
	Fingerprint         string
}

type changeView struct {
	Current web.Field
	NewSecret
}

type tokenView struct{ Name, Secret string }

func (g *Gate) addAccess() {
	a := accessScreens{
		g, web.NewScreen[accessView](files, "access.html", "parts.html"), web.NewScreen[changeView](files, "change.html"),
		web.NewScreen[tokenView](files, "token.html"), web.NewScreen[tokenView](files, "revoke.html"),
	}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /settings/access":          func(w http.ResponseWriter, r *http.Request) { a.show(w, r, "", web.Field{}) },
		"POST /settings/access/reading": a.chooseReading,
		"GET /settings/access/password": a.changePassword, "POST /settings/access/password": a.changePassword,
		"POST /settings/access":       a.addToken,
		"GET /settings/access/revoke": a.askToRevoke, "POST /settings/access/revoke": a.revokeToken,
	} {
		g.o.Routes.Handle(pattern, web.Owner, handler)
	}
}

// UnderAccess frames a screen that is reached from AccessPath.
func UnderAccess(title string) web.Frame {
	return web.Frame{Title: title, Section: web.Settings, Back: web.Link{To: AccessPath, Text: "Password and access"}}
}

// CurrentPassword is the field in which the owner confirms a change.
func CurrentPassword(label string) web.Field {
	return web.Field{Name: "current", Label: label, Type: "password", Autocomplete: "current-password", Required: true}
}

func (a accessScreens) show(w http.ResponseWriter, r *http.Request, problem string, name web.Field) {
	name.Name, name.Label, name.Help, name.Required = "name", "Name of a new token", "What will use it, such as Home Assistant.", true
	allowed := a.access.Load()
	frame := web.Frame{Title: "Password and access", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem}
	a.index.Show(w, r, frame, accessView{
		OpenReading: allowed.OpenReading, Locked: a.o.Locked(), Tokens: allowed.Tokens, Name: name,
		Fingerprint: a.o.Server.Certificate.Load().Fingerprint(),
	})
}

func (a accessScreens) save(w http.ResponseWriter, r *http.Request, message string, change func(*access)) {
	if err := a.changeAccess(func(allowed *access) error { change(allowed); return nil }); err != nil {
		a.show(w, r, err.Error(), web.Field{})
		return
	}
	web.Done(w, r, AccessPath, message)
}

func (a accessScreens) chooseReading(w http.ResponseWriter, r *http.Request) {
	open, message := r.PostFormValue("reading") == "open", "Reading needs the password."
	if open {
		message = "Anybody who reaches this page can now read."
	}
	a.save(w, r, message, func(allowed *access) { allowed.OpenReading = open })
}

func (a accessScreens) changePassword(w http.ResponseWriter, r *http.Request) {
	frame, view := UnderAccess("Change the password"), changeView{CurrentPassword("Current password"), AskPassword("New password")}
	if r.Method == http.MethodPost {
		frame.Problem = "The password was not changed."
		if typed, ok := view.Read(r); ok {
			if err := a.Check(r, r.PostFormValue("current")); err != nil {
				frame, view.Current.Problem = refused(frame, frame.Problem, err), err.Error()
			} else if err := a.SetPassword(w, r, typed); err != nil {
				frame.Problem = err.Error()
			} else {
				web.Done(w, r, AccessPath, "The password is changed, and every other browser is logged out.")
				return
			}
		}
	}
	a.change.Show(w, r, frame, view)
}

func (a accessScreens) addToken(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSpace(r.PostFormValue("name"))
	secret, err := a.makeToken(name)
	if err != nil {
		a.show(w, r, "No token was made.", web.Field{Value: name, Problem: err.Error()})
		return
	}
	a.newToken.Show(w, r, UnderAccess("Your new token"), tokenView{name, secret})
}

func (a accessScreens) askToRevoke(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	if !slices.ContainsFunc(a.access.Load().Tokens, func(t token) bool { return t.Name == name }) {
		web.Done(w, r, AccessPath, "")
		return
	}
	a.revoke.Show(w, r, UnderAccess("Revoke this token?"), tokenView{Name: name})
}

func (a accessScreens) revokeToken(w http.ResponseWriter, r *http.Request) {
	a.save(w, r, "The token is revoked.", func(allowed *access) {
		allowed.Tokens = slices.DeleteFunc(allowed.Tokens, func(t token) bool { return t.Name == r.PostFormValue("name") })
	})
}
