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
	// Person gives the one form of an Origin-From, or of what an operator typed for one, by which an author is
	// known when opting out. Its error says what to type instead. It does no I/O.
	Person(text string) (string, error)
	// Describe fails with Refused for a source that must not be gatewayed, such as a private one.
	Describe(ctx context.Context) (Description, error)
	// List gives the next page after a cursor, which is nil at first. Unless it is asked for more, the
	// first listing may leave out what is older than since. A message may come again, and none is missed, whatever its time.
	// What the first listing left out must not come later, where it would be taken for new.
	// It fails with Refused while the source must not be gatewayed, as a room that has turned encrypted, and
	// nothing crosses until it works again. The cursor is the place for what must outlast a restart: in each
	// pass, List has worked with the stored one before anything is prepared or sent.
	List(ctx context.Context, cursor []byte, since time.Time) (Page, error)
	// Changed has a value when List may have news. It is nil where the network must be polled.
	Changed() <-chan struct{}
	// Serves gives those of the ids that the source still has. It fails rather than give a part of them.
	// It is asked only where the profile has Authority or KeepsIDs.
	Serves(ctx context.Context, ids []string) ([]string, error)

	// Join asks for leave to write, if the gateway does not have it, and fails until it has (UN-RFC 0023 section 6.1).
	// It fails with ReadOnly where there is no leave to be had.
	Join(ctx context.Context) error
	// Prepare converts and signs. Sending its Bytes twice makes one message.
	Prepare(ctx context.Context, o Outgoing) (Prepared, error)
	// Send returns nil once the source has the message, also if it had it before.
	// Refused drops the message for good, so it is never the answer to a state of the source or the account.
	Send(ctx context.Context, p Prepared) (Place, error)
	// Exports gives every message since then that carries a Message-ID, by whichever account (UN-RFC 0038 section 5).
	// Where they are too many to hold, it gives those of the gateway's own account. It is not asked where the profile has KeepsIDs.
	Exports(ctx context.Context, since time.Time) ([]Message, error)
	// Retract takes back a message that this gateway sent, in all its versions.
	Retract(ctx context.Context, id string) error
	// Member says whether the other side has admitted an account (UN-RFC 0038 section 3.2).
	Member(ctx context.Context, account string) (Membership, error)
}

// Reactor is a source with reactions (UN-RFC 0048 section 9). Send sends one, and Retract takes it back.
type Reactor interface {
	PrepareReaction(ctx context.Context, r Reaction) (Prepared, error)
}

// Reaction is the gateway's own, which shows that somebody in Unseenet gave it.
type Reaction struct {
	// ID is the marker. It names no article, and differs each time the reaction is given anew.
	ID    article.ID
	To    Place
	Emoji string
	Now   time.Time
}

// Counterpart is a source that the gateway makes for an Unseenet group (UN-RFC 0023 section 3.5).
type Counterpart interface {
	Source
	// Found makes it if it is not there, and brings its name, description and admins up to date. Where they are,
	// it writes nothing. It is called before all else: at each start, and for each new manifest that lists the portal.
	Found(ctx context.Context, p Portal) error
}

// Portal is what a counterpart says of its group.
type Portal struct {
	// Group is the Group ID, Name the same without the fingerprint, and Title a stranger's text.
	Group, Name, Title string
	// Cursor is that of the last listing, and nil if there has been none.
	Cursor []byte
}

// Invited is an account that the other side asks into its sources (UN-RFC 0037 section 6). Join accepts.
type Invited interface {
	// Invitations gives all that are open, each time.
	Invitations(ctx context.Context) ([]Invitation, error)
	// Decline does nothing where none is open.
	Decline(ctx context.Context, id, why string) error
	// Leave takes an invitation's ID or its Source, and does nothing where the account has not joined.
	Leave(ctx context.Context, id, why string) error
}

// Invitation is one that is open. Its texts are a stranger's.
type Invitation struct {
	// ID is for Decline. Source is what the settings would name, and Group is empty if no name follows from it.
	ID, Source, Group string
	Title, By         string
	// Unfit says why the source cannot be gatewayed, if it cannot.
	Unfit string
}

// Profile is what a manifest says of a source, and what the engine may conclude from it.
type Profile struct {
	Network, Source, Host string
	// Group is the gatewayed group's name, without a fingerprint.
	Group, View string
	Kinds       []string
	// Authority is how long after its import a message that is no longer served counts as removed. Zero is never.
	Authority time.Duration
	// KeepsIDs is a network where an export's id is its Message-ID (UN-RFC 0024 section 5.2). Serves finds an
	// earlier one, and a Message-ID among the parents maps to itself in both directions.
	KeepsIDs bool
	// Edits is a network where Prepare heeds Outgoing.Edits.
	Edits bool
	// EditHeader is the one in which any gateway's import names the message that it edits (UN-RFC 0037 section 4.4).
	EditHeader string
}

// Description is what a source says of itself.
type Description struct{ Title, About string }

// Page is some of a listing, oldest first as far as the network knows.
type Page struct {
	Messages []Message
	// Cursor is stored once the messages are.
	Cursor []byte
	More   bool
	// Notices are the gateway's own words (UN-RFC 0037 section 6). They are stored with the cursor, and then sent.
	Notices []Prepared
}

// Place is a message there, with what a reply to it needs.
type Place struct {
	// ID is the Origin-ID, and Author the Origin-From.
	ID, Author string
	// Thread is the adapter's own. It is empty if the message is known only from an article.
	Thread string
}

// Message is one that was listed. At most one of Fault, Exported and Retracts is set, and it is then not imported.
// What is never imported and needs no showing is left out, as is a crosspost in all but the first group that is served.
type Message struct {
	Place
	// Time is the other network's, and may be wrong.
	Time time.Time
	// Fault says why it cannot be converted. It is set aside and shown.
	Fault string
	// Exported is the Message-ID that it carries, which anybody there can write. Its Body tells a forged one.
	Exported string
	// Retracts are messages that are taken back, with their edits and reactions, if Warrant holds for them.
	// They may be listed later, or be another source's. To supersede, list a retraction and then the message.
	Retracts []string
	Warrant  Warrant
	// Locks, which have no blanks, are kept with a message. A retraction ByKey has those that its keys open, in the same form (RFC 8315).
	Locks []string

	// Edits is the message that this is a new text of. It is imported only if that one was, and is Author's.
	Edits string
	// Reaction is the key of a reaction to the last of Parents. It needs only From and Headers besides, and is
	// dropped unless the group takes it. One that a gateway gave has Exported too.
	Reaction string

	// Parents are the IDs that it refers to, oldest first.
	Parents []string
	// From and Body are the article's. Subject is too, unless Inherits, which puts "Re: " before that of the first parent if it is known.
	From, Subject, Body string
	Inherits, Markdown  bool
	// Headers are Origin-Date, Message-Kind and those of the profile. Proof is left out where it does not fit.
	Headers []article.Header
	Proof   string
	// Unthreaded are added to Headers if one of Parents is not known (UN-RFC 0023 section 4.4).
	Unthreaded []article.Header `json:",omitzero"`
	// Expires is set by a request not to archive (UN-RFC 0023 section 4.5). It is cut to a week after Time.
	Expires time.Time
}

// Warrant is why a retraction is believed (UN-RFC 0023 section 4.5).
type Warrant int

// The warrants.
const (
	// ByAuthor holds for the messages of the retraction's Author, whom the network has authenticated.
	ByAuthor Warrant = iota
	// BySource holds for any message: the source has checked it (UN-RFC 0037 section 4.5).
	BySource
	// ByKey holds for a message that has one of the retraction's Locks, whoever Author is.
	ByKey
)

// Outgoing is a submission, or an article of a group with a portal, whose time has come.
type Outgoing struct {
	ID                  article.ID
	Author              keys.Public
	From, Subject, Body string
	Chat, Markdown      bool
	// Reply has references, known there or not.
	Reply bool
	// Parents are those of its references that are known there, oldest first.
	Parents []Place
	// Edits, unless its ID is empty, is this account's export of the article's first version (UN-RFC 0042 section 6).
	Edits Place
	// Date is the article's. Expires is too, or zero.
	Date, Expires, Now time.Time
}

// Prepared is journalled before it is sent.
type Prepared struct {
	Bytes []byte
	// Untried is set by the engine for an export that the source has certainly not taken from it before.
	Untried bool
}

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

// ReadOnly is a source that is read, but takes nothing from a gateway. Submissions are refused, and Why goes to their authors.
type ReadOnly struct{ Why string }

func (r ReadOnly) Error() string { return r.Why }

// Stale is a Prepared that the source will never take and certainly does not have, so that it is prepared anew.
type Stale struct{ Why string }

func (s Stale) Error() string { return s.Why }

// Declined wraps an answer to Send by which the source has certainly not taken the message.
type Declined struct{ Err error }

func (d Declined) Error() string { return d.Err.Error() }
func (d Declined) Unwrap() error { return d.Err }

// Later is a rate limit that says how long to wait. It holds up the same work in all of the account's sources, and order is kept.
type Later struct {
	Why   string
	After time.Duration
}

func (l Later) Error() string { return l.Why }
