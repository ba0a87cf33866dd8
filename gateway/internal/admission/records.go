package admission

import (
	"fmt"
	"slices"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

const recordsVersion = 1

// Records are what a backup keeps of the desk, or what another program's state knew of it.
type Records struct {
	Version  int           `json:"v"`
	Requests []Record      `json:"requests,omitempty"`
	Refused  []keys.Public `json:"refused,omitempty"`

	Invitations []InvitationRecord `json:"invitations,omitempty"`
}

// InvitationRecord needs no ID. Question is as in a Record.
type InvitationRecord struct {
	Invitation
	Question article.ID `json:"-"`
}

// Record needs a Group, a Gateway, a State and a Date.
type Record struct {
	Request
	// Letter brought the request, if that is known.
	Letter article.ID `json:"letter,omitzero"`
	// Question is the letter in which the operator was asked. It is never saved, since an
	// approval that outlived a backup could bring back a gateway that was removed since.
	Question article.ID `json:"-"`
}

// Save gives the desk's records, also while it runs.
func Save(j *journal.Journal) (Records, error) {
	b := openBook(j)
	records := Records{Version: recordsVersion, Refused: b.refusedKeys()}
	for _, r := range b.requests.All() {
		records.Requests = append(records.Requests, Record{Request: r.Request, Letter: r.Letter})
	}
	slices.SortFunc(records.Requests, func(a, b Record) int { return newestFirst(a.Request, b.Request) })
	for _, i := range b.allInvitations() {
		records.Invitations = append(records.Invitations, InvitationRecord{Invitation: i})
	}
	return records, b.session.Commit()
}

// Restore adds records to a journal. What the journal knows already stays.
func Restore(j *journal.Journal, records Records) error {
	if records.Version > recordsVersion {
		return fmt.Errorf("the desk's records are of version %d; restore them with a newer release", records.Version)
	}
	b := openBook(j)
	for _, key := range records.Refused {
		b.refused.Put(key.String(), key)
	}
	for _, record := range records.Invitations {
		i := invitation{Invitation: record.Invitation}
		if record.Question != (article.ID{}) {
			i.Questions, i.Told = []article.ID{record.Question}, true
		}
		if i.ID = invitationID(i.Network, i.Room); !b.invitations.Has(i.ID) {
			b.invitations.Put(i.ID, i)
		}
	}
	for _, record := range records.Requests {
		r := request{Request: record.Request, Letter: record.Letter}
		if r.ID = requestID(r.Group, r.Gateway); b.requests.Has(r.ID) {
			continue
		}
		if record.Question != (article.ID{}) {
			r.Questions, r.Told = []article.ID{record.Question}, Pending
		} else if r.State == Approved {
			r.State = Pending
		}
		b.requests.Put(r.ID, r)
	}
	return b.session.Commit()
}
