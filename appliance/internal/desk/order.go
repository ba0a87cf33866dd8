package desk

import (
	"time"

	"unseenet-box/appliance/internal/dock"
)

// Order is what a desk is started for. It reaches the process through a pipe.
type Order struct {
	// Root is the stick's folder.
	Root []byte
	// Passphrase is what a person typed. Without one the desk tries Pairings, docks, and ends.
	Passphrase []byte
	Pairings   []Pairing
	// Origin is for a stick that is to get its vault first.
	Origin *Origin
	// Waking is for a stick that was left in: only an identity whose moment has come is visited.
	Waking bool
	// Ejecting is for one that is wanted back before its stay is over.
	Ejecting bool
	// LeftIn is for a whole docking of a stick that has been in for days.
	LeftIn bool
	// Until is that of the stick's last Outcome.
	Until time.Time
}

func (o Order) attended() bool { return len(o.Passphrase) > 0 }

// Phase is how a desk is doing, for the light and for those who wait.
type Phase int

// The phases.
const (
	Unlocking Phase = iota
	Working
	// Unsettled is a desk at rest that has changes to write, or waits for an answer.
	Unsettled
	// Settled is one whose stick can be pulled without loss.
	Settled
)

// Outcome is how a desk ended. Only Farewell says anything of whose stick it is.
type Outcome struct {
	// Problem is why the vault was not opened, or not saved.
	Problem *dock.Problem
	// NotPaired is a stick that none of the Pairings opens. With PairingEnded, one did until its passphrase was changed.
	NotPaired, PairingEnded bool
	// Paired is set if the box can open it again by itself.
	Paired bool
	// Trouble is set if anything could not be done, and Unsent if the state has changes that must wait for the hour to pass.
	Trouble, Unsent bool
	// Ejected is set if the person asked for their stick.
	Ejected bool
	// Next is the next moment of any identity, or zero.
	Next time.Time
	// Until is when a stay ends, and zero if no identity waits for a moment in one.
	Until time.Time
	// Ticket opens the stick for the rest of the stay. It is kept in memory alone.
	Ticket *Pairing
	// Farewell is for the browser that unlocked.
	Farewell []string
}
