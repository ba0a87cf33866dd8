package engine

import (
	"slices"
	"time"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// book is a group's part of the journal. The names of these types' fields are its format.
type book struct {
	session *journal.Session
	head    journal.Table[state]
	// By the other network's id:
	origins journal.Table[origin]
	watched journal.Table[time.Time]
	// messages are queued or set aside. signed has their articles apart, so that signing rewrites few pages.
	messages journal.Table[network.Message]
	signed   journal.Table[[]byte]
	// retracted is by id and claim, for retractions that came before their message.
	retracted journal.Table[time.Time]
	// sequels is by kind, id and author.
	sequels journal.Table[sequels]
	// tallies is by id and emoji, and unshown has the turns of those that the source does not show as they are.
	tallies journal.Table[tally]
	unshown journal.Table[submission]
	// By Message-ID:
	notes       journal.Table[note]
	cancels     journal.Table[cancel]
	submissions journal.Table[submission]
	parcels     journal.Table[parcel]
	exports     journal.Table[Export]
	letters     journal.Table[letter]
	// In order:
	queue   journal.Table[waiting]
	asides  journal.Table[aside]
	notices journal.Table[[]byte]

	optOuts journal.Table[optOut]
	orders  journal.Table[order]
}

func openBook(j *journal.Journal, group string) book {
	s := j.Session("group " + group)
	return book{
		session:     s,
		head:        journal.NewTable[state](s, "state"),
		origins:     journal.NewTable[origin](s, "origins").Busy(origin.clone),
		messages:    journal.NewTable[network.Message](s, "messages"),
		signed:      journal.NewTable[[]byte](s, "signed"),
		watched:     journal.NewTable[time.Time](s, "watched"),
		retracted:   journal.NewTable[time.Time](s, "retracted"),
		sequels:     journal.NewTable[sequels](s, "sequels"),
		tallies:     journal.NewTable[tally](s, "tallies"),
		unshown:     journal.NewTable[submission](s, "unshown"),
		notices:     journal.NewOrdered[[]byte](s, "notices"),
		notes:       journal.NewTable[note](s, "notes"),
		cancels:     journal.NewTable[cancel](s, "cancels"),
		submissions: journal.NewTable[submission](s, "submissions"),
		parcels:     journal.NewTable[parcel](s, "parcels"),
		exports:     journal.NewTable[Export](s, "exports"),
		letters:     journal.NewTable[letter](s, "letters"),
		queue:       journal.NewOrdered[waiting](s, "queue").Busy(waiting.clone),
		asides:      journal.NewOrdered[aside](s, "asides"),
		optOuts:     journal.NewTable[optOut](s, "opt-outs"),
		orders:      journal.NewTable[order](s, "orders"),
	}
}

// state is written along with any other change. Alone it is written only where that is said: a cursor that
// has moved past nothing new is not worth a write to the card.
type state struct {
	Born                       time.Time `json:",omitzero"`
	GroupAt, SourceAt, InboxAt []byte    `json:",omitzero"`
	// InboxRead is that of Records.
	InboxRead int64 `json:",omitzero"`
	// Gateways are all that the group is known to have had.
	Gateways []keys.Public `json:",omitzero"`
	Serial   uint64
	// Left has, by fingerprint, when each was first seen to be removed.
	Left map[string]time.Time `json:",omitempty"`
	// Looked is about when the group was last read. What was imported from UnseenFrom to UnseenTo expired unread.
	Looked, UnseenFrom, UnseenTo time.Time `json:",omitzero"`

	// Oldest is the earliest Date in the group, FirstImport that of an import, and FirstOrigin the earliest foreign time.
	Oldest, FirstImport, FirstOrigin time.Time `json:",omitzero"`
	// Since is where importing starts, once Begun. Listed ends the first pass over the source.
	Since         time.Time `json:",omitzero"`
	Begun, Listed bool
	// Resumed began at another program's cursor, after which nothing is history.
	Resumed bool `json:",omitzero"`
	// CoveredFrom and CoveredTo span the foreign times of what is known to be imported.
	CoveredFrom, CoveredTo time.Time `json:",omitzero"`
	// Forgotten is the foreign time up to which origin pairs have been pruned.
	Forgotten time.Time `json:",omitzero"`
	Doubts    []doubt   `json:",omitzero"`
	// Anchors are the latest messages listed, which show that the source still serves the group.
	Anchors []string `json:",omitzero"`
	// Missing were not served at the last check.
	Missing []string `json:",omitzero"`
	Recent  []recent `json:",omitzero"`
	Opening opening  `json:",omitzero"`

	Queued, QueuedSize, Asides, Retracted  int
	Imported, Exported, Cancelled, Refused int
}

// opening is a portal as of the last manifest among the articles that were read.
type opening struct {
	Manifest article.ID
	Serial   int64
	// Since is the Date of the manifest that opened it, and zero while it is closed.
	Since time.Time `json:",omitzero"`
	// LastSent is the time of the latest export that was there before the journal began.
	LastSent time.Time `json:",omitzero"`
}

// origin is a message of the other network. Whatever has one is never queued again.
type origin struct {
	Author, Thread string `json:",omitzero"`
	// Articles has more than one after a race (UN-RFC 0038 section 8).
	Articles []article.ID `json:",omitzero"`
	Export   bool         `json:",omitzero"`
	Locks    []string     `json:",omitzero"`
	// Sequel is an edit or a reaction.
	Sequel bool `json:",omitzero"`
	// Here is an import whose article names this portal.
	Here bool `json:",omitzero"`
	// Tally is the key of the one that a gateway's reaction shows.
	Tally string `json:",omitzero"`
	// Queued is its key in the queue.
	Queued string `json:",omitzero"`
	// Gone says why any import of it is to be cancelled.
	Gone       string    `json:",omitzero"`
	Time, Seen time.Time `json:",omitzero"`
}

func (o origin) clone() origin {
	o.Articles, o.Locks = slices.Clone(o.Articles), slices.Clone(o.Locks)
	return o
}

// note is what is known of a Message-ID.
type note struct {
	// Origin is the message that it was made from if Import, and else the one that was made of it.
	Origin string `json:",omitzero"`
	Import bool   `json:",omitzero"`
	// Sure is an export whose account is known to be a gateway's.
	Sure    bool         `json:",omitzero"`
	Author  *keys.Public `json:",omitzero"`
	Subject string       `json:",omitzero"`
	// References are kept where the source has reactions. Tally is the key of the one that a reaction is in.
	References []string `json:",omitzero"`
	Tally      string   `json:",omitzero"`
	// Replaced was edited while it waited for a portal. First is the export of an edit's first version.
	Replaced bool   `json:",omitzero"`
	First    string `json:",omitzero"`
	// Settled is a submission that needs nothing more. Due is one's time that another program drew.
	Settled bool      `json:",omitzero"`
	Due     time.Time `json:",omitzero"`
	// Cancelled is by a gateway or the owner, and Named by a cancel that names the origin pair.
	Cancelled, Named bool `json:",omitzero"`
	// Doubted is cancelled, and not known to be anything.
	Doubted bool `json:",omitzero"`
	// Withdrawn has the other keys that cancelled it. Only its author's counts.
	Withdrawn []keys.Public `json:",omitzero"`
	Seen      time.Time     `json:",omitzero"`
}

// waiting is a message in the queue for import.
type waiting struct {
	ID      string
	Parents []string `json:",omitzero"`
	Size    int      `json:",omitzero"`
	// From is when its age begins.
	From, Seen time.Time
	Missed     bool      `json:",omitzero"`
	Failing    time.Time `json:",omitzero"`
	// Released is by the operator, and not doubted again.
	Released bool `json:",omitzero"`
}

func (w waiting) clone() waiting {
	w.Parents = slices.Clone(w.Parents)
	return w
}

// sequels are one author's edits of a message, or reactions to it.
type sequels struct {
	IDs  []string
	Seen time.Time
}

// tally is one emoji on one imported message.
type tally struct {
	To, Emoji string
	Givers    []giver `json:",omitzero"`
	// Ours and Theirs are the reactions at the source by this gateway and by another.
	Ours, Theirs string `json:",omitzero"`
	Prepared     []byte `json:",omitzero"`
	Refused      bool   `json:",omitzero"`
	Seen         time.Time
}

type giver struct {
	ID     article.ID
	Author keys.Public
}

type cancel struct {
	Target article.ID
	Origin string
	Why    string
	OptOut string `json:",omitzero"`
	// From is when the turns begin, and zero for the operator's own order.
	From   time.Time `json:",omitzero"`
	Signed []byte    `json:",omitzero"`
}

type submission struct {
	ID         article.ID
	Author     keys.Public
	Serial     uint64
	Date, Seen time.Time
	// Draw, from 0 to 1, is its share of the random delay. It is negative until drawn.
	Draw    float64
	Parents []string `json:",omitzero"`
	// Outer is the envelope, and Paid the higher of the two postages.
	Outer      article.ID
	Paid       int
	ReplyInbox string `json:",omitzero"`
	// Quiet is older than the journal: a refusal was probably told before.
	Quiet   bool      `json:",omitzero"`
	Sent    bool      `json:",omitzero"`
	Failing time.Time `json:",omitzero"`
}

// parcel has a submission's bulk.
type parcel struct {
	Raw                []byte
	Approved, Prepared []byte `json:",omitzero"`
	// Declined is set while the source has said no to every send.
	Declined bool `json:",omitzero"`
}

// recent is an export by any gateway, which counts against the limits.
type recent struct {
	Author string
	At     time.Time
}

type letter struct {
	Inbox, Subject, Body string
	Answers              article.ID
	At                   time.Time
	Signed               []byte `json:",omitzero"`
}

type aside struct {
	Aside
	// Doubts are the cancels, one of which may be of this message.
	Doubts []article.ID `json:",omitzero"`
	// Refused by the node, and so tried again under a new manifest.
	Refused *article.ID `json:",omitzero"`
}

type doubt struct {
	Target article.ID
	Date   time.Time
	// Rebuilding was met before the first pass over the source had ended.
	Rebuilding bool `json:",omitzero"`
}

type optOut struct {
	// Author is unknown if another gateway's cancel told of it.
	Author string `json:",omitzero"`
	Lifted bool   `json:",omitzero"`
}

func (b book) note(id article.ID) note {
	n, _ := b.notes.Get(id.String())
	return n
}

func (b book) dropText(id string) {
	b.messages.Delete(id)
	b.signed.Delete(id)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
