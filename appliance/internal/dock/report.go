package dock

import (
	"slices"
	"time"

	"unseenet-box/internal/ripen"
)

// Report is what a docking did. Its JSON is described in docs/stick/dock.md, and
// programs rely on it: add to it, but change nothing.
type Report struct {
	// OK is false if there is an Error at any depth.
	OK         bool   `json:"ok"`
	Vault      string `json:"vault"`
	Node       string `json:"node"`
	Written    bool   `json:"vault_written"`
	SafetyCopy string `json:"safety_copy"`
	// Error stopped the whole docking.
	Error      *Problem   `json:"error"`
	Identities []Identity `json:"identities"`
	// Linked names the identities that published at the same time, if several did.
	Linked []string `json:"linked"`
}

func newReport(node string) Report {
	return Report{Node: node, Identities: []Identity{}, Linked: []string{}}
}

// Unreachable reports a docking that did not begin, because there is no way to the node.
func Unreachable(node string, why error) Report {
	report := newReport(node)
	report.Error = ProblemOf(failure(CodeUnreachable, "the node at %s cannot be reached: %w", node, why))
	return report
}

// Identity is what happened to one identity.
type Identity struct {
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
	Default     bool   `json:"default"`
	InUse       bool   `json:"in_use"`
	// Expires is when the first of its groups does.
	Expires *time.Time   `json:"expires"`
	RenewAt *time.Time   `json:"renew_at"`
	State   StateOutcome `json:"state"`
	Changes
	Groups []Group  `json:"groups"`
	Error  *Problem `json:"error"`
	// Awaits is the level to which a key without an inbox must ripen, before the node takes anything from it.
	Awaits *ripen.Level `json:"awaits_level,omitempty"`
	// Held is set if it has something to publish, which the Plan held back.
	Held bool `json:"-"`
}

// Posted tells whether the identity published anything.
func (id Identity) Posted() bool {
	return slices.ContainsFunc(id.Groups, func(g Group) bool { return g.Outcome.posted() })
}

// Failed tells whether it has an Error at any depth.
func (id Identity) Failed() bool {
	return id.Error != nil || slices.ContainsFunc(id.Groups, func(g Group) bool { return g.Error != nil })
}

// StateOutcome is what became of an identity's state.
type StateOutcome string

// The outcomes for a state.
const (
	StateInStep        StateOutcome = "in_step"
	StatePublished     StateOutcome = "published"
	StatePending       StateOutcome = "pending"
	StateLocal         StateOutcome = "local"
	StateNotDefault    StateOutcome = "not_default"
	StateOtherIdentity StateOutcome = "other_identity"
	StateRemoved       StateOutcome = "removed"
	StateNotSynced     StateOutcome = "not_synced"
)

// Changes are what a merge brought to the vault, and to the network.
type Changes struct {
	Received Counts `json:"received"`
	Sent     Counts `json:"sent"`
}

// Counts are of entries added, changed or removed.
type Counts struct {
	Groups      int `json:"groups"`
	People      int `json:"people"`
	Contacts    int `json:"contacts"`
	Ignored     int `json:"ignored"`
	Hidden      int `json:"hidden"`
	ClosedChats int `json:"closed_chats"`
	Settings    int `json:"settings"`
}

// Group is what happened to one key-bound group.
type Group struct {
	Name    string     `json:"name"`
	ID      string     `json:"id"`
	Fetched bool       `json:"fetched"`
	Outcome Outcome    `json:"outcome"`
	Serial  int64      `json:"serial"`
	Expires *time.Time `json:"expires"`
	Error   *Problem   `json:"error"`
}

// Outcome is what became of a group.
type Outcome string

// The outcomes for a group. The first three were read back from the node.
const (
	Published  Outcome = "published"
	Renewed    Outcome = "renewed"
	Restored   Outcome = "restored"
	Current    Outcome = "current"
	PutOff     Outcome = "put_off"
	NotCarried Outcome = "not_carried"
	KeptLocal  Outcome = "kept_local"
	Removed    Outcome = "removed"
	Failed     Outcome = "failed"
)

func (o Outcome) posted() bool { return o == Published || o == Renewed || o == Restored }

func (r *Report) conclude() {
	r.OK = r.Error == nil
	var posted []string
	for _, id := range r.Identities {
		r.OK = r.OK && !id.Failed()
		if id.Posted() {
			posted = append(posted, id.Name)
		}
	}
	if len(posted) > 1 {
		r.Linked = posted
	}
}
