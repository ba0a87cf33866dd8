package engine

import (
	"slices"

	"unseenet-box/gateway/internal/network"
)

const (
	// maxRetracted retractions wait for their message. Beyond that, the source shows a deletion by not serving it.
	maxRetracted = 10_000
	// maxLocks of a message or a retraction count. An author and each server on the way add one or two.
	maxLocks = 16
)

// A claim is what a retraction rests on: an author, a lock, or the source's word. No author has these marks.
const (
	sourceClaim = "\x00source"
	lockClaim   = "\x00lock "
)

func lockClaims(locks []string) (claims []string) {
	for _, lock := range locks[:min(len(locks), maxLocks)] {
		claims = append(claims, lockClaim+lock)
	}
	return claims
}

func claimsOf(m network.Message) []string {
	switch m.Warrant {
	case network.ByAuthor:
		return []string{m.Author}
	case network.BySource:
		return []string{sourceClaim}
	}
	return lockClaims(m.Locks)
}

// claims are those that hold for the message.
func (o origin) claims() []string { return append(lockClaims(o.Locks), o.Author, sourceClaim) }

// retraction acts on one, or keeps it until the message that it names has been listed (UN-RFC 0023 section 4.5).
func (e *Engine) retraction(m network.Message, id string) {
	o, _ := e.origins.Get(id)
	for _, claim := range claimsOf(m) {
		holds, key := o.Author != "" && slices.Contains(o.claims(), claim), id+" "+claim
		switch {
		case o.Gone != "":
		case holds && o.Export:
			e.reactionGone(id, o)
		case holds && claim == sourceClaim && m.Author != o.Author:
			e.withdraw(id, byModerator, e.o.Now())
		case holds:
			e.withdraw(id, byAuthor, e.o.Now())
		// Another program's import tells its author, but not its locks.
		case (o.Author == "" || m.Warrant == network.ByKey && o.Time.IsZero()) && e.state.Retracted < maxRetracted && !e.retracted.Has(key):
			e.state.Retracted++
			e.retracted.Put(key, e.o.Now())
		}
	}
}

// unwanted says why a message does not belong in the group, if it does not.
func (e *Engine) unwanted(id string, o origin) string {
	if o.Gone != "" || o.Author == "" {
		return o.Gone
	}
	if e.state.Retracted > 0 {
		for _, claim := range o.claims() {
			if !e.retracted.Has(id + " " + claim) {
				continue
			} else if claim == sourceClaim {
				return bySource
			}
			return byAuthor
		}
	}
	if out, ok := e.optOuts.Get(e.markOf(o.Author)); ok && !out.Lifted {
		return byOptOut
	}
	return ""
}
