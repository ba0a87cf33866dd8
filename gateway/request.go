package gateway

import (
	"context"
	"encoding/json"
	"time"

	"unseenet-box/gateway/internal/admission"
	"unseenet-box/gateway/internal/control"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/keys"
)

// Action is what a Request asks for.
type Action string

// The actions. Without a Group, bans, retractions and opt-outs hold in every group that they fit.
const (
	// ShowStatus gives Answer.Status.
	ShowStatus Action = "status"
	// ShowExports gives Answer.Exports of Group; with an ID, only those with that id or author's key.
	ShowExports Action = "exports"
	// Save gives Answer.Saved, for a backup.
	Save Action = "save"

	// CreateGroups publishes the manifests of the gateway's own groups; with an ID, those of that network.
	CreateGroups Action = "create-groups"
	// Approve and Refuse answer the petition or invitation with that ID. Refuse tells its sender the Reason,
	// and also ends the carrying of a room that was approved. A room needs no group key, and may be given a Name.
	Approve Action = "approve"
	Refuse  Action = "refuse"
	// Dismiss takes the private post with that ID off the desk.
	Dismiss Action = "dismiss"
	// AskAgain asks the owner of Group once more for leave to serve it.
	AskAgain Action = "ask-again"
	// Admit adds the gateway with that Key to Group, and RemoveGateway takes it out.
	Admit         Action = "admit"
	RemoveGateway Action = "remove-gateway"
	// HandOver offers Group to Key. Accept takes it for the group key.
	HandOver Action = "hand-over"
	Accept   Action = "accept"
	// Ban and Unban change Group's manifest, for all its gateways.
	Ban   Action = "ban"
	Unban Action = "unban"

	// Stop and Allow are Ban and Unban at this gateway alone, in all its groups.
	Stop  Action = "stop"
	Allow Action = "allow"
	// Retract takes back the message with that ID, on either network.
	Retract Action = "retract"
	// OptOut cancels what the foreign author with that ID wrote, and imports no more of it until OptIn.
	OptOut Action = "opt-out"
	OptIn  Action = "opt-in"
	// Release tries the message with that ID again, which was set aside.
	Release Action = "release"

	// SignIn is LogIn on the network with that ID, with Settings and Password, and gives Answer.Secret.
	// SignOut makes that network's present token worthless.
	SignIn  Action = "sign-in"
	SignOut Action = "sign-out"
)

// NeedsGroupKey is true of the actions that sign a manifest.
func (a Action) NeedsGroupKey() bool {
	switch a {
	case CreateGroups, Approve, Admit, RemoveGateway, HandOver, Accept, Ban, Unban:
		return true
	}
	return false
}

// Request is anything that an operator asks of a gateway. Its texts may be as they were typed.
type Request struct {
	Action Action
	// Group is a Group ID, or its name, or the group's id on the other network.
	Group           string `json:",omitzero"`
	Key, ID, Reason string `json:",omitzero"`
	Name            string `json:",omitzero"`
	Password        Secret `json:",omitzero"`
	// GroupKey is forgotten when the request ends. Without it that of Options is used, if there is one.
	GroupKey Key `json:",omitzero"`
	// Settings are for CreateGroups, if they may be newer than those that the gateway runs with.
	Settings *Config `json:",omitzero"`
}

// Answer is what came of a Request, also of one that failed in part.
type Answer struct {
	// Said has a line for each thing that was done.
	Said    []string        `json:",omitzero"`
	Status  Status          `json:",omitzero"`
	Exports []GroupExport   `json:",omitzero"`
	Saved   json.RawMessage `json:",omitzero"`
	Secret  Secret          `json:",omitzero"`
}

// GroupExport says which key wrote a message that left Unseenet (UN-RFC 0023 section 6.2).
type GroupExport struct {
	Group string `json:"group"`
	engine.Export
}

// Status is a gateway as its operator sees it. Many of its texts are strangers'.
type Status struct {
	Key         keys.Public
	Networks    []NetworkStatus
	Node        home.Standing
	Groups      []GroupStatus
	Petitions   []Petition
	Invitations []Invitation
	// Mail are the private posts that are neither requests nor submissions.
	Mail    []admission.Mail
	Stopped []keys.Public
	// AnnounceAt is when the announcement is renewed at the latest, if there is one.
	AnnounceAt time.Time
	// Desk and Directory are why requests are not read and the gateway is not announced, or "".
	Desk, Directory string
	Tally           Tally
}

// Invitation is a room's wish to be gatewayed (UN-RFC 0037 section 6). Its State is "pending", "approved" or "declined".
type Invitation = admission.Invitation

// NetworkStatus is the gateway's account on a network.
type NetworkStatus struct {
	// Account is what to invite or to name there.
	Network, Account string
	// Trouble is why its server cannot be used. It is known once Checked is set, which it never is for Nostr's many.
	Trouble string
	Checked bool
}

// GroupStatus has a group's gateways, this one's rank, the backlog and the last error.
type GroupStatus struct {
	engine.Status
	Network, Source, Direction string
	// Portal is the entry that the group's manifest must have in portals. It is "" for a gatewayed group.
	Portal string `json:",omitzero"`
	// Invited is what the settings would say of a room that is carried because its invitation was approved.
	Invited *Group `json:",omitzero"`
	// Joined is another owner's group. Admitted is false until a manifest is seen that lists this gateway.
	Joined, Admitted bool
	// Place says in words where the gateway stands in the group, and Refusal why it was declined.
	Place, Refusal string
	// Owner is zero until a manifest is seen.
	Owner  keys.Public
	Offer  *admission.Offer
	Banned []keys.Public
	// NeedsKey is set while the gateway's own group is missing or lags behind the settings, which CreateGroups mends.
	NeedsKey bool
}

// Petition is another gateway's request to help serve a group (UN-RFC 0038 section 3.2).
type Petition struct {
	ID, Group                                 string
	Key                                       keys.Public
	Network, Name, Account, Operator, Contact string
	// Member says in words whether the other network has admitted the account.
	Member string
	// State is "pending", "approved" or "refused".
	State, Reason string
	// NeedsKey marks a pending one that the operator has approved by letter.
	NeedsKey bool
	At       time.Time
}

// Tally counts messages by network, in the shape of unseenet-gateway's stats.
type Tally struct {
	Version  int                       `json:"v,omitempty"`
	Imported map[string]int            `json:"imported"`
	Skipped  map[string]map[string]int `json:"skipped"`
	Exported map[string]int            `json:"exported,omitempty"`
}

// ErrNotRunning is what Ask gives if no gateway listens.
var ErrNotRunning = control.ErrNotRunning

// Ask has the gateway that runs behind a socket carry out a request. One that signs may take
// as long as a key must ripen, which Status shows. It is given up, and no work lost, when ctx ends.
func Ask(ctx context.Context, socket string, r Request) (Answer, error) {
	return control.Ask[Request, Answer](ctx, socket, r)
}
