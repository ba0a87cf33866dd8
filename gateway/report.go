package gateway

import (
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/keys"
)

// The reports are what --json prints. Scripts rely on them, so they share no type with the gateway's
// workings, and keys are only ever added. Every key is always there.

// StatusReport is that of the command status.
type StatusReport struct {
	Key            keys.Public     `json:"key"`
	Networks       []networkReport `json:"networks"`
	Node           nodeReport      `json:"node"`
	Groups         []groupReport   `json:"groups"`
	Stopped        []keys.Public   `json:"stopped"`
	DirectoryError string          `json:"directory_error"`
	DeskReport
}

type networkReport struct {
	Network string `json:"network"`
	Account string `json:"account"`
	Error   string `json:"error"`
}

type nodeReport struct {
	Error      string `json:"error"`
	Ripening   string `json:"ripening"`
	InboxError string `json:"inbox_error"`
}

type groupReport struct {
	Group        string        `json:"group"`
	Network      string        `json:"network"`
	Source       string        `json:"source"`
	Direction    string        `json:"direction"`
	Portal       string        `json:"portal"`
	Admitted     bool          `json:"admitted"`
	Place        string        `json:"place"`
	Refusal      string        `json:"refusal"`
	NeedsKey     bool          `json:"needs_key"`
	Owner        *keys.Public  `json:"owner"`
	Offer        *offerReport  `json:"offer"`
	Gateways     []keys.Public `json:"gateways"`
	Rank         *int          `json:"rank"`
	Banned       []keys.Public `json:"banned"`
	OptedOut     []string      `json:"opted_out"`
	Imported     int           `json:"imported"`
	Exported     int           `json:"exported"`
	Cancelled    int           `json:"cancelled"`
	Refused      int           `json:"refused"`
	SetAside     int           `json:"set_aside"`
	ImportsQueue int           `json:"waiting_imports"`
	ExportsQueue int           `json:"waiting_exports"`
	CancelsQueue int           `json:"waiting_cancels"`
	LastPass     *time.Time    `json:"last_pass"`
	Failing      bool          `json:"failing"`
	LastError    string        `json:"last_error"`
	LastErrorAt  *time.Time    `json:"last_error_at"`
}

type offerReport struct {
	To      keys.Public `json:"to"`
	Expires *time.Time  `json:"expires"`
}

// DeskReport is that of the command requests.
type DeskReport struct {
	Requests    []requestReport    `json:"requests"`
	Invitations []invitationReport `json:"invitations"`
	Posts       []postReport       `json:"posts"`
	DeskError   string             `json:"desk_error"`
}

type requestReport struct {
	ID       string      `json:"id"`
	At       *time.Time  `json:"at"`
	State    string      `json:"state"`
	Reason   string      `json:"reason"`
	NeedsKey bool        `json:"needs_key"`
	Group    string      `json:"group"`
	Key      keys.Public `json:"key"`
	Name     string      `json:"name"`
	Operator string      `json:"operator"`
	Contact  string      `json:"contact"`
	Network  string      `json:"network"`
	Account  string      `json:"account"`
	Member   string      `json:"member"`
}

type invitationReport struct {
	ID      string     `json:"id"`
	At      *time.Time `json:"at"`
	State   string     `json:"state"`
	Reason  string     `json:"reason"`
	Group   string     `json:"group"`
	Network string     `json:"network"`
	Source  string     `json:"source"`
	Title   string     `json:"title"`
	By      string     `json:"by"`
}

type postReport struct {
	ID         string       `json:"id"`
	At         *time.Time   `json:"at"`
	From       string       `json:"from"`
	SignedBy   *keys.Public `json:"signed_by"`
	ReplyInbox string       `json:"reply_inbox"`
	Subject    string       `json:"subject"`
	Text       string       `json:"text"`
	Note       string       `json:"note"`
}

// AsideReport is that of the command set-aside.
type AsideReport struct {
	SetAside []asideReport `json:"set_aside"`
}

type asideReport struct {
	ID         string     `json:"id"`
	At         *time.Time `json:"at"`
	Group      string     `json:"group"`
	Author     string     `json:"author"`
	Reason     string     `json:"reason"`
	Releasable bool       `json:"releasable"`
}

// ExportsReport is that of the command exports.
type ExportsReport struct {
	Exports []exportReport `json:"exports"`
}

type exportReport struct {
	ID        string      `json:"id"`
	At        *time.Time  `json:"at"`
	Group     string      `json:"group"`
	Article   string      `json:"article"`
	Author    keys.Public `json:"author"`
	Account   string      `json:"account"`
	Retracted bool        `json:"retracted"`
}

// StatusReport is of an answer to ShowStatus.
func (a Answer) StatusReport() StatusReport {
	s := a.Status
	return StatusReport{
		Key: s.Key, Node: nodeReport{s.Node.Unreachable, s.Node.Ripening, s.Node.Upkeep},
		Networks: each(s.Networks, func(n NetworkStatus) networkReport { return networkReport{n.Network, n.Account, n.Trouble} }),
		Groups:   each(s.Groups, reportGroup), Stopped: listed(s.Stopped), DirectoryError: s.Directory, DeskReport: a.DeskReport(),
	}
}

func reportGroup(g GroupStatus) groupReport {
	r := groupReport{
		Group: g.Group, Network: g.Network, Source: g.Source, Direction: g.Direction, Portal: g.Portal,
		Admitted: g.Admitted, Place: g.Place, Refusal: g.Refusal + g.Closed, NeedsKey: g.NeedsKey,
		Gateways: listed(g.Gateways), Banned: listed(g.Banned), OptedOut: listed(g.OptedOut),
		Imported: g.Imported, Exported: g.Exported, Cancelled: g.Cancelled, Refused: g.Refused, SetAside: len(g.SetAside),
		ImportsQueue: g.Imports, ExportsQueue: g.Exports, CancelsQueue: g.Cancels,
		LastPass: inUTC(g.LastPass), Failing: g.Failing, LastError: g.LastError, LastErrorAt: inUTC(g.LastErrorAt),
	}
	if g.Owner != (keys.Public{}) {
		r.Owner = &g.Owner
	}
	if g.Offer != nil {
		r.Offer = &offerReport{g.Offer.To, inUTC(g.Offer.Expires)}
	}
	if g.Rank >= 0 {
		r.Rank = &g.Rank
	}
	return r
}

// DeskReport is of an answer to ShowStatus.
func (a Answer) DeskReport() DeskReport {
	return DeskReport{
		Requests: each(a.Status.Petitions, func(p Petition) requestReport {
			return requestReport{p.ID, inUTC(p.At), p.State, p.Reason, p.NeedsKey, p.Group, p.Key, p.Name, p.Operator, p.Contact, p.Network, p.Account, p.Member}
		}),
		Invitations: each(a.Status.Invitations, func(i Invitation) invitationReport {
			return invitationReport{i.ID, inUTC(i.Date), string(i.State), i.Reason, i.Group, i.Network, i.Source, i.Title, i.By}
		}),
		Posts: each(a.Status.Mail, func(m admission.Mail) postReport {
			return postReport{m.ID, inUTC(m.Date), m.From, m.Sender, m.ReplyInbox, m.Subject, m.Text, m.Note}
		}),
		DeskError: a.Status.Desk,
	}
}

// AsideReport is of an answer to ShowStatus.
func (a Answer) AsideReport() AsideReport {
	all := []asideReport{}
	for _, g := range a.Status.Groups {
		all = append(all, each(g.SetAside, func(m engine.Aside) asideReport {
			return asideReport{m.ID, inUTC(m.At), g.Group, m.Author, m.Why, m.Releasable}
		})...)
	}
	return AsideReport{all}
}

// ExportsReport is of an answer to ShowExports.
func (a Answer) ExportsReport() ExportsReport {
	return ExportsReport{each(a.Exports, func(x GroupExport) exportReport {
		return exportReport{x.ID, inUTC(x.At), x.Group, x.Article.String(), x.Author, x.Account, x.Retracted}
	})}
}

// each and listed never give nil, which JSON has as null.
func each[T, R any](items []T, report func(T) R) []R {
	all := make([]R, len(items))
	for i, item := range items {
		all[i] = report(item)
	}
	return all
}

func listed[T any](items []T) []T { return append([]T{}, items...) }

func inUTC(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}
