// Package codec writes and reads the fields that the store's records are made of.
package codec

import (
	"encoding/binary"
	"time"
)

// Writer is an encoding that grows.
type Writer []byte

// Byte appends one octet.
func (w *Writer) Byte(b byte) { *w = append(*w, b) }

// Fixed appends octets whose length the reader knows.
func (w *Writer) Fixed(b []byte) { *w = append(*w, b...) }

// Bits appends up to eight truths as one octet.
func (w *Writer) Bits(truths ...bool) {
	var b byte
	for i, truth := range truths {
		if truth {
			b |= 1 << i
		}
	}
	w.Byte(b)
}

// Uint appends a varint.
func (w *Writer) Uint(n uint64) { *w = binary.AppendUvarint(*w, n) }

// Uint32 appends a varint.
func (w *Writer) Uint32(n uint32) { w.Uint(uint64(n)) }

// Int appends a signed varint.
func (w *Writer) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// Count appends the length of a list.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Bytes appends octets with their length.
func (w *Writer) Bytes(b []byte) { w.Count(len(b)); w.Fixed(b) }

// Text appends a string with its length.
func (w *Writer) Text(s string) { w.Count(len(s)); *w = append(*w, s...) }

// Time appends an instant of any year.
func (w *Writer) Time(t time.Time) { w.Int(t.Unix()); w.Int(int64(t.Nanosecond())) }

// Bool appends one octet.
func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Reader takes fields off an encoding. After a bad field it gives only zeros, and OK is false.
type Reader struct {
	rest []byte
	bad  bool
}

// Read starts at the beginning of b. What Fixed and Bytes return is part of b.
func Read(b []byte) Reader { return Reader{rest: b} }

// OK reports whether every field so far was well formed.
func (r *Reader) OK() bool { return !r.bad }

// More reports whether anything is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Done reports whether all was well formed and nothing is left.
func (r *Reader) Done() bool { return r.OK() && !r.More() }

// Fail marks the encoding as bad.
func (r *Reader) Fail() { r.rest, r.bad = nil, true }

// Fixed takes n octets.
func (r *Reader) Fixed(n int) []byte {
	if n > len(r.rest) {
		r.Fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Fill takes as many octets as into holds.
func (r *Reader) Fill(into []byte) { copy(into, r.Fixed(len(into))) }

// Byte takes one octet.
func (r *Reader) Byte() byte {
	if b := r.Fixed(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool takes one octet.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Bits takes up to eight truths from one octet.
func (r *Reader) Bits(truths ...*bool) {
	b := r.Byte()
	for i, truth := range truths {
		*truth = b>>i&1 != 0
	}
}

// Uint takes a varint.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Uint32 takes a varint below 2^31, which is safe to use as an int anywhere.
func (r *Reader) Uint32() uint32 {
	n := r.Uint()
	if n >= 1<<31 {
		r.Fail()
		return 0
	}
	return uint32(n)
}

// Int takes a signed varint.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Count takes the length of a list, which cannot exceed the octets that are left.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes takes octets with their length.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Count()) }

// Text takes a string with its length.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Time takes an instant, in UTC. The zero time comes back as the zero time.
func (r *Reader) Time() time.Time {
	seconds := r.Int()
	return time.Unix(seconds, r.Int()).UTC()
}
