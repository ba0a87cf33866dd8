package store

import (
	"slices"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/seglog"
)

// A record is up to two parts, each sealed and bound to the record's key. The front
// is small, and is all that listings read; the back is an article's or a blob's octets.
func partContext(key string, part byte) []byte {
	return append(append(make([]byte, 0, len(key)+1), key...), part)
}

// front is the front of an article's record.
type front struct {
	id                   article.ID
	group, source, title string
	overview             []byte
	tags                 []Tag
}

func (f *front) encode() []byte {
	w := make(codec.Writer, 0, 128+len(f.overview))
	w.Fixed(f.id[:])
	w.Text(f.group)
	w.Text(f.source)
	w.Text(f.title)
	w.Bytes(f.overview)
	w.Count(len(f.tags))
	for _, tag := range f.tags {
		w.Text(tag.Name)
		w.Bytes(tag.Value)
	}
	return w
}

func decodeFront(b []byte) (f front, ok bool) {
	in := codec.Read(b)
	in.Fill(f.id[:])
	f.group, f.source, f.title, f.overview = in.Text(), in.Text(), in.Text(), in.Bytes()
	for range in.Count() {
		f.tags = append(f.tags, Tag{Name: in.Text(), Value: in.Bytes()})
	}
	return f, in.Done()
}

func (v *view) entryOf(r *row, f *front) Entry {
	e := Entry{ID: f.id, Group: f.group, Number: r.number, Seq: r.seq(), Date: r.date, Received: time.Unix(r.received, 0).UTC()}
	if v.s.archive {
		g := v.groupOf(r)
		e.Archived = v.past(r, &g)
	}
	return e
}

func encodeFact(f Fact) []byte {
	var w codec.Writer
	w.Text(f.Subject)
	w.Text(f.Item)
	w.Text(f.Group)
	w.Bytes(f.Value)
	return w
}

func decodeFact(b []byte) (Fact, bool) {
	in := codec.Read(b)
	f := Fact{Subject: in.Text(), Item: in.Text(), Group: in.Text(), Value: in.Bytes()}
	return f, in.Done()
}

// sealed reads the first size octets of a record, or gives nil.
func (v *view) sealed(r *row, size uint32) []byte {
	if r.at.Segment == 0 {
		return slices.Clone(v.data[r.at.Offset:][:size])
	}
	return v.s.log.Read(nil, r.at, size)
}

// back reads only the back of a record that is in the log, into room.
func (v *view) back(r *row, room *[]byte) ([]byte, bool) {
	at, size := r.at, r.size-r.front
	at.Offset += r.front
	*room = slices.Grow((*room)[:0], int(min(size, seglog.MaxFrame)))
	back, ok := v.s.keys.Open(v.s.log.Read(*room, at, size), partContext(r.key, 1))
	if !ok {
		v.s.suspect(r.key)
	}
	return back, ok
}

// unseal opens, in place, the parts that b holds.
func (v *view) unseal(r *row, b []byte) (front, back []byte, ok bool) {
	if r.front == 0 { // its row is all there is to it
		return nil, nil, b != nil
	}
	if b != nil {
		context := partContext(r.key, 0)
		if front, ok = v.s.keys.Open(b[:r.front], context); ok && len(b) > int(r.front) {
			context[len(r.key)] = 1
			back, ok = v.s.keys.Open(b[r.front:], context)
		}
	}
	return front, back, ok
}

// open reads a record's front, or all of it, and reports a record that is lost.
func (v *view) open(r *row, size uint32) (front, back []byte, ok bool) {
	if front, back, ok = v.unseal(r, v.sealed(r, size)); !ok {
		v.s.suspect(r.key)
	}
	return front, back, ok
}

func (v *view) front(r *row) (front, bool) {
	b, _, _ := v.open(r, r.front)
	return decodeFront(b)
}

func (v *view) entry(r *row) (Entry, bool) {
	f, ok := v.front(r)
	if !ok {
		return Entry{}, false
	}
	return v.entryOf(r, &f), true
}

func (v *view) article(r *row) (Article, bool) {
	b, raw, opened := v.open(r, r.size)
	f, ok := decodeFront(b)
	if !opened || !ok {
		return Article{}, false
	}
	return Article{Entry: v.entryOf(r, &f), Raw: raw, Source: f.source}, true
}

func (v *view) fact(r *row) (Fact, bool) {
	if reached(r.date, v.now) || v.removed(r) {
		return Fact{}, false
	}
	b, _, _ := v.open(r, r.front)
	f, ok := decodeFact(b)
	f.Until = r.date
	return f, ok
}

func (v *view) blobInfo(r *row) (BlobInfo, bool) {
	name, _, ok := v.open(r, r.front)
	return BlobInfo{Name: string(name), Size: r.number, Stored: r.date}, ok
}
