// Package updates installs signed bundles into the card's spare slot, tries them once, and goes back if they fail.
package updates

import (
	"context"
	"io"
)

// Release is what a slot holds.
type Release struct {
	Version string
	// Board is the family of boards that it starts on.
	Board string
}

// Ending is how an update ended.
type Ending string

// The endings.
const (
	Committed   Ending = "committed"
	FailedTrial Ending = "failed its trial"
	// Dropped is an update that the power cut short before it was tried.
	Dropped Ending = "dropped"
	// FellBack is a committed release that kept crashing.
	FellBack Ending = "fell back"
)

// Outcome is the last update that ended.
type Outcome struct {
	Release Release
	Ending  Ending
	// Why is a sentence for the owner.
	Why string
}

// Publisher is the key list in force (UN-RFC 0062 section 3).
type Publisher struct {
	// Fingerprint is that of the first list, and empty if the box has none.
	Fingerprint string
	Keys        []string
	Threshold   int
	// Pinned is true if the image brought the list, and false if the owner did.
	Pinned bool
	// Forked is true once two lists of one number were seen.
	Forked bool
}

// Status is the slots at one moment.
type Status struct {
	Running Release
	OnTrial bool
	// Staged is tried at the next start. It is zero if there is none, like Last.
	Staged    Release
	Last      Outcome
	Publisher Publisher
}

// Health is what a trial and the watchdog are judged by.
type Health struct {
	// Fault says how this release fails at its job. A dead line is no fault.
	Fault string
	// Starting is true while it is too early to say.
	Starting bool
	// Locked is true of a box that needs its passphrase after a restart, and AwaitsOwner while it is asking for that.
	Locked, AwaitsOwner bool
}

// Updater is the slots, as the page uses them.
type Updater interface {
	Status(ctx context.Context) (Status, error)
	// Check reads no more of a bundle than its signed head, changes no slot, and refuses what Install would refuse by that.
	Check(ctx context.Context, bundle io.Reader) (Release, error)
	// Install verifies a bundle, and stages it for the next start.
	Install(ctx context.Context, bundle io.Reader) (Release, error)
	// Discard takes a staged release back.
	Discard(ctx context.Context) error
	// Trust takes the first key list of a publisher, or one public key, as the owner gave it.
	Trust(ctx context.Context, list []byte) error
}
