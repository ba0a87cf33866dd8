// Package updates installs signed bundles into the card's spare slot, tries them once, and goes back if they fail.
package updates

import (
	"context"
	"io"

	"golang.org/x/mod/semver"

	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/keylist"
)

// Extension ends the name of a bundle's file.
const Extension = ".unseenet-update"

// Limits, in octets.
const (
	// MaxBundle is a whole bundle.
	MaxBundle = bundle.MaxBundle
	// MaxHead is as much of a bundle as Check reads.
	MaxHead = bundle.MaxHead
	// MaxLists is what Trust takes.
	MaxLists = keylist.MaxText
)

// NotNewer is in the refusal of a well-signed release that is the running one or older, and in no other.
const NotNewer = "is not newer than"

// Nobody, given to Trust, removes the publisher whom the owner chose.
const Nobody = "nobody"

// Newer tells whether version a comes after b. What is no semantic version comes before all that are.
func Newer(a, b string) bool { return semver.Compare("v"+a, "v"+b) > 0 }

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
	// Number is the list's place in the chain, from 1.
	Number int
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
	// Failed are the versions that failed here. Only the owner may ask for one again.
	Failed []string
	// Notice is a sentence for the owner while the slots need attention.
	Notice string
}

// Health is what a trial and the watchdog are judged by.
type Health struct {
	// Fault says how this release fails at its job. A dead line is no fault.
	Fault string
	// Starting is true while it is too early to say.
	Starting bool
	// Locked is true of a box that needs its passphrase after a restart, and AwaitsOwner while it is asking for that.
	Locked, AwaitsOwner bool
	// Offline is true while the box has no address on the home's network. Only a trial minds that.
	Offline bool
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
	// Trust follows a publisher, by key lists or one public key as the owner gave them, or Nobody.
	// A pinned publisher cannot be changed, but its lists can be given to end a fork.
	Trust(ctx context.Context, list []byte) error
}
