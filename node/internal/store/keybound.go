package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"sync"
	"time"

	"unseenet-box/node/internal/store/codec"
)

const (
	digestParts  = 4096 // one for each value of a key's first 12 bits
	partsPerLook = 32   // summed afresh under one hold of the lock
)

// digests remembers the sum of each part of the key space, until a group in it expires.
type digests struct {
	sync.Mutex
	parts []digestPart // nil until first needed
}

type digestPart struct {
	Digest
	known       bool
	from, until time.Time // the clock readings for which it holds; zero: no bound
}

func partOf(key [32]byte) int { return int(binary.BigEndian.Uint16(key[:]) >> 4) }

func partRange(part int) KeyRange {
	r := KeyRange{ToEnd: part == digestParts-1}
	binary.BigEndian.PutUint16(r.Lower[:], uint16(part<<4))
	binary.BigEndian.PutUint16(r.Upper[:], uint16((part+1)<<4))
	return r
}

func (d *Digest) add(other *Digest) {
	d.Count += other.Count
	var sum, carry uint64
	for at := 24; at >= 0; at -= 8 {
		sum, carry = bits.Add64(binary.BigEndian.Uint64(d.Sum[at:]), binary.BigEndian.Uint64(other.Sum[at:]), carry)
		binary.BigEndian.PutUint64(d.Sum[at:], sum)
	}
}

func (d *Digest) negate() {
	for i := range d.Sum {
		d.Sum[i] = ^d.Sum[i]
	}
	d.Count = ^d.Count
	d.add(&Digest{Count: 1, Sum: [32]byte{31: 1}})
}

// summand is an item that comes or goes.
type summand struct {
	Item
	expires time.Time
	gone    bool
}

// count is for an item that has not expired (UN-RFC 0040 sections 2 and 4.2).
func (p *digestPart) count(s summand) {
	if !s.expires.IsZero() && !reached(p.until, s.expires) {
		p.until = s.expires
	}
	var pair [64]byte
	value := sha256.Sum256([]byte(s.Manifest.String()))
	copy(pair[copy(pair[:], s.Key[:]):], value[:])
	one := Digest{Count: 1, Sum: sha256.Sum256(pair[:])}
	if s.gone {
		one.negate()
	}
	p.add(&one)
}

// follow keeps the sums true, or a few thousand renewals would have all of them made anew.
// The caller holds the store's lock for writing.
func (d *digests) follow(changes []summand) {
	if d.parts == nil {
		return
	}
	for _, s := range changes {
		if p := &d.parts[partOf(s.Key)]; p.known && (p.from.IsZero() || !reached(s.expires, p.from)) {
			p.count(s)
		}
	}
}

// items visits the reconciled groups in a range, expired ones too.
func (v *view) items(r KeyRange, visit func(item Item, expires time.Time) bool) {
	v.scan(keyBound, keyBound+string(r.Lower[:]), func(key, value []byte) bool {
		item, in := Item{Key: [32]byte(key[len(keyBound):])}, codec.Read(value)
		in.Fill(item.Manifest[:])
		expires := in.Time()
		return v.check(in.Done()) && (r.ToEnd || bytes.Compare(item.Key[:], r.Upper[:]) < 0) && visit(item, expires)
	})
}

// KeyBound lists the key-bound groups in a range, ascending by Key.
func (s *Store) KeyBound(r KeyRange, limit int) ([]Item, error) {
	return collect(s.reads, func(v *view) (list []Item) {
		v.items(r, func(item Item, expires time.Time) bool {
			if len(list) < limit && !reached(expires, v.now) {
				list = append(list, item)
			}
			return len(list) < limit
		})
		return list
	})
}

func (v *view) sum(r KeyRange) digestPart {
	p := digestPart{known: true}
	v.items(r, func(item Item, expires time.Time) bool {
		if reached(expires, v.now) {
			if expires.After(p.from) {
				p.from = expires
			}
			return true
		}
		p.count(summand{Item: item, expires: expires})
		return true
	})
	return p
}

// Digest sums the key-bound groups in a range. Only the parts at its two ends, and
// those in which a group has expired, are read.
func (s *Store) Digest(r KeyRange) (total Digest, err error) {
	last := digestParts - 1
	if !r.ToEnd {
		last = partOf(r.Upper)
	}
	for part := partOf(r.Lower); part <= last; {
		var sum Digest
		var next int
		if err := s.run(func(v *view) { sum, next = s.digests.sum(v, r, part, last) }); err != nil {
			return Digest{}, err
		}
		total.add(&sum)
		part = next
	}
	return total, nil
}

func (d *digests) sum(v *view, r KeyRange, part, last int) (total Digest, next int) {
	d.Lock()
	defer d.Unlock()
	if d.parts == nil {
		d.parts = make([]digestPart, digestParts)
	}
	for fresh := 0; part <= last && fresh < partsPerLook; part++ {
		whole := partRange(part)
		wanted := whole
		if part == partOf(r.Lower) {
			wanted.Lower = r.Lower
		}
		if part == last && !r.ToEnd {
			wanted.Upper, wanted.ToEnd = r.Upper, false
		}
		p := d.parts[part]
		if wanted != whole || !p.known || v.now.Before(p.from) || reached(p.until, v.now) {
			if p, fresh = v.sum(wanted), fresh+1; wanted == whole && v.err == nil {
				d.parts[part] = p
			}
		}
		total.add(&p.Digest)
	}
	return total, part
}
