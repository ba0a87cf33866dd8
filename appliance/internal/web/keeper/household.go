// Package keeperscreens has the keeper's screens: the household's reminders, the owner's list, and each person's own.
package keeperscreens

import (
	"embed"
	"errors"
	"net/http"
	"slices"

	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
)

const (
	remindersAddress = "/reminders"
	ownerAddress     = "/settings/keeper"
)

//go:embed *.html
var files embed.FS

type household struct {
	keeper    *keeper.Keeper
	reminders web.Screen[remindersView]
	list      web.Screen[listView]
	forget    web.Screen[keeper.Listed]
}

// Add puts on the page the screens that need no stick.
func Add(routes *web.Routes, k *keeper.Keeper) {
	h := &household{
		keeper: k, reminders: web.NewScreen[remindersView](files, "reminders.html", "parts.html"),
		list: web.NewScreen[listView](files, "list.html", "parts.html"), forget: web.NewScreen[keeper.Listed](files, "forget.html"),
	}
	routes.Handle("GET "+remindersAddress, web.Reader, h.showReminders)
	routes.Handle("GET "+remindersAddress+"/calendar", web.Reader, func(w http.ResponseWriter, r *http.Request) { sendCalendar(w, r, k.Calendar()) })
	routes.Handle("GET "+ownerAddress, web.Owner, func(w http.ResponseWriter, r *http.Request) { h.showList(w, r, "") })
	routes.Handle("GET "+ownerAddress+"/forget", web.Owner, h.askForget)
	routes.Handle("POST "+ownerAddress+"/forget", web.Owner, h.doForget)
}

type remindersView struct {
	Reminders            []reminder
	Keeps, Doubt, Sticks bool
	HasCalendar          bool
}

func (h *household) showReminders(w http.ResponseWriter, r *http.Request) {
	v := remindersView{
		Keeps: len(h.keeper.Household()) > 0, Doubt: h.keeper.ClockInDoubt(), Sticks: web.ViewerOf(r).Sticks, HasCalendar: h.keeper.Calendar() != nil,
	}
	for _, due := range h.keeper.Reminders() {
		v.Reminders = append(v.Reminders, reminder{due})
	}
	h.reminders.Show(w, r, web.Frame{Title: "Reminders", Section: web.Sticks}, v)
}

func sendCalendar(w http.ResponseWriter, r *http.Request, file []byte) {
	if file == nil {
		web.Fail(w, r, http.StatusNotFound, "There is nothing for a calendar", "The keeper knows of no date to come, or the box is not sure of today's. Try again after the next docking.")
		return
	}
	w.Header().Set("Content-Type", keeper.CalendarType)
	w.Header().Set("Content-Disposition", `attachment; filename="reminders.ics"`)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(file) // the visitor may have left
}

type listView struct {
	Kept  []keeper.Listed
	Quota int64
}

func (h *household) showList(w http.ResponseWriter, r *http.Request, problem string) {
	frame := web.Frame{Title: "Keeper", Section: web.Settings, Back: web.Link{To: "/settings", Text: "Settings"}, Problem: problem}
	h.list.Show(w, r, frame, listView{h.keeper.Household(), keeper.Quota})
}

func (h *household) askForget(w http.ResponseWriter, r *http.Request) {
	all := h.keeper.Household()
	i := slices.IndexFunc(all, func(l keeper.Listed) bool { return l.Handle == r.FormValue("kept") })
	if i < 0 {
		http.Redirect(w, r, ownerAddress, http.StatusSeeOther)
		return
	}
	h.forget.Show(w, r, web.Frame{Title: "Forget this identity?", Section: web.Settings, Back: web.Link{To: ownerAddress, Text: "Keeper"}}, all[i])
}

func (h *household) doForget(w http.ResponseWriter, r *http.Request) {
	if err := h.keeper.Forget(r.PostFormValue("kept")); err != nil && !errors.Is(err, keeper.ErrNotKept) {
		h.showList(w, r, notForgotten(err))
		return
	}
	web.Done(w, r, ownerAddress, forgotten)
}

const forgotten = "The box has forgotten that identity."

func notForgotten(err error) string {
	return "the identity could not be forgotten in full (" + err.Error() + "); check the card, and try again"
}
