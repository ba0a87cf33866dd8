package ripen

import (
	"encoding/binary"
	"slices"

	"unseenet-box/internal/ripen/internal/classgroup"
)

// A checkpoint is the squarings and the rounds that are done, y and pi as far as
// they have come, and the forms that were kept since the checkpoint before.
const (
	packedSize     = len(classgroup.Packed{})
	countersSize   = 16
	checkpointHead = countersSize + 2*packedSize
)

// Checkpoint gives what has been done since the last one. All those of a segment
// together take about half a MiB, and 274 octets for each.
func (p *Prover) Checkpoint() []byte {
	data := binary.BigEndian.AppendUint64(nil, p.squarings)
	data = binary.BigEndian.AppendUint64(data, p.roundsDone)
	for _, form := range slices.Concat([]classgroup.Packed{classgroup.Pack(p.y), classgroup.Pack(p.pi)}, p.kept[p.saved:]) {
		data = append(data, form[:]...)
	}
	p.saved = len(p.kept)
	return data
}

// Resume takes a segment's checkpoints in their order, before any Step. One that
// does not fit changes nothing. One that fits but is wrong is caught by Segment.
func (p *Prover) Resume(checkpoint []byte) bool {
	if len(checkpoint) < checkpointHead {
		return false
	}
	squarings, rounds := binary.BigEndian.Uint64(checkpoint), binary.BigEndian.Uint64(checkpoint[8:])
	if squarings < p.squarings || squarings > p.length || rounds > p.rounds || rounds > 0 && squarings < p.length ||
		len(checkpoint) != checkpointHead+packedSize*(p.keptAfter(squarings)-len(p.kept)) {
		return false
	}
	var forms []classgroup.Packed
	var y, pi, other classgroup.Element
	for octets := range slices.Chunk(checkpoint[countersSize:], packedSize) {
		if forms = append(forms, classgroup.Packed(octets)); !p.group.Unpack(&other, &forms[len(forms)-1]) {
			return false
		}
	}
	p.group.Unpack(&y, &forms[0])
	p.group.Unpack(&pi, &forms[1])
	p.y, p.pi, p.squarings, p.roundsDone = &y, &pi, squarings, rounds
	p.kept = append(p.kept, forms[2:]...)
	p.saved = len(p.kept)
	return true
}
