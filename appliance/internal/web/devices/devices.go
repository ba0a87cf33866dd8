// Package devices has the tunnel's screens.
package devices

import (
	"embed"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/tunnel"
	"unseenet-box/appliance/internal/web"
)

const address = "/settings/devices"

//go:embed *.html
var files embed.FS

// Options are what the screens are made from.
type Options struct {
	Tunnel *tunnel.Tunnel
	Now    func() time.Time
}

type screens struct {
	Options
	list, outside, off web.Screen[view]
	invitation         web.Screen[invitationView]
	revoke             web.Screen[revokeView]
}

// Add puts the screens on the page. They are all the owner's.
func Add(routes *web.Routes, o Options) {
	s := &screens{
		Options:    o,
		list:       web.NewScreen[view](files, "list.html"),
		outside:    web.NewScreen[view](files, "outside.html"),
		off:        web.NewScreen[view](files, "off.html"),
		invitation: web.NewScreen[invitationView](files, "invitation.html"),
		revoke:     web.NewScreen[revokeView](files, "revoke.html"),
	}
	routes.Handle("GET "+address, web.Owner, func(w http.ResponseWriter, r *http.Request) { s.showList(w, r, s.view(r), "") })
	routes.Handle("POST "+address+"/on", web.Owner, s.turnOn)
	routes.Handle("GET "+address+"/off", web.Owner, s.askOff)
	routes.Handle("POST "+address+"/off", web.Owner, s.turnOff)
	routes.Handle("GET "+address+"/add", web.Owner, shownOnce)
	routes.Handle("POST "+address+"/add", web.Owner, s.add)
	routes.Handle("POST "+address+"/file", web.Owner, s.download)
	routes.Handle("GET "+address+"/revoke", web.Owner, s.askRevoke)
	routes.Handle("POST "+address+"/revoke", web.Owner, s.doRevoke)
	routes.Handle("GET "+address+"/outside", web.Owner, func(w http.ResponseWriter, r *http.Request) { s.showOutside(w, r, s.view(r), "") })
	routes.Handle("POST "+address+"/outside", web.Owner, s.allowOutside)
	routes.Handle("POST "+address+"/home-only", web.Owner, s.refuseOutside)
}

type view struct {
	tunnel.Status
	Now time.Time
	// Inside is true if this very page comes through the tunnel.
	Inside                          bool
	NameField, PortField, HostField web.Field
}

func (s *screens) view(r *http.Request) view {
	status := s.Tunnel.Status()
	return view{
		Status: status, Now: s.Now(), Inside: web.ViewerOf(r).Via == web.ViaTunnel,
		NameField: web.Field{Name: "name", Label: "Name of the device", Help: "For this list alone, such as Kitchen tablet.", Required: true},
		PortField: web.Field{Name: "port", Label: "UDP port", Value: strconv.Itoa(int(status.Port)), Required: true,
			Help: "Change it only if something else uses this one. Devices that you have added must then be told the new one."},
		HostField: web.Field{Name: "host", Label: "Your home's name or address on the internet", Value: status.Outside, Required: true,
			Help: "Such as home.example.org. Most homes' addresses change, so a name from a dynamic DNS service is best; many routers offer one."},
	}
}

// refuse puts a mistake beside its field, and gives what the top of the screen says.
func refuse(field *web.Field, typed string, err error, outcome string) (problem string) {
	field.Value = typed
	if _, ok := errors.AsType[tunnel.Mistake](err); !ok {
		return outcome + ": " + err.Error()
	}
	field.Problem = err.Error()
	return outcome + "; the cause is marked below"
}

func below(title, problem string) web.Frame {
	return web.Frame{Title: title, Section: web.Settings, Back: web.Link{To: address, Text: "Devices"}, Problem: problem}
}

func (s *screens) showList(w http.ResponseWriter, r *http.Request, v view, problem string) {
	frame := web.Frame{Title: "Devices", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem}
	if v.On && len(v.Devices) > 0 && problem == "" {
		frame.Live = 5
	}
	s.list.Show(w, r, frame, v)
}

// finish ends a form that has nothing to type.
func (s *screens) finish(w http.ResponseWriter, r *http.Request, err error, done string) {
	if err != nil {
		s.showList(w, r, s.view(r), err.Error())
		return
	}
	web.Done(w, r, address, done)
}

func (s *screens) turnOn(w http.ResponseWriter, r *http.Request) {
	typed := r.PostFormValue("port")
	port, err := tunnel.ParsePort(typed)
	if err == nil {
		err = s.Tunnel.TurnOn(port)
	}
	if err != nil {
		v := s.view(r)
		problem := refuse(&v.PortField, typed, err, "nothing was changed")
		s.showList(w, r, v, problem)
		return
	}
	web.Done(w, r, address, "The tunnel is on.")
}

func (s *screens) askOff(w http.ResponseWriter, r *http.Request) {
	s.off.Show(w, r, below("Turn the tunnel off?", ""), s.view(r))
}

func (s *screens) turnOff(w http.ResponseWriter, r *http.Request) {
	s.finish(w, r, s.Tunnel.TurnOff(), "The tunnel is off.")
}

type invitationView struct {
	tunnel.Invitation
	Status tunnel.Status
}

// add answers with the invitation itself: a redirect would need the device's key to be kept somewhere.
func (s *screens) add(w http.ResponseWriter, r *http.Request) {
	typed := r.PostFormValue("name")
	invitation, err := s.Tunnel.Add(typed)
	if err != nil {
		v := s.view(r)
		problem := refuse(&v.NameField, typed, err, "no device was added")
		if !v.On {
			problem = err.Error()
		}
		s.showList(w, r, v, problem)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	frame := below("Connect "+invitation.Device, "")
	frame.Private = true
	s.invitation.Show(w, r, frame, invitationView{invitation, s.Tunnel.Status()})
}

// shownOnce is for a browser that comes back to the invitation's address.
func shownOnce(w http.ResponseWriter, r *http.Request) {
	web.Done(w, r, address, "A device's code is shown only once. For a new one, revoke the device and add it again.")
}

func (s *screens) download(w http.ResponseWriter, r *http.Request) {
	invitation, err := s.Tunnel.Recall(keyIn(r.PostFormValue("key")))
	if err != nil {
		s.finish(w, r, err, "")
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	web.Download(w, invitation.FileName)
	_, _ = io.WriteString(w, invitation.File)
}

// keyIn gives a key that no device has if the text is none.
func keyIn(text string) (key tunnel.Key) {
	_ = key.UnmarshalText([]byte(text))
	return key
}

type revokeView struct {
	tunnel.Device
	// InUse is true if this very page comes through that device's tunnel.
	InUse bool
}

func (s *screens) askRevoke(w http.ResponseWriter, r *http.Request) {
	devices, key := s.Tunnel.Status().Devices, keyIn(r.FormValue("device"))
	i := slices.IndexFunc(devices, func(d tunnel.Device) bool { return d.Public == key })
	if i < 0 {
		s.finish(w, r, tunnel.ErrNoDevice, "")
		return
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	frame := below("Revoke "+devices[i].Name+"?", "")
	frame.Private = true
	s.revoke.Show(w, r, frame, revokeView{devices[i], web.ViewerOf(r).Via == web.ViaTunnel && from.Addr() == devices[i].Address})
}

func (s *screens) doRevoke(w http.ResponseWriter, r *http.Request) {
	s.finish(w, r, s.Tunnel.Revoke(keyIn(r.PostFormValue("device"))), "The device is revoked, and its connections are cut.")
}

func (s *screens) showOutside(w http.ResponseWriter, r *http.Request, v view, problem string) {
	s.outside.Show(w, r, below("Use from outside the home", problem), v)
}

func (s *screens) allowOutside(w http.ResponseWriter, r *http.Request) {
	typed := r.PostFormValue("host")
	if err := s.Tunnel.AllowOutside(typed); err != nil {
		v := s.view(r)
		problem := refuse(&v.HostField, typed, err, "nothing was changed")
		s.showOutside(w, r, v, problem)
		return
	}
	web.Done(w, r, address+"/outside", "The box now answers your devices wherever they are. Next, set up your router.")
}

func (s *screens) refuseOutside(w http.ResponseWriter, r *http.Request) {
	s.finish(w, r, s.Tunnel.RefuseOutside(), "The tunnel now works at home alone. Remove the port forwarding from your router too.")
}
