// Package reconcile compares two nodes' key-bound manifests by fingerprints of
// ranges of the key space (UN-RFC 0040 section 4).
package reconcile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/big"

	"unseenet-box/node/internal/store"
)

// The numbers of UN-RFC 0040 section 4.3.
const (
	// MaxRounds is how many requests a reader may make on one connection.
	MaxRounds = 64
	maxRanges = 4096
	fewItems  = 64
	fanOut    = 16
)

// Set is one side's key-bound state. A *store.Store is one.
type Set interface {
	KeyBound(r store.KeyRange, limit int) ([]store.Item, error)
	Digest(r store.KeyRange) (store.Digest, error)
}

// summary is what an F line says of a range.
type summary struct {
	fingerprint [16]byte
	count       uint64
}

// summarize follows UN-RFC 0040 section 4.2.
func summarize(set Set, r store.KeyRange) (summary, error) {
	digest, err := set.Digest(r)
	hash := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, digest.Count), digest.Sum[:]...))
	return summary{[16]byte(hash[:]), digest.Count}, err
}

func less(a, b [32]byte) bool { return bytes.Compare(a[:], b[:]) < 0 }

// endsAfter tells whether key is below the upper bound of r.
func endsAfter(r store.KeyRange, key [32]byte) bool { return r.ToEnd || less(key, r.Upper) }

func holds(r store.KeyRange, key [32]byte) bool { return !less(key, r.Lower) && endsAfter(r, key) }

// split cuts r into fanOut equal parts, or into fewer if it has fewer keys.
func split(r store.KeyRange) []store.KeyRange {
	lower, width := new(big.Int).SetBytes(r.Lower[:]), new(big.Int).SetBytes(r.Upper[:])
	if r.ToEnd {
		width.Lsh(big.NewInt(1), 256)
	}
	width.Sub(width, lower)
	parts := make([]store.KeyRange, 0, fanOut)
	for i := int64(1); i < fanOut; i++ {
		offset := new(big.Int).Mul(width, big.NewInt(i))
		offset.Div(offset, big.NewInt(fanOut))
		var cut [32]byte
		offset.Add(offset, lower).FillBytes(cut[:])
		if cut != r.Lower {
			parts = append(parts, store.KeyRange{Lower: r.Lower, Upper: cut})
			r.Lower = cut
		}
	}
	return append(parts, r)
}

// page gives all the items in a first part of r that has at most limit, and
// what is left of r, if anything.
func page(set Set, r store.KeyRange, limit int) (first store.KeyRange, items []store.Item, rest *store.KeyRange, err error) {
	items, err = set.KeyBound(r, limit+1)
	if err != nil || len(items) <= limit {
		return r, items, nil, err
	}
	first = store.KeyRange{Lower: r.Lower, Upper: items[limit].Key}
	r.Lower = first.Upper
	return first, items[:limit], &r, nil
}
