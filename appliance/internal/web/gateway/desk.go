package gatewayscreens

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/gateway"
)

type requestsPage struct {
	Status       *gateway.Status
	Open, Closed []gateway.Petition
	// Invited wait, and Turned were answered.
	Invited, Turned []gateway.Invitation
	Now             time.Time
}

func (s screens) requests(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	page := requestsPage{Status: v.Status, Open: waiting(v), Invited: invited(v), Now: s.Now()}
	if v.Status != nil {
		page.Closed = slices.DeleteFunc(slices.Clone(v.Status.Petitions), isOpen)
		page.Turned = slices.DeleteFunc(slices.Clone(v.Status.Invitations), func(i gateway.Invitation) bool { return i.State == "pending" })
	}
	f := frame("Requests and post", nil)
	f.Live = 5
	show(w, r, "requests.html", f, page)
}

type complaintsPage struct {
	Status   *gateway.Status
	Query    web.Field
	Found    []gateway.GroupExport
	Total    int64
	OptedOut []string
}

// complaints takes what is looked up by POST, so that no browser's history keeps it.
func (s screens) complaints(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	const shown = 50
	page := complaintsPage{Status: v.Status, Query: web.Field{
		Name: "id", Label: "The post's id, or an author's key", Value: strings.TrimSpace(r.PostFormValue("id")), Required: true,
		Help: "Its id on the other network, or its Message-ID in Unseenet.",
	}}
	var err error
	if page.Query.Value != "" {
		var answer gateway.Answer
		answer, err = s.Manager.Ask(r.Context(), gateway.Request{Action: gateway.ShowExports, ID: page.Query.Value})
		slices.SortStableFunc(answer.Exports, func(a, b gateway.GroupExport) int { return b.At.Compare(a.At) })
		page.Found, page.Total = answer.Exports[:min(len(answer.Exports), shown)], int64(len(answer.Exports))
	}
	for _, g := range groupsOf(v) {
		if g.Live != nil {
			page.OptedOut = append(page.OptedOut, g.Live.OptedOut...)
		}
	}
	slices.Sort(page.OptedOut)
	page.OptedOut = slices.Compact(page.OptedOut)
	show(w, r, "complaints.html", frame("Complaints", err), page)
}
