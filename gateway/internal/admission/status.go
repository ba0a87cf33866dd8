package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"unseenet-box/internal/keys"
)

// Place is the gateway's in a group, in words for the operator.
type Place string

// The places.
const (
	Unseen  Place = "not looked up yet"
	Missing Place = "not on the node"
	Serving Place = "serving"
	Outside Place = "not admitted"
	Asked   Place = "waiting for admission"
	Refused Place = "declined"
	Removed Place = "removed"
)

// Status is the desk as the operator sees it. Its texts are strangers'.
type Status struct {
	Groups []GroupStatus `json:"groups"`
	// Requests, Invitations and Mail have the newest first.
	Invitations []Invitation  `json:"invitations"`
	Requests    []Request     `json:"requests"`
	Mail        []Mail        `json:"mail"`
	Refused     []keys.Public `json:"refused"`
	// Dropped counts the requests and posts that a full desk has let go, and Unsent the letters that wait.
	Dropped   int    `json:"dropped"`
	Unsent    int    `json:"unsent"`
	LastError string `json:"last_error,omitempty"`
	// OperatorUnreachable is set while the operator's inbox is missing or refuses a letter.
	OperatorUnreachable bool `json:"operator_unreachable,omitempty"`
}

// GroupStatus is a group as its manifest last showed it.
type GroupStatus struct {
	Group   string    `json:"group"`
	Place   Place     `json:"place"`
	Asked   time.Time `json:"asked,omitzero"`
	Refusal string    `json:"refusal,omitempty"`

	Owner  keys.Public   `json:"owner,omitzero"`
	Offer  *Offer        `json:"offer,omitempty"`
	Banned []keys.Public `json:"banned,omitempty"`
	// NeedsKey is set while the gateway's own group is missing, or lags behind the settings. Create mends that.
	NeedsKey bool `json:"needs_key,omitempty"`
}

// Status reads only the journal.
func (d *Desk) Status() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := Status{Refused: d.refusedKeys(), Dropped: d.tally().Dropped, Invitations: d.allInvitations()}
	s.LastError = strings.Join(slices.Compact(slices.Sorted(maps.Values(d.lastErrors))), "\n")
	for _, g := range d.groups() {
		s.Groups = append(s.Groups, d.statusOf(g))
	}
	for _, r := range d.requests.All() {
		if !r.open() || !r.Checked.IsZero() {
			s.Requests = append(s.Requests, r.Request)
		}
	}
	slices.SortFunc(s.Requests, newestFirst)
	for _, m := range slices.Backward(d.allMail()) {
		if !m.Dismissed {
			s.Mail = append(s.Mail, m.Mail)
		}
	}
	for _, l := range d.outbox.All() {
		s.Unsent++
		s.OperatorUnreachable = s.OperatorUnreachable || l.Inbox == d.o.Contact && !l.Refused.IsZero()
	}
	return s
}

// Of gives a group's status, which is Unseen for one that is not the desk's.
func (s Status) Of(group string) GroupStatus {
	for _, g := range s.Groups {
		if g.Group == group {
			return g
		}
	}
	return GroupStatus{Group: group, Place: Unseen}
}

func newestFirst(a, b Request) int {
	return cmp.Or(b.Date.Compare(a.Date), strings.Compare(a.ID, b.ID))
}

func (b book) refusedKeys() (all []keys.Public) {
	for _, key := range b.refused.All() {
		all = append(all, key)
	}
	slices.SortFunc(all, func(a, b keys.Public) int { return strings.Compare(a.String(), b.String()) })
	return all
}

func (d *Desk) statusOf(g Group) GroupStatus {
	kept, _ := d.standings.Get(g.ID)
	s := GroupStatus{Group: g.ID, Asked: kept.Asked, Refusal: kept.Refusal}
	m, looked := d.manifests[g.ID]
	switch {
	case !looked:
		s.Place = Unseen
	case m == nil:
		s.Place, s.NeedsKey = Missing, !g.Join
	case d.serves(m):
		s.Place = Serving
		s.NeedsKey = !g.Join && len(m.FormerOwners) == 0 && !d.settingsOf(g).over(m.Fields, kept.Settings).Equal(m.Fields)
	case kept.Served:
		s.Place = Removed
	case kept.Refusal != "":
		s.Place = Refused
	case !kept.Asked.IsZero():
		s.Place = Asked
	default:
		s.Place, s.NeedsKey = Outside, !g.Join
	}
	if m != nil {
		s.Owner, s.Offer, s.Banned = m.Owner, openOffer(m.Fields, d.o.Now()), m.Banned
	}
	return s
}
