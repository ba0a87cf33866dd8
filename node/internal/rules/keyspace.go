package rules

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math/big"
	"slices"
	"strings"

	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/store"
)

// OnDemand tells whether a group is key-bound and lies outside KeyRanges.
func (j *Judge) OnDemand(group string) bool {
	if !j.settings.Carries.Partial || !manifest.IsKeyBound(group) {
		return false
	}
	key := sha256.Sum256([]byte(group))
	digits := hex.EncodeToString(key[:])
	return !slices.ContainsFunc(j.settings.Carries.Prefixes, func(prefix string) bool { return strings.HasPrefix(digits, prefix) })
}

// KeyRanges are the parts of the key space that the node carries whole, ascending (UN-RFC 0040 section 8).
func (j *Judge) KeyRanges() []store.KeyRange {
	if !j.settings.Carries.Partial {
		return []store.KeyRange{{ToEnd: true}}
	}
	var ranges []store.KeyRange
	for _, prefix := range j.settings.Carries.Prefixes {
		r := prefixRange(prefix)
		if last := len(ranges) - 1; last >= 0 && ranges[last].Upper == r.Lower {
			r.Lower, ranges = ranges[last].Lower, ranges[:last]
		}
		ranges = append(ranges, r)
	}
	return ranges
}

func prefixRange(prefix string) (r store.KeyRange) {
	const keyBits = 8 * sha256.Size
	first, _ := new(big.Int).SetString(prefix, 16) // the settings have checked it
	free := uint(keyBits - 4*len(prefix))
	new(big.Int).Lsh(first, free).FillBytes(r.Lower[:])
	next := first.Lsh(first.Add(first, big.NewInt(1)), free)
	if r.ToEnd = next.BitLen() > keyBits; !r.ToEnd {
		next.FillBytes(r.Upper[:])
	}
	return r
}

// otherRanges are all the key space but KeyRanges.
func (j *Judge) otherRanges() (ranges []store.KeyRange) {
	rest := store.KeyRange{ToEnd: true}
	for _, carried := range j.KeyRanges() {
		if carried.Lower != rest.Lower {
			ranges = append(ranges, store.KeyRange{Lower: rest.Lower, Upper: carried.Lower})
		}
		if rest.Lower = carried.Upper; carried.ToEnd {
			return ranges
		}
	}
	return append(ranges, rest)
}

// CarriedKeys is the key-bound state within KeyRanges. What the node holds outside
// them is left out, for it shows which keys its users have asked for.
type CarriedKeys struct {
	store  *store.Store
	ranges []store.KeyRange
}

// CarriedKeys gives the state that the node reconciles.
func (j *Judge) CarriedKeys() CarriedKeys { return CarriedKeys{j.store, j.KeyRanges()} }

// within gives the carried parts of a range.
func (k CarriedKeys) within(r store.KeyRange) (parts []store.KeyRange) {
	below := func(a, b [32]byte) bool { return bytes.Compare(a[:], b[:]) < 0 }
	for _, part := range k.ranges {
		if below(part.Lower, r.Lower) {
			part.Lower = r.Lower
		}
		if part.ToEnd || !r.ToEnd && below(r.Upper, part.Upper) {
			part.Upper, part.ToEnd = r.Upper, r.ToEnd
		}
		if part.ToEnd || below(part.Lower, part.Upper) {
			parts = append(parts, part)
		}
	}
	return parts
}

// KeyBound lists the items in a range, ascending.
func (k CarriedKeys) KeyBound(r store.KeyRange, limit int) (items []store.Item, err error) {
	for _, part := range k.within(r) {
		if len(items) == limit {
			break
		}
		more, err := k.store.KeyBound(part, limit-len(items))
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	return items, nil
}

// Digest sums the items in a range (UN-RFC 0040 section 4.2).
func (k CarriedKeys) Digest(r store.KeyRange) (total store.Digest, err error) {
	sum := new(big.Int)
	for _, part := range k.within(r) {
		digest, err := k.store.Digest(part)
		if err != nil {
			return store.Digest{}, err
		}
		total.Count += digest.Count
		sum.Add(sum, new(big.Int).SetBytes(digest.Sum[:]))
		sum.SetBit(sum, 8*len(total.Sum), 0) // modulo 2^256
	}
	sum.FillBytes(total.Sum[:])
	return total, nil
}
