package gateway

import (
	"context"
	"encoding/json"
	"time"

	"unseenet-box/gateway/internal/control"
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
	// Leave takes the account on the network with that ID out of the room that Group names there, unless the settings have it.
	Leave Action = "leave"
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
	// Article is the Message-ID. ID names the message on the other network, and Account who sent it there.
	Group, Article, ID, Account string
	Author                      PublicKey
	At                          time.Time
	Retracted                   bool
}

// ErrNotRunning is what Ask gives if no gateway listens.
var ErrNotRunning = control.ErrNotRunning

// Ask has the gateway that runs behind a socket carry out a request. One that signs may take
// as long as a key must ripen, which Status shows. It is given up, and no work lost, when ctx ends.
func Ask(ctx context.Context, socket string, r Request) (Answer, error) {
	return control.Ask[Request, Answer](ctx, socket, r)
}
