package seglog

import (
	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/seal"
)

// Mark is how far the logs reached at a checkpoint. The zero value is their beginning.
type Mark struct {
	Txn      uint64
	floor    uint64
	next     uint32
	segments map[uint32]Segment
}

// Mark describes the logs as they are now.
func (l *Log) Mark() Mark {
	l.writing.Lock()
	defer l.writing.Unlock()
	m := Mark{Txn: l.txn, floor: l.floor, next: l.next, segments: map[uint32]Segment{}}
	for _, s := range l.Segments() {
		m.segments[s.ID] = s
	}
	return m
}

// Encode appends the mark to w.
func (m Mark) Encode(w *codec.Writer) {
	w.Uint(m.Txn)
	w.Uint(m.floor)
	w.Uint32(m.next)
	w.Count(len(m.segments))
	for _, s := range m.segments {
		w.Uint32(s.ID)
		w.Uint32(s.End)
		w.Uint(s.LastTxn)
		w.Bool(s.Head)
	}
}

// DecodeMark reads what Encode wrote.
func DecodeMark(r *codec.Reader) Mark {
	m := Mark{Txn: r.Uint(), floor: r.Uint(), next: r.Uint32(), segments: map[uint32]Segment{}}
	for range r.Count() {
		s := Segment{ID: r.Uint32(), End: r.Uint32(), LastTxn: r.Uint(), Head: r.Bool()}
		m.segments[s.ID] = s
	}
	return m
}

// Replay visits the frames after a mark in the order in which they were written.
func (l *Log) Replay(from Mark, visit func(Frame) error) error {
	var chains [Classes]chain
	for _, s := range l.sorted() {
		if known, ok := from.segments[s.ID]; !ok || known.Head {
			chains[s.class].scanners = append(chains[s.class].scanners, l.scan(s, known.End))
		}
	}
	for i := range chains {
		chains[i].advance()
	}
	for last := from.Txn; ; {
		var first *chain
		for i := range chains {
			if c := &chains[i]; len(c.scanners) > 0 && (first == nil || c.frame.Txn < first.frame.Txn) {
				first = c
			}
		}
		if first == nil {
			return nil
		}
		if first.frame.Txn > last {
			last = first.frame.Txn
			if err := visit(first.frame); err != nil {
				return err
			}
		}
		first.advance()
	}
}

// chain reads the segments of one class.
type chain struct {
	scanners []*scanner
	frame    Frame
}

func (c *chain) advance() {
	for ; len(c.scanners) > 0; c.scanners[0], c.scanners = nil, c.scanners[1:] {
		var ok bool
		if c.frame, ok = c.scanners[0].next(); ok {
			return
		}
	}
}

// Recovery is what Recover found.
type Recovery struct {
	Lost  bool // frames that had been synced are missing
	Stale bool // the cleaner has removed frames that came after the mark
}

// Recover decides where the logs end, and erases what lies beyond. A frame that
// is missing or torn is damage if a later one says that it had been synced, and is
// stepped over. Otherwise it is where the power was cut, and nothing after it counts.
func (l *Log) Recover(from Mark) (Recovery, error) {
	l.txn, l.synced, l.floor, l.next = from.Txn, from.Txn, from.floor, max(l.next, from.next)
	for id, s := range l.segments {
		s.End, s.LastTxn = max(from.segments[id].End, seal.StampSize), from.segments[id].LastTxn
	}
	var unsure []Frame
	accept := func(f Frame) {
		s := l.segments[f.Data.Segment]
		l.txn, s.End, s.LastTxn = f.Txn, f.end(), f.Txn
	}
	gap := uint64(0) // the last frame that is missing
	_ = l.Replay(from, func(f Frame) error {
		l.synced, l.floor, l.next = max(l.synced, f.synced), max(l.floor, f.floor), max(l.next, f.next)
		f.Head = nil
		for unsure = append(unsure, f); len(unsure) > 0 && unsure[0].Txn <= l.synced; unsure = unsure[1:] {
			if unsure[0].Txn > l.txn+1 {
				gap = unsure[0].Txn - 1
			}
			accept(unsure[0])
		}
		return nil
	})
	if l.txn < l.synced {
		gap, l.txn = l.synced, l.synced
	}
	for len(unsure) > 0 && unsure[0].Txn == l.txn+1 && l.takeUp(unsure[0]) {
		accept(unsure[0])
		unsure = unsure[1:]
	}
	found := Recovery{Lost: gap > l.floor, Stale: l.floor > from.Txn}
	for _, f := range unsure {
		if s := l.segments[f.Data.Segment]; int64(f.start) < s.size {
			if err := l.cut(s, f.start); err != nil {
				return found, err
			}
		}
	}
	found.Lost = l.cutShort(from) || found.Lost
	// Notes may speak of places in frames that are lost, so none of those is written again.
	return found, l.resume(from, from.segments != nil && !found.Lost && !found.Stale)
}

// takeUp reports whether a frame is whole. It may be so only in the kernel's
// memory, even after a failed flush, so it is written again.
func (l *Log) takeUp(f Frame) bool {
	s, from := l.segments[f.Data.Segment], f.start
	if len(s.tail) > 0 {
		from = s.End
	}
	b := l.Read(nil, Position{s.ID, from}, f.end()-from)
	if b == nil || dataSum(b[f.Data.Offset-from:]) != f.sum {
		return false
	}
	l.await(s, int64(from), b)
	return true
}

// cutShort reports whether any file is missing, or ends before its frames did.
func (l *Log) cutShort(from Mark) (short bool) {
	for id, known := range from.segments {
		short = short || l.segments[id] == nil && known.LastTxn > l.floor
	}
	for _, s := range l.segments {
		if s.size < int64(s.End) && s.LastTxn > 0 {
			short, s.End = true, uint32(s.size)
		}
	}
	return short
}

// resume picks the heads, and makes durable what an earlier process left in the kernel's memory.
func (l *Log) resume(from Mark, appendable bool) error {
	for _, s := range l.sorted() {
		known, ok := from.segments[s.ID]
		l.setHead(s.class, nil)
		if ok && !known.Head {
			continue
		}
		if err := s.file.Sync(); err != nil {
			return err
		}
		if appendable && s.LastTxn > 0 {
			l.setHead(s.class, s)
		}
	}
	return l.disk.Sync()
}
