package settings

import (
	"net/http"

	"unseenet-box/appliance/internal/web"
)

// Leaving is what the machine is about to do.
type Leaving int

// The ways to leave.
const (
	Staying Leaving = iota
	Rebooting
	ShuttingDown
)

// FarewellPath is the screen that stays while the machine goes, and leads home once it is back.
const FarewellPath = "/settings/farewell"

// Power is the firmware's hold on the machine.
type Power struct {
	// Leave returns before anything stops. Its error is fit for the owner's eyes.
	Leave   func(Leaving) error
	Leaving func() Leaving
}

func (p *pages) addPower(routes *web.Routes) {
	routes.Handle("POST /settings/reboot", web.Owner, p.leave(Rebooting))
	routes.Handle("POST /settings/shutdown", web.Owner, p.leave(ShuttingDown))
	routes.Handle("GET "+FarewellPath, web.Owner, p.farewell)
}

func (p *pages) showRestart(w http.ResponseWriter, r *http.Request) { p.askRestart(w, r, "") }

func (p *pages) askRestart(w http.ResponseWriter, r *http.Request, problem string) {
	f := frame("Restart")
	if f.Problem = problem; p.Power != nil {
		f.Title = "Restart or shut down"
	}
	show(w, r, "restart.html", f, p.State())
}

func (p *pages) restart(w http.ResponseWriter, r *http.Request) {
	p.Restart()
	web.Done(w, r, "/", "The box was restarted.")
}

func (p *pages) leave(how Leaving) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := p.Power.Leave(how); err != nil {
			p.askRestart(w, r, err.Error())
			return
		}
		web.Done(w, r, FarewellPath, "")
	}
}

type farewell struct{ ForGood, Locked bool }

func (p *pages) farewell(w http.ResponseWriter, r *http.Request) {
	how := p.Power.Leaving()
	f := web.Frame{Title: "The box is restarting", Live: 3}
	switch how {
	case Staying:
		web.Done(w, r, "/", "")
		return
	case ShuttingDown:
		f = web.Frame{Title: "The box is shutting down"}
	case Rebooting:
	}
	// No menu leads anywhere now.
	show(w, web.WithViewer(r, web.Viewer{}), "farewell.html", f, farewell{how == ShuttingDown, p.State().Locked})
}
