package store

import (
	"errors"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

// The errors that callers tell apart. A write that fails in any way is to be deferred.
var (
	ErrNotFound = errors.New("not found")
	ErrFull     = errors.New("the disk is full; free some space, or keep articles for a shorter time")
	ErrLocked   = disk.ErrLocked
	ErrWrongKey = seal.ErrWrongKey
	ErrNewer    = seal.ErrNewer

	errClosed = errors.New("the store is closed")
	errOver   = errors.New("the transaction is over")
)

// Entry is what is known of a held article without its text.
type Entry struct {
	ID       article.ID
	Group    string
	Number   int64     // in its group, from 1; 0 if Unlisted
	Seq      uint64    // order of arrival in the whole store, from 1, never reused
	Date     time.Time // whole seconds
	Received time.Time // whole seconds
	Archived bool      // past its window: for readers, and not for ordinary peers (UN-RFC 0012 section 5)
}

// Article is a held article.
type Article struct {
	Entry
	Raw    []byte // belongs to the caller
	Source string // name of the peer it came from, or ""
}

// New is an article to add.
type New struct {
	ID       article.ID
	Group    string
	Date     time.Time
	Raw      []byte
	Overview []byte // opaque; given back by Overviews
	Source   string
	Tags     []Tag // live and die with this article
	Kept     bool  // exempt from retention until SetKept(id, false)
	// NoArchive ends it with its window even in an archive. Spared keeps that window when room is short.
	NoArchive, Spared bool
	// Current makes this the group's current manifest, which is exempt from retention; the one it
	// replaces becomes an ordinary article. A group without one is not found, and nothing of it expires.
	Current  *Settings
	Unlisted bool      // no number, needs no group, never expires, survives RemoveGroup
	Number   int64     // 0: the next. An import gives the old number, in any order
	Received time.Time // zero: now
}

// Settings are what the store must know of a manifest.
type Settings struct {
	Title     string
	Retention time.Duration // the shorter of this and Options.Retention applies; with 0 an article lasts until its Date
	Expires   time.Time     // zero: never. From then on nothing of the group is visible
	Local     bool
	KeyBound  bool // not in Groups; in KeyBound and Digest unless Local or expired
	NoArchive bool // its articles end with their window even in an archive
	Private   bool // its articles are the last to be given up for room
}

// Group is a group that has a current manifest.
type Group struct {
	ID       string
	Manifest article.ID
	Settings
	// As in RFC 3977 section 6.1.1: Low is the first visible number, or High+1.
	// Count may be too high between two runs of Expire.
	Low, High, Count int64
}

// Tag lets an article be found by a name.
type Tag struct {
	Name  string
	Value []byte
}

// Tagged is an article with the value of its tag.
type Tagged struct {
	Entry
	Value []byte
}

// Fact is a small record of its own.
type Fact struct {
	Subject, Item string
	Value         []byte
	Group         string    // not "": goes when that group is removed
	Until         time.Time // not zero: invisible from then on, and removed by Expire
}

// BlobInfo describes a blob.
type BlobInfo struct {
	Name   string
	Size   int64
	Stored time.Time
}

// Overview is one row of a group's overview.
type Overview struct {
	Number int64
	Text   []byte // read-only
}

// Stats are figures for the owner.
type Stats struct {
	Articles, Groups, KeyBoundGroups, Blobs int64
	DiskBytes, FreeBytes                    int64
	Full                                    bool
}

// KeyRange is Lower <= key < Upper, or from Lower to the end.
type KeyRange struct {
	Lower, Upper [32]byte
	ToEnd        bool
}

// Item is a key-bound group in reconciliation (UN-RFC 0040 section 2). Key is the SHA-256 of its ID.
type Item struct {
	Key      [32]byte
	Manifest article.ID
}

// Digest sums SHA-256(key || value) over items, big-endian, modulo 2^256 (UN-RFC 0040 section 4.2).
type Digest struct {
	Count uint64
	Sum   [32]byte
}

// View holds the reads of *Store and *Tx. On a *Store they are safe from any goroutine, and wait
// for no sync, checkpoint or cleaning. On a *Tx they also see that transaction's own writes.
//
// Only what is visible is returned: not deleted, its group not expired, and exempt from
// retention, archived, or within its window by the clock of that very call or transaction. A record that fails its
// seal is ErrNotFound, and is then forgotten so that it can be taken again; Losses grows.
type View interface {
	Seen(id article.ID) bool
	Entry(id article.ID) (Entry, error)
	Article(id article.ID) (Article, error)
	Group(id string) (Group, error)
	Tagged(name string) ([]Tagged, error)
	Fact(subject, item string) (Fact, error)
	Facts(subject string) ([]Fact, error)
	BlobInfo(name string) (BlobInfo, error)
}

var _, _ View = (*Store)(nil), (*Tx)(nil)

// UnlessNotFound drops the error of a look-up that may find nothing.
func UnlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
