package keeperscreens

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

const personAddress = "/me/keeper"

type person struct {
	desk    *desk.Desk
	all     web.Screen[personView]
	on, off web.Screen[identityView]
}

// Part gives a desk the keeper's hooks, and the screens of the person whose stick is open.
func Part(d *desk.Desk) {
	keeper.Hook(d)
	p := &person{
		desk: d, all: web.NewScreen[personView](files, "person.html", "parts.html"),
		on: web.NewScreen[identityView](files, "on.html"), off: web.NewScreen[identityView](files, "off.html"),
	}
	d.Under("/me/", desk.Entry{To: personAddress, Text: "Keeper", Help: "Reminders, and care of what comes while the stick is away"})
	d.Handle("GET "+personAddress, p.about(p.showAll))
	d.Handle("GET "+personAddress+"/calendar", p.calendar)
	d.Handle("GET "+personAddress+"/on", p.aboutOne(p.askOn))
	d.Handle("POST "+personAddress+"/on", p.aboutOne(p.turnOn))
	d.Handle("GET "+personAddress+"/off", p.aboutOne(func(w http.ResponseWriter, r *http.Request, v identityView) { p.askOff(w, r, v, "") }))
	d.Handle("POST "+personAddress+"/off", p.aboutOne(p.turnOff))
}

type personView struct {
	Identities []identityView
	Keeps      bool
}

type identityView struct {
	id vault.Identity
	// Number stands for the identity in addresses, which browsers remember.
	Number            int
	Name, Fingerprint string
	// Status is nil unless it is kept.
	*keeper.Status
	// Several is set if the stick has other identities.
	Several    bool
	LabelField web.Field
}

func (identityView) Quota() int64 { return keeper.Quota }

// Gain is what the keeper has ripened, and the next sync publishes.
func (v identityView) Gain() string { return keeper.Saving(v.Published, v.Reached) }

// Gained is what has been published since the keeper began.
func (v identityView) Gained() string { return keeper.Saving(v.Began, v.Published) }

// Next is the level being worked for, and NextGain what it will bring.
func (v identityView) Next() ripen.Level { return v.Reached + 1 }
func (v identityView) NextGain() string  { return keeper.Saving(v.Reached, v.Next()) }
func (v identityView) Ripest() bool      { return v.Reached >= ripen.Top }

// WorkLeft is in hours or days of the prover's time.
func (v identityView) WorkLeft() string {
	if hours := int64(v.ToNext/time.Hour) + 1; hours < 48 {
		return web.Count(hours, "hour")
	}
	return web.Count(int64(v.ToNext/(24*time.Hour))+1, "day")
}

func (p *person) about(show func(http.ResponseWriter, *http.Request, []identityView)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var views []identityView
		all := p.desk.Identities()
		for i, id := range all {
			status, err := keeper.StatusCall.Ask(r.Context(), p.desk, id.Key.Public())
			if err != nil {
				silent(w, r, err)
				return
			}
			views = append(views, identityView{id: id, Number: i + 1, Name: id.Name, Fingerprint: id.Key.Public().Fingerprint(), Status: status, Several: len(all) > 1})
		}
		show(w, r, views)
	}
}

func silent(w http.ResponseWriter, r *http.Request, err error) {
	web.Fail(w, r, http.StatusServiceUnavailable, "The keeper does not answer", web.Sentence(err.Error())+" Try again, and if this stays, check the card.")
}

// aboutOne goes by the fingerprint for a form, which may be from another stick's screen.
func (p *person) aboutOne(show func(http.ResponseWriter, *http.Request, identityView)) http.HandlerFunc {
	return p.about(func(w http.ResponseWriter, r *http.Request, all []identityView) {
		i := slices.IndexFunc(all, func(v identityView) bool {
			if r.Method == http.MethodPost {
				return v.Fingerprint == r.PostFormValue("identity")
			}
			return strconv.Itoa(v.Number) == r.FormValue("identity")
		})
		if i < 0 {
			web.Fail(w, r, http.StatusNotFound, "There is no such identity", "That page was for another stick. Open the Keeper tab again.")
			return
		}
		v := all[i]
		v.LabelField = web.Field{Name: "label", Label: "What reminders should call your stick (optional)",
			Help: "Such as the red one. Everybody who may read on this box sees it, so do not use your name in the network."}
		if v.Status != nil {
			v.LabelField.Value = v.Label
		}
		show(w, r, v)
	})
}

func (p *person) showAll(w http.ResponseWriter, r *http.Request, all []identityView) {
	p.all.Show(w, r, p.desk.Frame("Keeper"), personView{all, slices.ContainsFunc(all, func(v identityView) bool { return v.Status != nil })})
}

func (p *person) below(title, problem string) web.Frame {
	frame := p.desk.Frame(title)
	frame.Problem = problem
	return frame
}

func (p *person) askOn(w http.ResponseWriter, r *http.Request, v identityView) { p.showOn(w, r, v, "") }

func (p *person) showOn(w http.ResponseWriter, r *http.Request, v identityView, problem string) {
	title := "Have the box keep this identity?"
	if v.Status != nil {
		title = "What reminders call your stick"
	}
	p.on.Show(w, r, p.below(title, problem), v)
}

func (p *person) turnOn(w http.ResponseWriter, r *http.Request, v identityView) {
	v.LabelField.Value = keys.TrimSpace(r.PostFormValue("label"))
	if err := keeper.CheckLabel(v.LabelField.Value); err != nil {
		v.LabelField.Problem = err.Error()
		p.showOn(w, r, v, "nothing was changed; the cause is marked below")
		return
	}
	if _, err := keeper.KeepCall.Ask(r.Context(), p.desk, keeper.Wish{Visit: keeper.VisitOf(p.desk.Vault(), v.id), Label: v.LabelField.Value}); err != nil {
		p.showOn(w, r, v, err.Error())
		return
	}
	web.Done(w, r, personAddress, "The box keeps that identity.")
}

func (p *person) askOff(w http.ResponseWriter, r *http.Request, v identityView, problem string) {
	if v.Status == nil {
		http.Redirect(w, r, personAddress, http.StatusSeeOther)
		return
	}
	p.off.Show(w, r, p.below("Have the box forget this identity?", problem), v)
}

func (p *person) turnOff(w http.ResponseWriter, r *http.Request, v identityView) {
	if _, err := keeper.ForgetCall.Ask(r.Context(), p.desk, v.id.Key.Public()); err != nil {
		p.askOff(w, r, v, notForgotten(err))
		return
	}
	web.Done(w, r, personAddress, forgotten)
}

func (p *person) calendar(w http.ResponseWriter, r *http.Request) {
	var own []keys.Public
	for _, id := range p.desk.Identities() {
		own = append(own, id.Key.Public())
	}
	if file, err := keeper.CalendarCall.Ask(r.Context(), p.desk, own); err != nil {
		silent(w, r, err)
	} else {
		sendCalendar(w, r, file)
	}
}
