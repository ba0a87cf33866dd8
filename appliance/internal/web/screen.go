package web

import (
	"bytes"
	"cmp"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
)

// Section is the menu's entry that a screen belongs to.
type Section string

// The sections.
const (
	Home     Section = "home"
	Read     Section = "read"
	Sticks   Section = "sticks"
	Settings Section = "settings"
)

// Link leads somewhere on the page.
type Link struct{ To, Text string }

// Frame is what the layout needs of a screen.
type Frame struct {
	// Title is the window's, and the heading unless OwnHeading is set.
	Title      string
	OwnHeading bool
	// Private keeps the title out of the window's, and so out of the browser's history.
	Private bool
	Section Section
	Back    Link
	// Tabs are a second menu. The one that the address lies under is marked.
	Tabs []Link
	// Problem is why a form was refused, and what to do. It makes the status 422.
	Problem string
	Status  int
	// Style is the address of a further stylesheet.
	Style string
	// Live is the number of seconds between refreshes of the elements that have an id and data-live, or 0.
	// A browser without JavaScript gets a link. If the answer is a redirect, or lacks them, the whole page follows.
	Live int
}

// Screen shows a T inside the layout.
type Screen[T any] struct{ template *template.Template }

// NewScreen parses files that define "content", whose dot is the T. It panics at a faulty template.
// Templates may call size, number, count, date, moment, ago, sentence and qr, and use "field" with a Field.
func NewScreen[T any](own fs.FS, names ...string) Screen[T] {
	layout := template.Must(template.New("layout.html").Funcs(formats()).ParseFS(files, "layout.html"))
	return Screen[T]{template.Must(layout.ParseFS(own, names...))}
}

type framed[T any] struct {
	Frame
	Viewer  Viewer
	Here    string
	Tab     string
	Message string
	Data    T
}

// Show answers with the screen.
func (s Screen[T]) Show(w http.ResponseWriter, r *http.Request, frame Frame, data T) {
	page := framed[T]{Frame: frame, Viewer: ViewerOf(r), Here: r.URL.RequestURI(), Message: takeMessage(w, r), Data: data}
	for _, tab := range frame.Tabs {
		if strings.HasPrefix(r.URL.Path, tab.To) && len(tab.To) > len(page.Tab) {
			page.Tab = tab.To
		}
	}
	var html bytes.Buffer
	if err := s.template.Execute(&html, page); err != nil {
		http.Error(w, "The page cannot be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	status := http.StatusOK
	if frame.Problem != "" {
		status = http.StatusUnprocessableEntity
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(frame.Status, status))
	_, _ = html.WriteTo(w) // the visitor may have left
}

// Fail answers with a screen that gives a cause and a remedy.
func Fail(w http.ResponseWriter, r *http.Request, status int, title, text string) {
	NewScreen[string](files, "fail.html").Show(w, r, Frame{Title: title, Status: status}, text)
}

// Field is one labelled input, for {{template "field" .}}.
type Field struct {
	Name, Label, Value string
	// Type is an input's, such as "password", or "textarea", or empty for text.
	Type, Autocomplete string
	Help, Problem      string
	Required           bool
}

// PasswordField asks the owner for the password again, before something grave.
func PasswordField() Field {
	return Field{Name: "password", Label: "The box's password", Type: "password", Autocomplete: "current-password", Required: true}
}

// Unwarned tells whether there is a warning that a form did not show with {{template "warning" .}}, since it was drawn earlier.
func Unwarned(r *http.Request, warning string) bool {
	return warning != "" && r.PostFormValue("warned") == ""
}
