package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/disk"
)

const (
	writeSize = 128 << 10
	// syncSize bounds what a sync of the logs can find queued before it on the card.
	syncSize = 8 << 20
)

// writer makes a run of entries that come in order.
type writer struct {
	*run
	file     disk.File
	out      []byte // what follows the size octets that are written
	unsynced int
	err      error

	drafts  [maxHeight]draft // the leaf first
	filter  []byte
	waiting []fingerprint // not yet in the filter
	last    []byte
}

// newWriter is told how many fingerprints there may be.
func newWriter(r *run, file disk.File, stamp []byte, prints uint64) *writer {
	return &writer{run: r, file: file, out: stamp, filter: make([]byte, (prints/printsPerLine+1)*lineSize)}
}

// add takes a nil value for a deletion.
func (w *writer) add(key, value []byte) {
	w.entries++
	w.print(key)
	if len(key) > Stem && !bytes.HasPrefix(w.last, key[:Stem]) {
		w.print(key[:Stem])
	}
	label := key
	if len(w.drafts[0].starts) == 0 { // as much as tells it from the leaf before
		label = key[:min(shared(w.last, key)+1, len(key))]
	}
	w.last = append(w.last[:0], key...)
	w.enter(0, label, key, value)
}

func (w *writer) print(key []byte) {
	w.prints++
	if w.waiting = append(w.waiting, fingerprintOf(key)); len(w.waiting) == 128 {
		addPrints(w.filter, w.waiting)
		w.waiting = w.waiting[:0]
	}
}

func (w *writer) enter(level uint64, label, key, value []byte) {
	d := &w.drafts[level]
	if len(d.starts) == 0 {
		d.label, w.height = append(d.label[:0], label...), max(w.height, level+1)
	}
	if d.add(key, value); d.full() {
		w.promote(level)
	}
}

// promote writes a level's block, and enters it in the one above.
func (w *writer) promote(level uint64) {
	child := make(codec.Writer, 0, 2*binary.MaxVarintLen64)
	w.writeBlock(level).encode(&child)
	w.enter(level+1, w.drafts[level].label, w.drafts[level].label, child)
}

func (w *writer) writeBlock(level uint64) extent {
	from := len(w.out)
	w.out = w.drafts[level].moveTo(w.out)
	return w.closeExtent(from)
}

// closeExtent ends what was appended from an offset with its checksum.
func (w *writer) closeExtent(from int) extent {
	at := w.size + uint64(from)
	w.out = binary.LittleEndian.AppendUint32(w.out, w.checksum(at, w.out[from:]))
	e := extent{at, uint64(len(w.out) - from)}
	if len(w.out) >= writeSize {
		w.drain()
	}
	return e
}

func (w *writer) drain() {
	if w.err == nil {
		_, w.err = w.file.WriteAt(w.out, int64(w.size))
	}
	if w.unsynced += len(w.out); w.unsynced >= syncSize && w.err == nil {
		w.unsynced, w.err = 0, w.file.Sync()
	}
	w.size, w.sum, w.out = w.size+uint64(len(w.out)), crc32.Update(w.sum, w.table, w.out), w.out[:0]
}

// finish completes the file and the run's outline, and syncs.
func (w *writer) finish() error {
	for level := uint64(0); level < w.height; level++ { //nolint:intrange // the tree may grow meanwhile
		switch {
		case level == w.height-1:
			w.root = w.writeBlock(level)
		case len(w.drafts[level].starts) > 0:
			w.promote(level)
		}
	}
	w.out = append(w.out, make([]byte, -(w.size+uint64(len(w.out)))%lineSize)...)
	w.filterAt = w.size + uint64(len(w.out))
	addPrints(w.filter, w.waiting)
	for line := range slices.Chunk(w.filter, lineSize) {
		from := len(w.out)
		w.out = append(w.out, line[:lineSize-sumSize]...)
		w.closeExtent(from)
	}
	if w.drain(); w.err != nil {
		return w.err
	}
	return w.file.Sync()
}
