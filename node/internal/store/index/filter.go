package index

import "runtime"

// A run ends in a Bloom filter of its keys and their stems. Each sets bits in one line only,
// and a line ends in its own checksum, so a look-up reads 64 octets and start-up reads none.
const (
	// Stem is the length from which a prefix that no key has is told at once.
	Stem = 11

	lineSize      = 64
	lineBits      = (lineSize - sumSize) * 8
	printsPerLine = lineBits / 10 // about one answer in eighty is a false yes
	bitsPerPrint  = 6
)

// fingerprint is FNV-1a with its bits spread. It is part of the format.
type fingerprint uint64

func fingerprintOf(key []byte) fingerprint {
	h := uint64(0xcbf29ce484222325)
	for _, b := range key {
		h = (h ^ uint64(b)) * 0x100000001b3
	}
	return fingerprint((h ^ h>>32) * golden)
}

// golden is 2^64 over the golden ratio.
const golden = 0x9e3779b97f4a7c15

// line is the offset of its line in a filter of that length.
func (f fingerprint) line(length int) int {
	return int(uint64(f>>32)*uint64(length/lineSize)>>32) * lineSize
}

// bits gives ten for each that it sets in its line.
func (f fingerprint) bits() uint64 { return uint64(f^f>>29) * golden >> 4 }

func firstBit(bits uint64) uint64 { return bits & 1023 * lineBits >> 10 }

// addPrints touches all the lines first, so that the processor waits for memory once and not for each.
func addPrints(filter []byte, prints []fingerprint) {
	var touched byte
	for _, f := range prints {
		touched |= filter[f.line(len(filter))]
	}
	runtime.KeepAlive(touched)
	for _, f := range prints {
		line, bits := (*[lineSize]byte)(filter[f.line(len(filter)):]), f.bits()
		for range bitsPerPrint {
			bit := firstBit(bits)
			line[bit/8] |= 1 << (bit % 8)
			bits >>= 10
		}
	}
}

func (r *run) lineOf(f fingerprint) int { return int(r.filterAt) + f.line(len(r.data)-int(r.filterAt)) }

// touchLines does the same for the lines that a look-up is about to read.
func touchLines(runs []*run, f fingerprint) {
	var touched byte
	for _, r := range runs {
		touched |= r.data[r.lineOf(f)]
	}
	runtime.KeepAlive(touched)
}

// mayHold is true as well if the line is damaged: the tree then gives the answer.
func (r *run) mayHold(f fingerprint) bool {
	at, bits := r.lineOf(f), f.bits()
	line := (*[lineSize]byte)(r.data[at:])
	for range bitsPerPrint {
		if bit := firstBit(bits); line[bit/8]&(1<<(bit%8)) == 0 {
			return r.checked(extent{uint64(at), lineSize}) == nil
		}
		bits >>= 10
	}
	return true
}
