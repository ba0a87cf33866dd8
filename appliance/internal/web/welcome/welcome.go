// Package welcome leads a person from a new key to an inbox.
package welcome

import (
	"embed"
	"net/http"
	"slices"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

//go:embed *.html
var files embed.FS

const address = "/me/welcome"

// Part adds the screen while the stick has a new identity that lacks its inbox.
func Part(d *desk.Desk) {
	v, all := d.Vault(), d.Identities()
	i := slices.IndexFunc(all, func(id vault.Identity) bool { return v.WantsInbox(id) && !v.InUse(id) })
	if i < 0 {
		return
	}
	if len(all) == 1 {
		d.Tab(address, "Getting started")
	} else { // the choice of identity has the last tab
		d.Under("/me/", desk.Entry{To: address, Text: "Getting started", Help: "A new identity still lacks its inbox"})
	}
	d.Handle("GET "+address, func(w http.ResponseWriter, r *http.Request) { show(w, r, d, all[i], i+1) })
	d.Handle("POST "+address, func(w http.ResponseWriter, r *http.Request) {
		if err := d.Dock(); err != nil {
			web.Fail(w, r, http.StatusConflict, "That cannot be done now", web.Sentence(err.Error()))
			return
		}
		web.Done(w, r, address, "")
	})
}

type page struct {
	Name, Fingerprint string
	// Number is the identity's on the keeper's screens.
	Number         int
	Work           *desk.Progress
	HasInbox       bool
	Awaits         *ripen.Level
	Problems       []string
	Kept           *keeper.Status
	Ripe, LastStep bool
	Left           string
}

func show(w http.ResponseWriter, r *http.Request, d *desk.Desk, id vault.Identity, number int) {
	overview := d.Overview()
	p := page{
		Name: id.Name, Fingerprint: id.Key.Public().Fingerprint(), Number: number,
		Work: overview.Work, Problems: overview.Problems, HasInbox: !d.Vault().WantsInbox(id),
	}
	for _, standing := range overview.Identities {
		if standing.Name == id.Name {
			p.Awaits, p.Problems = standing.Report.Awaits, append(p.Problems, standing.Report.Problems()...)
		}
	}
	if p.Awaits != nil {
		var err error
		if p.Kept, err = keeper.StatusCall.Ask(r.Context(), d, id.Key.Public()); err != nil {
			p.Problems = append(p.Problems, err.Error())
		} else if p.Kept != nil {
			p.Ripe, p.LastStep, p.Left = p.Kept.Reached >= *p.Awaits, p.Kept.Reached+1 == *p.Awaits, roughly(p.Kept.ToNext)
		}
	}
	frame := d.Frame("Getting started")
	frame.Live = 1
	web.NewScreen[page](files, "welcome.html").Show(w, r, frame, p)
}

// Long tells whether more than the first level is wanted.
func (p page) Long() bool { return *p.Awaits > 0 }

// roughly is empty for a time that is not known.
func roughly(left time.Duration) string {
	switch {
	case left <= 0:
		return ""
	case left < 2*time.Hour:
		return web.Count(int64(left/time.Minute)+1, "minute")
	}
	return web.Count(int64(left/time.Hour)+1, "hour")
}
