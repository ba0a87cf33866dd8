// Package settings has the screens on which the owner changes node.toml, shuts things out, restarts and resets.
package settings

import (
	"context"
	"embed"
	"io"
	"net/http"
	"sync"
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/logcap"
	"unseenet-box/appliance/internal/speed"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

//go:embed *.html settings.css
var files embed.FS

// State is the box at one moment.
type State struct {
	// File is node.toml as it is stored, and Running what the node was given. Stale is set if they differ.
	File    []byte
	Running node.Settings
	Stale   bool
	// Config is set if the file is the one of --config, which outlasts a reset.
	Config bool
	// Lost is why the stored settings cannot be used, or "".
	Lost string
	// Routes are warnings of how peers and sources are reached.
	Routes           []string
	Community, NoTor bool
	Firmware, Locked bool
	NodeKey, Onion   string
}

// check judges a file as this box would run it.
func (s State) check(doc node.SettingsFile) (next node.Settings, wrong, warnings []node.SettingFinding) {
	if next, wrong, warnings = node.CheckSettings(doc); s.NoTor {
		wrong = append(wrong, doc.NeedsTor()...)
	}
	return next, wrong, warnings
}

// Options are what the screens take from the box.
type Options struct {
	State func() State
	// Save stores and applies what edit makes of the file, one change at a time. After an error nothing has changed.
	Save func(ctx context.Context, edit func(old []byte) ([]byte, error)) error
	Ask  func(context.Context, control.Request) (control.Answer, error)
	// CheckPassword gives an error that is fit for the owner's eyes.
	CheckPassword func(r *http.Request, password string) error
	Restart       func()
	// Bench measures the machine, and says each finding.
	Bench func(ctx context.Context, say func(speed.Finding)) error
	// Power is nil on an ordinary machine.
	Power *Power
	// Reset makes the box a new one, and ChangeRole a new one of the other role.
	Reset, ChangeRole func() error
	Log               func() []logcap.Line
	Software          string
	Now               func() time.Time
	Random            io.Reader
}

type pages struct {
	Options
	measuring sync.Mutex

	mu sync.Mutex
	// waiting are the changes that the owner has been asked about. They may hold a password, so they stay here.
	waiting []proposal
}

// Add puts the screens under /settings.
func Add(routes *web.Routes, o Options) {
	p := &pages{Options: o}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /settings":           p.index,
		"GET /settings/{$}":       p.index,
		"POST /settings/confirm":  p.confirm,
		"GET /settings/file":      p.showFile,
		"GET /settings/node.toml": p.downloadFile,
		"GET /settings/sample":    downloadSample,
		"GET /settings/drop":      p.showDropped,
		"POST /settings/drop":     p.drop,
		"POST /settings/undrop":   p.undrop,
		"GET /settings/refuse":    p.showRefused,
		"POST /settings/refuse":   p.refuse,
		"GET /settings/log":       p.showLog,
		"GET /settings/log.txt":   p.downloadLog,
		"GET /settings/speed":     p.speed,
		"POST /settings/speed":    p.speed,
		"GET /settings/restart":   p.showRestart,
		"POST /settings/restart":  p.restart,
		"GET /settings/role":      p.role,
		"POST /settings/role":     p.role,
		"GET /settings/reset":     p.reset,
		"POST /settings/reset":    p.reset,
	} {
		routes.Handle(pattern, web.Owner, handler)
	}
	if o.Power != nil {
		p.addPower(routes)
	}
	// A form spends up to three octets on each one of the text, and six on a line end.
	routes.HandleUpload("POST /settings/file", web.Owner, 4*node.MaxSettings, p.saveFile)
	routes.HandleUpload("POST /settings/upload", web.Owner, node.MaxSettings+web.FormLimit, p.uploadFile)
	routes.Handle("GET "+style, web.Owner, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "settings.css") })
	for _, s := range node.SettingsCatalogue() {
		(&section{p, s}).add(routes)
	}
}

const style = "/settings/style.css"

func frame(title string) web.Frame {
	return web.Frame{Title: title, Section: web.Settings, Style: style, Back: web.Link{To: "/settings", Text: "Settings"}}
}

// show parses a screen each time: these are seldom seen, and would otherwise take memory for years.
func show[T any](w http.ResponseWriter, r *http.Request, file string, frame web.Frame, data T) {
	web.NewScreen[T](files, file, "condition.html").Show(w, r, frame, data)
}

// query is for an action that only reads. It gives false if the node does not answer in good time.
func (p *pages) query(ctx context.Context, action control.Action) (control.Answer, bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	answer, err := p.Ask(ctx, control.Request{Action: action})
	return answer, err == nil
}

func (p *pages) measure(ctx context.Context) (control.Answer, bool) {
	return p.query(ctx, control.Measure)
}

type index struct {
	State
	Sections []node.SettingsSection
	Doubts   int64
}

func (p *pages) index(w http.ResponseWriter, r *http.Request) {
	data := index{State: p.State(), Sections: node.SettingsCatalogue()}
	if doc, err := node.OpenSettings(data.File); err == nil {
		_, _, warnings := node.CheckSettings(doc)
		for _, warning := range warnings {
			if !known(warning.Place) {
				data.Doubts++
			}
		}
	}
	f := frame("Settings")
	f.Back = web.Link{}
	show(w, r, "index.html", f, data)
}

// known is true of a key that has a field on some screen.
func known(at node.SettingPlace) bool {
	for _, section := range node.SettingsCatalogue() {
		for _, s := range section.Settings {
			if s.Table == at.Table && s.Key == at.Key {
				return true
			}
		}
	}
	return false
}
