// Package person is the desk's part in which a person sees and changes their state, and reads and writes in their groups.
package person

import (
	"context"
	"crypto/rand"
	"embed"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/vault"
)

//go:embed *.html
var files embed.FS

// The two tabs.
const readPath, youPath = "/me/read", "/me/you"

type part struct {
	*desk.Desk
	library *reading.Library
	// sitting begins the token of every form since unlocking.
	sitting string

	mu sync.Mutex
	// known is what the reader is answered from, and screens the reader with its tabs.
	known   *known
	screens http.Handler
	tabs    []web.Link
	// marked are the groups with read marks that have not been advanced, and lookedUp those that the node was asked for, and when.
	marked   map[string]bool
	lookedUp map[string]time.Time
	// sendings are by a draft's token.
	sendings map[string]sending
}

// Part adds the tabs "Groups" and "You".
func Part(d *desk.Desk) {
	p := &part{
		Desk: d, library: reading.New(reading.Options{Connect: d.Client, Now: d.Now}), sitting: rand.Text()[:8],
		marked: map[string]bool{}, lookedUp: map[string]time.Time{}, sendings: map[string]sending{},
	}
	d.Tab(readPath+"/", "Groups")
	d.Tab(youPath, "You")
	d.Handle(readPath+"/", p.read)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET " + readPath + "/timeline":   p.timeline,
		"GET " + readPath + "/write":      p.compose,
		"POST " + readPath + "/write":     p.send,
		"GET " + readPath + "/sent":       p.showSent,
		"GET " + readPath + "/withdraw":   p.askToWithdraw,
		"POST " + readPath + "/withdraw":  p.withdraw,
		"POST " + readPath + "/subscribe": p.subscribe,
		"POST " + readPath + "/caught-up": p.markAllRead,
		"GET " + youPath:                  p.menu,
		"GET " + youPath + "/groups":      p.groups,
		"POST " + youPath + "/groups":     p.changeGroup,
		"GET " + youPath + "/people":      p.people,
		"POST " + youPath + "/people":     p.findPerson,
		"GET " + youPath + "/person":      p.person,
		"POST " + youPath + "/person":     p.changePerson,
		"GET " + youPath + "/threads":     p.threads,
		"POST " + youPath + "/threads":    p.markThread,
		"GET " + youPath + "/drafts":      p.drafts,
		"POST " + youPath + "/drafts":     p.discard,
		"GET " + youPath + "/settings":    p.settings,
		"POST " + youPath + "/settings":   p.saveSettings,
		"GET " + youPath + "/rules":       p.rules,
		"POST " + youPath + "/rules":      p.saveRules,
		"GET " + youPath + "/identities":  p.identities,
		"GET " + youPath + "/local":       p.askToKeepLocal,
		"POST " + youPath + "/local":      p.setLocal,
	} {
		d.Handle(pattern, handler)
	}
	d.BeforeSync(func(ctx context.Context, _ *desk.Round) error { p.advanceMarks(ctx); return nil })
	d.AtEject(func(ctx context.Context) error { p.advanceMarks(ctx); return nil })
}

// at gives a path with a query of names and values in turn, less the empty ones.
func at(path string, pairs ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return path + "?" + query.Encode()
}

// frame is for a screen under "You".
func (p *part) frame(title string) web.Frame {
	frame := p.Frame(title)
	frame.Back, frame.Style = web.Link{To: youPath, Text: "You"}, readPath+"/style.css"
	return frame
}

func show[T any](w http.ResponseWriter, r *http.Request, file string, frame web.Frame, view T) {
	web.NewScreen[T](files, "parts.html", file).Show(w, r, frame, view)
}

// change keeps an edit. A clock in doubt gives it the zero time: one dated years ahead would beat every later change.
func (p *part) change(ctx context.Context, edit func(v *vault.Vault, now time.Time) error) error {
	var now time.Time
	if p.Clock(ctx) == nil {
		now = p.Now()
	}
	return p.Change(func(v *vault.Vault) error { return edit(v, now) })
}

// done ends a form that has nothing typed in it.
func done(w http.ResponseWriter, r *http.Request, err error, to, message string) {
	if err != nil {
		refuse(w, r, err)
		return
	}
	web.Done(w, r, to, message)
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	web.Fail(w, r, http.StatusUnprocessableEntity, "That cannot be done", web.Sentence(plainly(err).Error()))
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return plainly(err).Error()
}
