package gateway

import (
	"bytes"
	"encoding/json"
	"time"

	"unseenet-box/gateway/internal/engine"
)

// The reports are what --json prints. Scripts rely on them, so they share no type with the gateway's
// workings, and keys are only ever added. Every key is always there.

type statusReport struct {
	Key            PublicKey       `json:"key"`
	Networks       []networkReport `json:"networks"`
	Node           nodeReport      `json:"node"`
	Groups         []groupReport   `json:"groups"`
	Stopped        []PublicKey     `json:"stopped"`
	DirectoryError string          `json:"directory_error"`
	deskReport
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
	Group        string       `json:"group"`
	Network      string       `json:"network"`
	Source       string       `json:"source"`
	Direction    string       `json:"direction"`
	Portal       string       `json:"portal"`
	Admitted     bool         `json:"admitted"`
	Place        string       `json:"place"`
	Refusal      string       `json:"refusal"`
	NeedsKey     bool         `json:"needs_key"`
	Owner        *PublicKey   `json:"owner"`
	Offer        *offerReport `json:"offer"`
	Gateways     []PublicKey  `json:"gateways"`
	Rank         *int         `json:"rank"`
	Banned       []PublicKey  `json:"banned"`
	OptedOut     []string     `json:"opted_out"`
	Imported     int          `json:"imported"`
	Exported     int          `json:"exported"`
	Cancelled    int          `json:"cancelled"`
	Refused      int          `json:"refused"`
	SetAside     int          `json:"set_aside"`
	ImportsQueue int          `json:"waiting_imports"`
	ExportsQueue int          `json:"waiting_exports"`
	CancelsQueue int          `json:"waiting_cancels"`
	LastPass     *time.Time   `json:"last_pass"`
	Failing      bool         `json:"failing"`
	LastError    string       `json:"last_error"`
	LastErrorAt  *time.Time   `json:"last_error_at"`
}

type offerReport struct {
	To      PublicKey  `json:"to"`
	Expires *time.Time `json:"expires"`
}

type deskReport struct {
	Requests    []requestReport    `json:"requests"`
	Invitations []invitationReport `json:"invitations"`
	Posts       []postReport       `json:"posts"`
	DeskError   string             `json:"desk_error"`
}

type requestReport struct {
	ID       string     `json:"id"`
	At       *time.Time `json:"at"`
	State    string     `json:"state"`
	Reason   string     `json:"reason"`
	NeedsKey bool       `json:"needs_key"`
	Group    string     `json:"group"`
	Key      PublicKey  `json:"key"`
	Name     string     `json:"name"`
	Operator string     `json:"operator"`
	Contact  string     `json:"contact"`
	Network  string     `json:"network"`
	Account  string     `json:"account"`
	Member   string     `json:"member"`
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
	ID         string     `json:"id"`
	At         *time.Time `json:"at"`
	From       string     `json:"from"`
	SignedBy   *PublicKey `json:"signed_by"`
	ReplyInbox string     `json:"reply_inbox"`
	Subject    string     `json:"subject"`
	Text       string     `json:"text"`
	Note       string     `json:"note"`
}

type asidesReport struct {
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

type exportsReport struct {
	Exports []exportReport `json:"exports"`
}

type exportReport struct {
	ID        string     `json:"id"`
	At        *time.Time `json:"at"`
	Group     string     `json:"group"`
	Article   string     `json:"article"`
	Author    PublicKey  `json:"author"`
	Account   string     `json:"account"`
	Retracted bool       `json:"retracted"`
}

// StatusReport is the JSON of the command status, for an answer to ShowStatus.
func (a Answer) StatusReport() (json.RawMessage, error) {
	s := a.Status
	return encode(statusReport{
		Key: s.Key, Node: nodeReport{s.Node.Unreachable, s.Node.Ripening, s.Node.Upkeep},
		Networks: each(s.Networks, func(n NetworkStatus) networkReport { return networkReport{n.Network, n.Account, n.Trouble} }),
		Groups:   each(s.Groups, reportGroup), Stopped: listed(s.Stopped), DirectoryError: s.Directory, deskReport: reportDesk(s),
	})
}

func reportGroup(g GroupStatus) groupReport {
	r := groupReport{
		Group: g.Group, Network: g.Network, Source: g.Source, Direction: g.Direction, Portal: g.Portal,
		Admitted: g.Admitted, Place: g.Place, Refusal: g.Refusal + g.Closed, NeedsKey: g.NeedsKey, Owner: orNull(g.Owner),
		Gateways: listed(g.Gateways), Banned: listed(g.Banned), OptedOut: listed(g.OptedOut),
		Imported: g.Imported, Exported: g.Exported, Cancelled: g.Cancelled, Refused: g.Refused, SetAside: len(g.SetAside),
		ImportsQueue: g.Imports, ExportsQueue: g.Exports, CancelsQueue: g.Cancels,
		LastPass: inUTC(g.LastPass), Failing: g.Failing, LastError: g.LastError, LastErrorAt: inUTC(g.LastErrorAt),
	}
	if g.Offer != nil {
		r.Offer = &offerReport{g.Offer.To, inUTC(g.Offer.Expires)}
	}
	if g.Rank >= 0 {
		r.Rank = &g.Rank
	}
	return r
}

// DeskReport is the JSON of the command requests, for an answer to ShowStatus.
func (a Answer) DeskReport() (json.RawMessage, error) { return encode(reportDesk(a.Status)) }

func reportDesk(s Status) deskReport {
	return deskReport{
		Requests: each(s.Petitions, func(p Petition) requestReport {
			return requestReport{p.ID, inUTC(p.At), p.State, p.Reason, p.NeedsKey, p.Group, p.Key, p.Name, p.Operator, p.Contact, p.Network, p.Account, p.Member}
		}),
		Invitations: each(s.Invitations, func(i Invitation) invitationReport {
			return invitationReport{i.ID, inUTC(i.Date), i.State, i.Reason, i.Group, i.Network, i.Source, i.Title, i.By}
		}),
		Posts: each(s.Mail, func(m Mail) postReport {
			return postReport{m.ID, inUTC(m.Date), m.From, orNull(m.Sender), m.ReplyInbox, m.Subject, m.Text, m.Note}
		}),
		DeskError: s.Desk,
	}
}

// AsideReport is the JSON of the command set-aside, for an answer to ShowStatus.
func (a Answer) AsideReport() (json.RawMessage, error) {
	all := []asideReport{}
	for _, g := range a.Status.Groups {
		all = append(all, each(g.SetAside, func(m engine.Aside) asideReport {
			return asideReport{m.ID, inUTC(m.At), g.Group, m.Author, m.Why, m.Releasable}
		})...)
	}
	return encode(asidesReport{all})
}

// ExportsReport is the JSON of the command exports, for an answer to ShowExports.
func (a Answer) ExportsReport() (json.RawMessage, error) {
	return encode(exportsReport{each(a.Exports, func(x GroupExport) exportReport {
		return exportReport{x.ID, inUTC(x.At), x.Group, x.Article, x.Author, x.Account, x.Retracted}
	})})
}

// encode leaves the brackets of a Message-ID as they are.
func encode[R any](report R) (json.RawMessage, error) {
	var text bytes.Buffer
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	err := out.Encode(report)
	return bytes.TrimSpace(text.Bytes()), err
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

func orNull(key PublicKey) *PublicKey {
	if key == "" {
		return nil
	}
	return &key
}

func inUTC(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}
