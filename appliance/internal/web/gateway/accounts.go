package gatewayscreens

import (
	"net/http"
	"slices"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/gateway"
)

// networkView is how the gateway fares on a network.
type networkView struct {
	gateway.Network
	Link, Account, Trouble string
	State, Tone            string
	SetUp                  bool
}

func networkOf(v gatewaying.View, name string) networkView {
	n := networkView{Network: gateway.NetworkNamed(name), Link: address + "/" + name, SetUp: v.Reaches(name)}
	var live gateway.NetworkStatus
	if v.Status != nil {
		if at := slices.IndexFunc(v.Status.Networks, func(s gateway.NetworkStatus) bool { return s.Network == name }); at >= 0 {
			live = v.Status.Networks[at]
		}
	}
	n.Account, n.Trouble = live.Account, live.Trouble
	groups := slices.DeleteFunc(groupsOf(v), func(g groupView) bool { return g.Network != name })
	has := func(tone string) bool {
		return slices.ContainsFunc(groups, func(g groupView) bool { return g.Tone == tone })
	}
	if name == "nostr" { // it has no account to set up
		n.Link, n.SetUp = address+"/add?network=nostr", len(groups) > 0
	}
	switch {
	case !n.SetUp:
		n.State = "Not in use"
	case v.Paused:
		n.State = "Off"
	case n.Trouble != "" || has("bad") && !has("good"):
		n.State, n.Tone = "Held up", "bad"
	case live.Checked || has("good"):
		n.State, n.Tone = "Connected", "good"
	default:
		n.State = "Waiting"
	}
	return n
}

func networksOf(v gatewaying.View) (all []networkView) {
	for _, n := range gateway.Networks() {
		all = append(all, networkOf(v, n.Name))
	}
	return all
}

type matrixForm struct {
	networkView
	User, Homeserver, Password web.Field
}

func (s screens) showMatrix(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	showMatrix(w, r, v, v.Matrix, nil)
}

func showMatrix(w http.ResponseWriter, r *http.Request, v gatewaying.View, a gatewaying.Matrix, err error) {
	f := matrixForm{
		networkView: networkOf(v, "matrix"),
		User:        web.Field{Name: "user", Label: "The account", Value: a.User, Required: true, Autocomplete: "off", Help: "Like @gateway:example.org."},
		Homeserver: web.Field{
			Name: "homeserver", Label: "Its homeserver", Value: a.Homeserver,
			Help: "Like https://matrix.example.org. Leave it empty if it is what follows the colon above.",
		},
		Password: web.Field{
			Name: "password", Label: "The account's password", Type: "password", Required: true, Autocomplete: "new-password",
			Help: "The box signs in with it once, and does not keep it.",
		},
	}
	mark(err, &f.User, &f.Homeserver, &f.Password)
	show(w, r, "matrix.html", frame("Matrix", err), f)
}

func (s screens) saveMatrix(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	a := gatewaying.Matrix{Homeserver: r.PostFormValue("homeserver"), User: r.PostFormValue("user")}
	if err := s.Manager.SignInToMatrix(r.Context(), a, r.PostFormValue("password")); err != nil {
		showMatrix(w, r, v, a, err)
		return
	}
	web.Done(w, r, address, "The gateway is signed in to Matrix. Have a room invite its account, or add one.")
}

type usenetForm struct {
	networkView
	Server, User, Password, Host, Certificate web.Field
	TLS                                       string
}

func (s screens) showUsenet(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	if !v.Reaches("usenet") {
		v.Usenet.TLS = "implicit"
	}
	showUsenet(w, r, v, v.Usenet, nil)
}

func showUsenet(w http.ResponseWriter, r *http.Request, v gatewaying.View, u gatewaying.Usenet, err error) {
	f := usenetForm{
		networkView: networkOf(v, "usenet"), TLS: u.TLS,
		Server: web.Field{Name: "server", Label: "News server", Value: u.Server, Required: true, Help: "Like news.example.org, or news.example.org:443 for another port."},
		User:   web.Field{Name: "user", Label: "User", Value: u.User, Autocomplete: "off", Help: "Leave it empty if the server has no login."},
		Password: web.Field{
			Name: "password", Label: "The user's password", Type: "password", Autocomplete: "new-password",
			Help: "The box keeps it, sealed like the gateway's keys, and never shows it.",
		},
		Host: web.Field{
			Name: "host", Label: "The gateway's domain name", Value: u.Host,
			Help: "One of yours, like gateway.example.org. It names the gateway in the posts that it sends, and is needed only for those.",
		},
		Certificate: web.Field{
			Name: "certificate", Label: "The server's own certificate", Type: "textarea", Value: u.Certificate,
			Help: "Only for a server whose certificate no public authority has signed. Its operator has the text, which begins with BEGIN CERTIFICATE.",
		},
	}
	if v.Usenet.User != "" {
		f.Password.Help += " Leave it empty to keep it, unless you change more than the domain name."
	}
	mark(err, &f.Server, &f.User, &f.Password, &f.Host, &f.Certificate)
	show(w, r, "usenet.html", frame("Usenet", err), f)
}

func (s screens) saveUsenet(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	typed := r.PostFormValue
	u := gatewaying.Usenet{Server: typed("server"), TLS: typed("tls"), Certificate: typed("certificate"), User: typed("user"), Host: typed("host")}
	switch err := s.Manager.UseNewsServer(r.Context(), u, typed("password")); {
	case err != nil:
		showUsenet(w, r, v, u, err)
	case v.Reaches("usenet"):
		web.Done(w, r, address, "Saved.")
	default:
		web.Done(w, r, address+"/add?network=usenet", "The news server has let the gateway in.")
	}
}

func (s screens) forget(w http.ResponseWriter, r *http.Request, _ gatewaying.View) {
	network, message := r.PostFormValue("network"), "The account is removed from the box."
	signedOut, err := s.Manager.Forget(r.Context(), network)
	if network == "matrix" && !signedOut {
		message += " Its server could not be told, so end the gateway's session in a Matrix client."
	}
	finish(w, r, err, address, message)
}
