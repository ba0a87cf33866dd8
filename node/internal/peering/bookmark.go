package peering

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store"
)

// The subjects of the facts that hold bookmarks. The item is the peer's name.
const (
	pushSubject = "peering/push"
	pullSubject = "peering/pull"
)

// maxPutOff is how many articles a bookmark may leave behind its cursor.
const maxPutOff = 1024

const bookmarkVersion = 1

var errBookmark = errors.New("the saved position is not in a form that this version reads")

// bookmark is how far pushing or pulling has come with a peer.
type bookmark struct {
	bookmarkHead
	// putOff are the articles before the cursor that are still to be tried.
	putOff []putOff
}

type bookmarkHead struct {
	// Cursor is a Seq for pushing, and for pulling the peer's time in Unix seconds, 0 for never.
	Cursor int64
	// Basis is for pulling; see puller.basis.
	Basis basis
	// Floor is for pulling: what is dated before it may be missing. It is in Unix seconds, or 0 if it is not known.
	Floor int64
}

type putOff struct {
	ID article.ID
	// Since is when it was first put off, in Unix seconds, or 0 if that is not known.
	Since int64
}

func (p putOff) age(now time.Time) time.Duration { return now.Sub(time.Unix(p.Since, 0)) }

func (b bookmark) encode() []byte {
	// Append fails only for types without a fixed size.
	value, _ := binary.Append([]byte{bookmarkVersion}, binary.BigEndian, b.bookmarkHead)
	value, _ = binary.Append(value, binary.BigEndian, b.putOff)
	return value
}

func decodeBookmark(value []byte) (b bookmark, err error) {
	value, ok := bytes.CutPrefix(value, []byte{bookmarkVersion})
	read, err := binary.Decode(value, binary.BigEndian, &b.bookmarkHead)
	value, each := value[read:], binary.Size(putOff{})
	if !ok || err != nil || b.Cursor < 0 || len(value)%each != 0 {
		return bookmark{}, errBookmark
	}
	b.putOff = make([]putOff, len(value)/each)
	_, err = binary.Decode(value, binary.BigEndian, b.putOff)
	return b, err
}

// loadBookmark gives the beginning for one that cannot be read: doing all again is safe.
func loadBookmark(s *store.Store, subject, peer string) (bookmark, error) {
	fact, err := s.Fact(subject, peer)
	if err != nil {
		return bookmark{}, err
	}
	b, _ := decodeBookmark(fact.Value)
	return b, nil
}

func saveBookmark(s *store.Store, subject, peer string, b bookmark) error {
	return saveBookmarkUntil(s, subject, peer, b, time.Time{})
}

func saveBookmarkUntil(s *store.Store, subject, peer string, b bookmark, until time.Time) error {
	err := s.Update(func(tx *store.Tx) error {
		return tx.PutFact(store.Fact{Subject: subject, Item: peer, Value: b.encode(), Until: until})
	})
	if err != nil {
		return err
	}
	return s.Sync()
}

// Restore takes over where another implementation stood with a peer: since is
// its last pull, zero if there was none, and queued is what it had still to offer.
// It is called after the articles were added, and before the first Start.
func Restore(s *store.Store, peer string, since time.Time, queued []article.ID) error {
	if err := s.Sync(); err != nil {
		return err
	}
	push := bookmark{bookmarkHead: bookmarkHead{Cursor: int64(s.LastSeq())}}
	for _, id := range queued {
		entry, err := s.Entry(id)
		switch {
		case errors.Is(err, store.ErrNotFound):
		case err != nil:
			return err
		case len(queued) > maxPutOff:
			// The cursor then takes in some that the peer has, which it declines.
			push.Cursor = min(push.Cursor, int64(entry.Seq)-1)
		default:
			push.putOff = append(push.putOff, putOff{ID: id})
		}
	}
	if err := saveBookmark(s, pushSubject, peer, push); err != nil || since.Unix() <= 0 {
		return err
	}
	return saveBookmark(s, pullSubject, peer, bookmark{bookmarkHead: bookmarkHead{Cursor: since.Unix()}})
}
