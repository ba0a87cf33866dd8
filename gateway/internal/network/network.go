// Package network is all that the engine knows of another network. An adapter lists, converts and sends.
// It keeps no journal, takes no turns and tries nothing twice.
package network

import (
	"context"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// Source is one group, room or area there (UN-RFC 0023 section 2). One goroutine reads it, while others may describe it.
type Source interface {
	// Profile does no I/O.
	Profile() Profile
	// Describe fails with Refused for a source that must not be gatewayed, such as a private one.
	Describe(ctx context.Context) (Description, error)
	// List gives the next page after a cursor, which is nil at first. Unless it is asked for more, the
	// first listing may leave out what is older than since. A message may come again, and none is missed, whatever its time.
	// What the first listing left out must not come later, where it would be taken for new.
	List(ctx context.Context, cursor []byte, since time.Time) (Page, error)
	// Changed has a value when List may have news. It is nil where the network must be polled.
	Changed() <-chan struct{}
	// Serves gives those of the ids that the source still has. It fails rather than give a part of them.
	Serves(ctx context.Context, ids []string) ([]string, error)

	// Join asks for leave to write, if the gateway does not have it, and fails until it has (UN-RFC 0023 section 6.1).
	Join(ctx context.Context) error
	// Prepare converts and signs. Sending its Bytes twice makes one message.
	Prepare(ctx context.Context, o Outgoing) (Prepared, error)
	// Send returns nil once the source has the message, also if it had it before.
	Send(ctx context.Context, p Prepared) (Place, error)
	// Exports gives every message since then that carries a Message-ID, by whichever account (UN-RFC 0038 section 5).
	// Where they are too many to hold, it gives those of the gateway's own account.
	Exports(ctx context.Context, since time.Time) ([]Message, error)
	// Retract takes back a message that this gateway sent.
	Retract(ctx context.Context, id string) error
	// Member says whether the other side has admitted an account (UN-RFC 0038 section 3.2).
	Member(ctx context.Context, account string) (Membership, error)
}

// Profile is what a manifest says of a source, and what the engine may conclude from it.
type Profile struct {
	Network, Source, Host string
	// Group is the gatewayed group's name, without a fingerprint.
	Group, View string
	Kinds       []string
	// Authority is how long after its import a message that is no longer served counts as removed. Zero is never.
	Authority time.Duration
}

// Description is what a source says of itself.
type Description struct{ Title, About string }

// Page is some of a listing, oldest first as far as the network knows.
type Page struct {
	Messages []Message
	// Cursor is stored once the messages are.
	Cursor []byte
	More   bool
}

// Place is a message there, with what a reply to it needs.
type Place struct {
	// ID is the Origin-ID, and Author the Origin-From.
	ID, Author string
	// Thread is the adapter's own. It is empty if the message is known only from an article.
	Thread string
}

// Message is one that was listed. At most one of Fault, Exported and Retracts is set, and it is then not imported.
type Message struct {
	Place
	// Time is the other network's, and may be wrong.
	Time time.Time
	// Fault says why it cannot be converted. It is set aside and shown.
	Fault string
	// Exported is the Message-ID that it carries, which anybody there can write. Its Body tells a forged one.
	Exported string
	// Retracts are messages that Author takes back. The engine checks that they are Author's.
	Retracts []string

	// Parents are the IDs that it refers to, oldest first.
	Parents []string
	// From and Body are the article's. Subject is too, unless Inherits, which puts "Re: " before that of the first parent if it is known.
	From, Subject, Body string
	Inherits            bool
	// Headers are Origin-Date, Message-Kind and those of the profile. Proof is left out where it does not fit.
	Headers []article.Header
	Proof   string
	// Expires is set by a request not to archive (UN-RFC 0023 section 4.5).
	Expires time.Time
}

// Outgoing is a submission whose time has come.
type Outgoing struct {
	ID                  article.ID
	Author              keys.Public
	From, Subject, Body string
	Chat                bool
	// Parents are those of its references that are known there, oldest first.
	Parents []Place
	Now     time.Time
}

// Prepared is journalled before it is sent.
type Prepared struct{ Bytes []byte }

// Membership is what can be checked of an account.
type Membership int

// The memberships.
const (
	Unknown Membership = iota
	Member
	Stranger
)

// Refused is a no that waiting will not change. Any other error is waited out.
type Refused struct{ Why string }

func (r Refused) Error() string { return r.Why }

// Stale is a Prepared that the source will never take and certainly does not have, so that it is prepared anew.
type Stale struct{ Why string }

func (s Stale) Error() string { return s.Why }

// Later is a rate limit that says how long to wait.
type Later struct {
	Why   string
	After time.Duration
}

func (l Later) Error() string { return l.Why }
