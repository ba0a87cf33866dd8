package store

import (
	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/seglog"
)

type verb uint8

const (
	put      verb = iota // a record of this frame
	reflag               // a note: the record at this place now has these flags
	kill                 // a note: the record at this place is dead
	withdraw             // a note: it is dead, and is to be overwritten
)

// op is one step of a transaction. A note uses only its row's key, place, size and flags.
// It matters exactly as long as the segment that it points into exists, which is how the
// cleaner knows when to drop it.
//
// Segment 0 stands for the data of the op's own frame, which has no place until it is written.
type op struct {
	verb verb
	row
}

func (o *op) encode(w *codec.Writer) {
	w.Byte(byte(o.verb))
	w.Text(o.key)
	w.Uint32(o.at.Segment)
	w.Uint32(o.at.Offset)
	if o.verb == put {
		o.row.encode(w)
		return
	}
	w.Uint32(o.size)
	w.Byte(byte(o.flags))
}

// settle gives an op the place that its frame has got.
func (o *op) settle(data seglog.Position) {
	if o.at.Segment == 0 {
		o.at = seglog.Position{Segment: data.Segment, Offset: data.Offset + o.at.Offset}
	}
}

// counters are in every frame, so they outlive whatever they counted.
type counters struct{ lastSeq, losses uint64 }

func encodeHead(c counters, ops []op) []byte {
	w := make(codec.Writer, 0, 16+80*len(ops))
	w.Uint(c.lastSeq)
	w.Uint(c.losses)
	for i := range ops {
		ops[i].encode(&w)
	}
	return w
}

// decodeHead gives nothing for a head that is not well formed throughout.
func decodeHead(f seglog.Frame) (c counters, ops []op, ok bool) {
	in := codec.Read(f.Head)
	c = counters{lastSeq: in.Uint(), losses: in.Uint()}
	for in.More() {
		o := op{verb: verb(in.Byte())}
		key, at := in.Text(), seglog.Position{Segment: in.Uint32(), Offset: in.Uint32()}
		if o.verb == put {
			o.row = decodeRow(key, &in)
		} else {
			o.row = row{key: key, size: in.Uint32(), flags: flags(in.Byte())}
		}
		own := at.Segment == 0 && at.Offset+o.size <= f.Size
		if o.verb > withdraw || !isRecordKey(key) || !own && (o.verb == put || at.Segment == 0) {
			in.Fail()
		}
		o.at = at
		o.settle(f.Data)
		ops = append(ops, o)
	}
	if !in.OK() {
		return counters{}, nil, false
	}
	return c, ops, true
}
