// Package home is the box's first screen, and the one that says how to connect to it.
package home

import (
	"context"
	"embed"
	"net/http"
	"slices"
	"time"

	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/history"
	"unseenet-box/appliance/internal/system"
	"unseenet-box/appliance/internal/web"
)

//go:embed *.html home.css
var files embed.FS

const style = "/home.css"

// Options are what the screens are made from.
type Options struct {
	Look    func(context.Context) health.Report
	History *history.History
	// News gathers what other parts have to tell.
	News  func(now time.Time) News
	Facts func() Facts
	// ConfirmClock takes the owner's word for the clock, and SetLAN opens the node to the home's network or closes it.
	ConfirmClock func(context.Context) error
	SetLAN       func(ctx context.Context, on bool) error
	Now          func() time.Time
}

// Facts are what the box is, however it fares.
type Facts struct {
	Name, Version, NodeKey string
	Locked, Community      bool
	Ways                   Ways
	// Machine is nil unless the box runs its firmware.
	Machine *system.Status
}

type screens struct {
	Options
	home    web.Screen[overview]
	clock   web.Screen[time.Time]
	connect web.Screen[connecting]
}

// Add adds the screens' routes.
func Add(routes *web.Routes, o Options) {
	s := &screens{
		Options: o, home: web.NewScreen[overview](files, "home.html", "charts.html", "details.html", "page.html"),
		clock: web.NewScreen[time.Time](files, "clock.html"), connect: web.NewScreen[connecting](files, "connect.html", "page.html"),
	}
	routes.Handle("GET /{$}", web.Owner, s.showHome)
	routes.Handle("GET /clock", web.Owner, s.showClock)
	routes.Handle("POST /clock", web.Owner, s.confirmClock)
	routes.Handle("GET /connect", web.Owner, s.showConnect)
	routes.Handle("POST /connect/lan", web.Owner, s.switchLAN)
	routes.Handle("GET "+style, web.Anyone, http.FileServerFS(files).ServeHTTP)
}

// overview is what home.html shows.
type overview struct {
	health.Report
	Facts
	News
	Now time.Time
	// Tone is the verdict's class, and Next its button.
	Tone string
	Next web.Link
	// Reached of Others, the sources and peers, answer.
	Reached, Others int
	Charts          charts
}

// TorWords leave the remedy to the verdict on the firmware, since Tor's own is for a shell.
func (o overview) TorWords() string {
	if what, _ := o.Tor.Cause.Explain(); what != "" && o.Machine != nil {
		return what
	}
	return o.Tor.String()
}

func (s *screens) showHome(w http.ResponseWriter, r *http.Request) {
	report := s.Look(r.Context())
	page := overview{Report: report, Facts: s.Facts(), Now: s.Now(), Next: buttonFor(report.Verdict.Step)}
	if n := report.Node; n != nil {
		sources, peers := health.Count(n.Sources, n.Peers)
		page.Now, page.Reached, page.Others = n.Clock.Now, sources.Working+peers.Working, len(n.Sources)+len(n.Peers)
	}
	page.News = s.News(page.Now).Plus(s.ownNews(report, page.Now))
	slices.SortStableFunc(page.Timers, byDate)
	if r.URL.Query().Get("span") == "month" {
		page.Charts = monthCharts(s.History.Month(page.Now))
	} else {
		page.Charts = dayCharts(s.History.Day(page.Now))
	}
	frame := web.Frame{Title: "Home", OwnHeading: true, Section: web.Home, Style: style, Live: 2}
	switch report.Verdict.Level {
	case health.Well:
		page.Tone, frame.Live = "good", 5
	case health.Attention:
		page.Tone = "warn"
	case health.Down:
		page.Tone = "bad"
	case health.Busy:
	}
	s.home.Show(w, r, frame, page)
}

func buttonFor(step health.Step) web.Link {
	return map[health.Step]web.Link{
		health.ConfirmClock: {To: "/clock", Text: "Check the date"},
		health.SetUp:        {To: "/setup", Text: "Finish setting up"},
		health.MendSettings: {To: "/settings", Text: "Open the settings"},
		health.TorSettings:  {To: "/settings/tor", Text: "Tor and bridges"},
		health.CardSettings: {To: "/settings/space", Text: "Make room"},
		health.SeeSources:   {To: "/settings/sources", Text: "See the sources"},
		health.SeePeers:     {To: "/settings/peers", Text: "See the peers"},
		health.SeeLog:       {To: "/settings/log", Text: "See the log"},
		health.Update:       {To: "/settings/updates", Text: "See updates"},
		health.BackUp:       {To: "/settings/backup", Text: "Make a backup"},
	}[step]
}
