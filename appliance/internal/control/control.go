// Package control carries an operator's commands to a running node, over a Unix
// socket that only the data folder's owner can reach.
package control

import (
	"errors"
	"fmt"
	"time"

	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/clock"
	"unseenet-box/internal/schedule"
	"unseenet-box/node"
)

// Action is what a Request asks for.
type Action string

// The actions.
const (
	DropGroup   Action = "drop-group"
	UndropGroup Action = "undrop-group"
	RefuseBlob  Action = "refuse-blob"
	Measure     Action = "measure"
	// ListShutOut asks for the dropped groups and the refused blobs.
	ListShutOut Action = "list-shut-out"
	// Witness says that Subject holds the time to be Time.
	Witness      Action = "witness"
	ConfirmClock Action = "confirm-clock"
)

// Request is one command. Subject is a Group ID or a blob ID.
type Request struct {
	Action          Action
	Subject, Reason string
	Time            time.Time
}

// Answer holds the result of the action that was asked for.
type Answer struct {
	Failure  string
	Articles int64
	Was      bool
	ShutOut  node.ShutOut
	Usage    node.Usage
	Sources  []node.SourceStatus
	Peers    []node.PeerStatus
	Fill     node.Fill
	Repairs  node.Repairs
	Taken    int64
	Clock    clock.Status
	Timers   []schedule.Entry
	Up       time.Duration
	Tor      *tor.Status
	// TakenBefore is what Taken was when the node started.
	TakenBefore int64
}

// Parts are what requests act on. Timers is nil for a box that is stopped.
type Parts struct {
	Node   *node.Node
	Clock  *clock.Guard
	Timers *schedule.Scheduler
	Began  time.Time
	// TakenBefore is the node's count from before it served.
	TakenBefore int64
	// Tor is nil unless this process runs one.
	Tor func() tor.Status
}

// Err is the node's refusal, or nil.
func (a Answer) Err() error {
	if a.Failure == "" {
		return nil
	}
	return errors.New(a.Failure)
}

// On carries the request out in this process.
func (r Request) On(p Parts) Answer {
	n := p.Node
	var answer Answer
	var err error
	switch r.Action {
	case DropGroup:
		answer.Articles, err = n.DropGroup(r.Subject)
	case UndropGroup:
		answer.Was, err = n.UndropGroup(r.Subject)
	case RefuseBlob:
		err = n.RefuseBlob(r.Subject, r.Reason)
	case ListShutOut:
		answer.ShutOut, err = n.ShutOut()
	case Measure:
		answer.Usage, answer.Sources, answer.Clock, answer.Timers = n.Usage(), n.Sources(), p.Clock.Status(), p.Timers.List()
		answer.Peers, answer.Fill, answer.Repairs, answer.Taken = n.Peers(), n.Fill(), n.Repairs(), n.Taken()
		answer.TakenBefore = p.TakenBefore
		if answer.Up = time.Since(p.Began); p.Tor != nil {
			answer.Tor = new(p.Tor())
		}
	case Witness:
		p.Clock.Witness(r.Subject, r.Time)
	case ConfirmClock:
		err = p.Clock.Confirm()
		answer.Clock = p.Clock.Status()
	default:
		err = fmt.Errorf("the running box cannot %.40q; restart it with this version", r.Action)
	}
	if err != nil {
		answer.Failure = err.Error()
	}
	return answer
}
