package speed

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"syscall"
	"time"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vault"
)

// What the estimates take for granted. docs/performance.md has the reasons.
const (
	postOctets = 1700
	// A post and a key-bound group take so much of the card, with their part of the index.
	postOnCard, groupOnCard = 2400, 3200
	// A post that comes alone writes sparseWear times its size, and one of many burstWear times.
	sparseWear, burstWear = 20, 3.5
	// A card takes endurance times its size in its life (docs/node/card.md).
	endurance, years = 50, 10
	windowDays       = 90
	// The network that UN-RFC 0040 plans for has so many people, with so many key-bound groups each.
	people, groupsEach = 1_000_000, 5
	// smallIndexHolds is how many posts and groups fit the index of a 32-bit machine.
	smallIndexHolds = 3_000_000
	// Nodes ask for usualBits, and the project's registrar for nameBits.
	usualBits, nameBits = 18, 30
)

const secondsInDay = 24 * 60 * 60

func (f *figures) ofSignatures() string {
	return fmt.Sprintf("It checks %s a second, on %s.", about(f.signatures, "post"), web.Count(int64(f.cores), "core"))
}

func (f *figures) ofPostage() string {
	takes := func(bits int) string { return lasting(math.Ldexp(1, bits) / f.hashes) }
	return fmt.Sprintf("It tries %s a second. On average a post takes %s from a new key, and %s from one of level 3; a name takes %s.",
		about(f.hashes, "hash"), takes(usualBits+ripen.Level(0).Surcharge()), takes(usualBits+ripen.Level(3).Surcharge()), takes(nameBits))
}

func (f *figures) ofRipening() string {
	takes := func(level ripen.Level) string { return lasting(float64(level.Threshold()) / f.squarings) }
	return fmt.Sprintf("It takes %s a second. A key reaches level 0 in %s, and level 3 in %s. Checking a stranger's key takes %s.",
		about(f.squarings, "step"), takes(0), takes(3), lasting(f.chain.Seconds()))
}

func (f *figures) ofPassphrases() (text string) {
	needed := uint64(vault.DefaultCost().KiB)
	switch takes := "Opening a stick or a locked box (Argon2) takes " + lasting(f.unlock.Seconds()); f.unlockKiB {
	case 0:
		text = "Not measured."
	case needed:
		text = takes + "."
	default:
		text = fmt.Sprintf("%s, worked out from a trial with %d MiB.", takes, f.unlockKiB>>10)
	}
	if f.spareKiB < needed {
		text += fmt.Sprintf(" Only %d MiB of memory are free now, and opening one needs %d; stop other programs, or use a larger machine.", f.spareKiB>>10, needed>>10)
	}
	return text
}

// ofCard names no path, so that the findings are safe to share.
func (f *figures) ofCard() string {
	c := f.card
	switch errno, fromKernel := errors.AsType[syscall.Errno](c.trouble); {
	case errors.Is(c.trouble, fs.ErrPermission):
		return "Not measured: this user may not write to the box's folder; measure as its owner."
	case fromKernel:
		return "Not measured: " + errno.Error() + "; check that the box's folder is on a working disk with room."
	case c.trouble != nil:
		return "Not measured: " + c.trouble.Error() + "."
	}
	text := fmt.Sprintf("Of %s, %s are free. It writes %s a second, saves one post in %s, and finds one in %s.",
		web.Size(c.size), web.Size(c.free), web.Size(int64(c.rate)), lasting(c.sync.Seconds()), lasting(c.read.Seconds()))
	// A card of class A1 promises 10 MB and 500 small writes a second. This allows for syncs and a slow slot.
	if c.rate < 3e6 || c.sync > 50*time.Millisecond {
		text += " That is slow: a card marked A1 or A2 would do better."
	}
	return text
}

// intake is how many posts a second the box takes in a burst. A signature is about half of a post's work.
func (f *figures) intake() float64 {
	if f.card.trouble != nil {
		return f.signatures / 2
	}
	return min(f.signatures/2, f.card.rate/(burstWear*postOctets))
}

func (f *figures) conclusions() []Finding {
	all := []Finding{{"Catching up", fmt.Sprintf("It takes in %s a second, so 100,000 take %s if Tor can bring them as fast.",
		about(f.intake(), "post"), lasting(100_000/f.intake())), true}}
	if f.card.size > 0 {
		all = append(all, Finding{"Posts", f.ofPosts(), true}, Finding{"People", f.ofPeople(), true})
	}
	return all
}

// holds is how many things of a size fit half the card. The other half is for the other kind.
func (f *figures) holds(each float64) float64 {
	fit := 0.8 * float64(f.card.size) / 2 / each
	if f.wordBits == 32 {
		return min(fit, smallIndexHolds/2)
	}
	return fit
}

func (f *figures) ofPosts() string {
	daily, limit := f.holds(postOnCard)/windowDays, fmt.Sprintf("With more it keeps them for less than %d days.", windowDays)
	if f.holds(postOnCard) == smallIndexHolds/2 {
		limit += " A 64-bit system would hold more."
	}
	if wearing := endurance * float64(f.card.size) / (years * 365) / (sparseWear * postOctets); wearing < daily {
		daily, limit = wearing, fmt.Sprintf("With more the card may wear out within %d years.", years)
	}
	if idling := f.intake() * secondsInDay / 10; idling < daily {
		daily, limit = idling, "With more it is busy for over a tenth of the day."
	}
	return fmt.Sprintf("With the card to itself it can carry %s a day. %s", about(daily, "post"), limit)
}

// ofPeople gives the largest part of the key space (UN-RFC 0040 section 8) that fits, and can be checked within a week.
func (f *figures) ofPeople() string {
	each := groupsEach/f.intake() + f.chain.Seconds()/float64(max(1, f.cores/2)) // a source's proofs get half the cores
	most := min(f.holds(groupOnCard)/groupsEach, 7*secondsInDay/each)
	text := fmt.Sprintf("It can carry the inboxes and profiles of %s. ", about(most, "user"))
	switch sixteenths := int(16 * most / people); {
	case sixteenths >= 16:
		return text + fmt.Sprintf("In a network of a million it can carry all, and checks them once in %s.", lasting(people*each))
	case sixteenths > 0:
		return text + fmt.Sprintf("In a network of a million, set “Whose inboxes and profiles” to at most %d of the 16 digits.", sixteenths)
	}
	return text + "In a network of a million, set “Whose inboxes and profiles” to none: it then fetches those that the household asks for."
}

// about keeps two digits.
func about(n float64, thing string) string {
	unit := math.Pow10(max(0, int(math.Log10(max(n, 1)))-1))
	return "about " + web.Count(int64(math.Round(n/unit)*unit), thing)
}

// lasting uses the largest unit that fits, with a decimal where that matters.
func lasting(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"day", secondsInDay}, {"hour", 3600}, {"minute", 60}, {"second", 1}, {"millisecond", 1e-3}} {
		switch n := seconds / unit.seconds; {
		case n >= 1.05 && n < 1.95:
			return fmt.Sprintf("%.1f %ss", n, unit.name)
		case n >= 1:
			return web.Count(int64(math.Round(n)), unit.name)
		}
	}
	return "under a millisecond"
}
