// Package web is the frame of the box's page: its routes, its layout and its look. The screens are in the packages below.
package web

import (
	"embed"
	"net/http"
)

//go:embed layout.html fail.html static
var files embed.FS

// Access says whom a route serves.
type Access int

// The levels.
const (
	// Owner has logged in. It is the zero value, so that a slip locks out.
	Owner Access = iota
	// Reader may read the groups: the owner, or anybody if the owner allows it.
	Reader
	// Tool has a token, or is the owner. Anybody else gets 401.
	Tool
	// Anyone reaches the page. The handler shows nothing of the box's to those who have not earned it.
	Anyone
)

// FormLimit bounds the body of a request, unless its route says otherwise.
const FormLimit = 256 << 10

// Route is what the guards must know before a handler runs.
type Route struct {
	Access Access
	// Limit bounds the body, in octets.
	Limit int64
}

// Routes lead to the screens. They are all added before the first request. They guard nothing: package gate does.
type Routes struct {
	mux    *http.ServeMux
	routes map[string]Route
}

// NewRoutes has the frame's own files, and a screen for addresses that lead nowhere.
func NewRoutes() *Routes {
	routes := &Routes{mux: http.NewServeMux(), routes: map[string]Route{}}
	routes.Handle("GET /static/{file}", Anyone, http.FileServerFS(files).ServeHTTP)
	routes.Handle("/", Anyone, func(w http.ResponseWriter, r *http.Request) {
		Fail(w, r, http.StatusNotFound, "There is no such page", "The address may be mistyped, or from another version of the box.")
	})
	return routes
}

// Handle takes a pattern of http.ServeMux, such as "POST /settings/restart".
func (r *Routes) Handle(pattern string, access Access, handler http.HandlerFunc) {
	r.HandleUpload(pattern, access, FormLimit, handler)
}

// HandleUpload is for a body of up to limit octets.
func (r *Routes) HandleUpload(pattern string, access Access, limit int64, handler http.HandlerFunc) {
	r.mux.Handle(pattern, handler)
	r.routes[pattern] = Route{access, limit}
}

// Find gives the route that ServeHTTP would take.
func (r *Routes) Find(request *http.Request) Route {
	_, pattern := r.mux.Handler(request)
	return r.routes[pattern]
}

// All lists the routes by their patterns, for tests that must miss none.
func (r *Routes) All() map[string]Route { return r.routes }

func (r *Routes) ServeHTTP(w http.ResponseWriter, request *http.Request) { r.mux.ServeHTTP(w, request) }
