package web

import (
	"context"
	"net/http"
)

// Via is the way by which a request came.
type Via int

// The ways.
const (
	// ViaLAN is any address but loopback, and so over TLS.
	ViaLAN Via = iota
	ViaLoopback
	ViaTunnel
	// ViaSocket is a command run by the data folder's owner.
	ViaSocket
)

// Viewer is who is asking, as far as the layout and the screens need to know.
type Viewer struct {
	Via           Via
	Owner, Reader bool
	// Ready is false while the box is locked or being set up. There is no menu then.
	Ready bool
	// Sticks is true if the box takes sticks, and Person if this browser has unlocked one.
	Sticks, Person bool
}

type viewerKey struct{}

// WithViewer gives a copy of the request.
func WithViewer(r *http.Request, v Viewer) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), viewerKey{}, v))
}

// ViewerOf gives a stranger if nobody has said otherwise.
func ViewerOf(r *http.Request) Viewer {
	v, _ := r.Context().Value(viewerKey{}).(Viewer)
	return v
}

// Polling is true if live.js is asking, and not a person.
func Polling(r *http.Request) bool { return r.Header.Get("X-Live") != "" }
