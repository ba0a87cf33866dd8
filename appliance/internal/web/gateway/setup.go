package gatewayscreens

import (
	"net/http"
	"strconv"
	"strings"

	"unseenet-box/appliance/internal/gatewaying"
	"unseenet-box/appliance/internal/web"
)

// usualPolicy is true of every gateway on a box.
const usualPolicy = "Messages are carried as text, and nobody reads them first. Posts to other networks are limited by key. " +
	"The gateway keeps which key wrote each post that it sent, and nothing about where a post came from. " +
	"Authors who ask are left out, and their messages are removed."

type detailsForm struct {
	Name, Operator, Contact, Abuse, Policy, PerHour web.Field
	Listed, First, Agreed                           bool
	Duties                                          string
}

func (s screens) showDetails(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	if !v.SetUp {
		v.Details = gatewaying.Details{Policy: usualPolicy, Listed: true, PerHour: 10}
	}
	showDetails(w, r, v, strconv.Itoa(v.PerHour), nil)
}

func showDetails(w http.ResponseWriter, r *http.Request, v gatewaying.View, perHour string, err error) {
	f := detailsForm{
		Name: web.Field{Name: "name", Label: "The gateway's name", Value: v.Name, Required: true, Help: "Such as the name of your club or library."},
		Operator: web.Field{
			Name: "operator", Label: "Your public key", Value: v.Operator, Required: true,
			Help: "That of the Unseenet identity which answers for the gateway. It begins with “ed25519:”. Use one that you do not mind being tied to this place.",
		},
		Contact: web.Field{Name: "contact", Label: "Inbox for contact", Value: v.Contact, Help: "Leave it empty for that identity's own inbox."},
		Abuse: web.Field{
			Name: "abuse", Label: "Address for complaints", Value: v.Abuse,
			Help: "An e-mail address that people outside Unseenet can reach. You need one to send posts out of Unseenet.",
		},
		Policy:  web.Field{Name: "policy", Label: "Policy", Type: "textarea", Value: v.Policy, Required: true, Help: "What is filtered, and what is kept."},
		PerHour: web.Field{Name: "per-hour", Label: "Posts sent out in an hour, for each author", Value: perHour, Required: true, Help: "What is over that waits."},
		Listed:  v.Listed, First: !v.SetUp, Agreed: r.PostFormValue("duties") != "",
	}
	duties := web.Field{Name: "duties"}
	mark(err, &f.Name, &f.Operator, &f.Contact, &f.Abuse, &f.Policy, &f.PerHour, &duties)
	f.Duties = duties.Problem
	title := "Name and policy"
	if f.First {
		title = "Set up a gateway"
	}
	show(w, r, "details.html", frame(title, err), f)
}

func (s screens) saveDetails(w http.ResponseWriter, r *http.Request, v gatewaying.View) {
	typed := r.PostFormValue
	perHour, _ := strconv.Atoi(strings.TrimSpace(typed("per-hour"))) // 0 is refused
	v.Details = gatewaying.Details{
		Name: typed("name"), Operator: typed("operator"), Contact: typed("contact"), Abuse: typed("abuse"), Policy: typed("policy"),
		Listed: typed("listed") != "", PerHour: perHour,
	}
	var err error = gatewaying.Faults{"duties": "a gateway needs somebody who takes these duties on; tick the box if you do"}
	if v.SetUp || typed("duties") != "" {
		err = s.Manager.Describe(v.Details)
	}
	switch {
	case err != nil:
		showDetails(w, r, v, typed("per-hour"), err)
	case v.SetUp:
		web.Done(w, r, address, "Saved.")
	default:
		web.Done(w, r, address+"/add", "The gateway's keys are made. They are in each backup from now on.")
	}
}
