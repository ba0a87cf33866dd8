// Package engine takes a gateway's turns in one group (UN-RFC 0023 and 0038). It is a state machine over
// a clock: it starts no goroutine, and knows no network.
package engine

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// ErrNotAdmitted is a gateway that the group's manifest does not list, or bans. It reads, and writes nothing.
var ErrNotAdmitted = errors.New("this gateway is not among the group's gateways; the group's owner must admit it")

// PortalName stands for a portal where Save and Records have a Group ID, since a group may have several.
func PortalName(group string, p network.Profile) string {
	return group + " " + p.Network + " " + p.Source
}

// ErrNoPortal is a portal that the group's manifest does not open. It is also ErrNotAdmitted.
var ErrNoPortal = errors.New("the portal is closed")

// Options are all that an engine uses. Limits, Log, Clock and Sleep may be nil.
type Options struct {
	Node   home.Node
	Source network.Source
	// Group is the Group ID.
	Group string
	// Portal makes Source, a network.Counterpart, the group's portal (UN-RFC 0023 section 3.5).
	// Of Policy, Export, All and MinPostage do not apply then.
	Portal bool
	// Limits is one for all of a gateway's engines.
	Limits  *Limits
	Journal *journal.Journal
	Policy  Policy
	Now     func() time.Time
	// Sleep lets a few seconds of Now pass.
	Sleep func(context.Context, time.Duration)
	// Clock says why the time cannot be trusted. Nothing is signed until it can.
	Clock  func() error
	Random io.Reader
	Log    *slog.Logger
}

// Policy is the operator's part of the rules.
type Policy struct {
	// Name is the From of letters to authors.
	Name string
	// Export is direction "both". The manifest must say so too.
	Export bool
	// All imports what the source held before the group was served.
	All bool
	// Interval is the longest time between two passes: a minute if zero.
	Interval time.Duration
	// MaxDelay bounds the random wait before an export (UN-RFC 0023 section 5.2).
	MaxDelay time.Duration
	// PerKey and PerGroup are exports an hour: 10 and 120 if zero. What is over them waits.
	PerKey, PerGroup int
	// MinPostage, in bits, is asked of a submission or its envelope, besides the group's own minimum.
	MinPostage int
	// Refuses tells whether the operator has stopped a key here (UN-RFC 0023 section 6.2). It may be nil.
	Refuses func(keys.Public) bool
}

// Status is a group as the operator sees it.
type Status struct {
	Progress
	// Gateways are in the order of their ranks.
	Gateways []keys.Public
}

// Progress is how far this gateway is with a group.
type Progress struct {
	Group string
	// Rank is -1 unless this is known to be one of the group's gateways.
	Rank    int
	Stagger time.Duration
	// Imported, Exported, Cancelled and Refused count what this gateway did, since its journal began.
	Imported, Exported, Cancelled, Refused int
	// Imports, Exports and Cancels are the backlog.
	Imports, Exports, Cancels int
	// SetAside has the newest first.
	SetAside []Aside
	OptedOut []string
	LastPass time.Time
	// LastError stays after the trouble has passed. Failing says that it has not.
	LastError   string
	LastErrorAt time.Time
	Failing     bool
	// Closed says why a portal is, if it is.
	Closed string
}

// Aside is a message that did not cross, and holds up no other.
type Aside struct {
	// ID is the other network's, or a Message-ID.
	ID, Author, Why string
	At              time.Time
	// Releasable ones can be tried again with Release.
	Releasable bool
}

// Export says which key wrote an exported message (UN-RFC 0023 section 6.2).
type Export struct {
	Article article.ID  `json:"article"`
	Author  keys.Public `json:"author"`
	// ID names the message on the other network, and Account who sent it there.
	ID        string    `json:"id"`
	Account   string    `json:"account,omitempty"`
	At        time.Time `json:"at"`
	Retracted bool      `json:"retracted,omitempty"`
}

// Records are what a backup keeps of a group, or what another program's state knew of it.
type Records struct {
	Version  int      `json:"v"`
	Group    string   `json:"group"`
	Exports  []Export `json:"exports,omitempty"`
	OptedOut []string `json:"opted_out,omitempty"`
	// Imports, Settled and Due are only restored, never saved.
	Imports []Import `json:"-"`
	// Since is how far the other program had read the source. Importing begins no later.
	Since time.Time `json:"-"`
	// Cursor is the adapter's, made from the other program's. It counts only where the group has not begun.
	Cursor []byte `json:"-"`
	// Settled are submissions that were sent or refused.
	Settled []article.ID `json:"-"`
	// InboxRead is the number of the last letter that the other program had done with.
	InboxRead int64 `json:"-"`
	// Due has the times that were drawn for waiting submissions, without the stagger.
	Due map[article.ID]time.Time `json:"-"`
}

// Import is an origin pair with its article.
type Import struct {
	ID, Author, Subject string
	Article             article.ID
	Cancelled           bool
}
