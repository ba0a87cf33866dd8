package person

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/person"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
)

// Limits on what is shown, in characters.
const maxName, maxTitle = 64, 128

type group struct{ ID, Name, Fingerprint, To string }

func groupOf(id string) group {
	name, fingerprint, _ := strings.Cut(markdown.Line(id, 2*maxTitle), "@")
	return group{id, name, fingerprint, reader.GroupPath(readPath, id)}
}

// subscriptions describes every one, by its ID alone where the node cannot.
func (p *part) subscriptions(ctx context.Context) ([]reading.Listing, error) {
	ids := slices.Sorted(maps.Keys(p.learn().subscribed))
	p.lookUpFeeds(ctx)
	described, err := p.library.Describe(ctx, ids)
	all := make([]reading.Listing, len(ids))
	for i, id := range ids {
		all[i].ID = id
		if at := slices.IndexFunc(described, func(g reading.Listing) bool { return g.ID == id }); at >= 0 {
			all[i] = described[at]
		}
	}
	return all, err
}

type groupRow struct {
	Group                    group
	Title                    string
	Absent, Fits, InTimeline bool
}

type groupsView struct {
	Rows    []groupRow
	Address web.Field
}

func (p *part) groups(w http.ResponseWriter, r *http.Request) { p.showGroups(w, r, "", nil) }

func (p *part) showGroups(w http.ResponseWriter, r *http.Request, typed string, refusal error) {
	all, _ := p.subscriptions(r.Context()) // they can be left while the node is away
	choices := p.Vault().Entries(state.Timeline)
	view := groupsView{Address: web.Field{
		Name: "address", Label: "Subscribe by address", Value: typed, Problem: problem(refusal), Required: true,
		Help: "A group's whole name with the letters after its @, or its unseenet: address.",
	}}
	for _, g := range all {
		view.Rows = append(view.Rows, groupRow{groupOf(g.ID), markdown.Line(g.Title, maxTitle), g.Type == "", person.FitsTimeline(g), person.InTimeline(g, choices[g.ID])})
	}
	frame := p.frame("Groups and timeline")
	if refusal != nil {
		frame.Problem = "nothing was changed; see below"
	}
	show(w, r, "groups.html", frame, view)
}

func (p *part) setSubscribed(ctx context.Context, id string, on bool) error {
	if _, _, ok := manifest.SplitID(id); on && !ok {
		return errors.New("that is no group's address; one looks like alt.gardens@ph5fc5hop5232qsz")
	}
	return p.change(ctx, func(v *vault.Vault, now time.Time) error {
		if on {
			return v.Put(state.Subscribed, id, canon.Object(), now)
		}
		return person.Leave(v, id, now)
	})
}

// subscribe is the button on a group's own screen.
func (p *part) subscribe(w http.ResponseWriter, r *http.Request) {
	id, on, message := r.FormValue("group"), r.FormValue("on") != "", "You have unsubscribed."
	if on {
		message = "You have subscribed. Nobody is told."
	}
	done(w, r, p.setSubscribed(r.Context(), id, on), reader.GroupPath(readPath, id), message)
}

func (p *part) changeGroup(w http.ResponseWriter, r *http.Request) {
	const here = youPath + "/groups"
	switch id, do := r.PostFormValue("group"), r.PostFormValue("do"); do {
	case "leave":
		done(w, r, p.setSubscribed(r.Context(), id, false), here, "You have unsubscribed.")
	case "in", "out":
		found, err := p.library.Describe(r.Context(), []string{id})
		if err == nil {
			err = p.change(r.Context(), func(v *vault.Vault, now time.Time) error {
				return person.SetTimeline(v, append(found, reading.Listing{})[0], do == "in", now)
			})
		}
		done(w, r, err, here, "The timeline is changed.")
	default:
		typed := r.PostFormValue("address")
		address, _ := markdown.ParseAddress(strings.TrimSpace(typed))
		if err := p.setSubscribed(r.Context(), cmp.Or(address.Group, strings.ToLower(strings.TrimLeft(strings.TrimSpace(typed), "!"))), true); err != nil {
			p.showGroups(w, r, typed, err)
			return
		}
		web.Done(w, r, here, "You have subscribed. Nobody is told.")
	}
}
