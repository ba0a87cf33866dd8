package index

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

func (f fingerprint) bit(i int) uint64 {
	return uint64(f^f>>29) * golden >> (4 + 10*i) & 1023 * lineBits >> 10
}

func (f fingerprint) addTo(filter []byte) {
	line := (*[lineSize]byte)(filter[f.line(len(filter)):])
	for i := range bitsPerPrint {
		bit := f.bit(i)
		line[bit/8] |= 1 << (bit % 8)
	}
}

// mayHold is true as well if the line is damaged: the tree then gives the answer.
func (r *run) mayHold(f fingerprint) bool {
	at := int(r.filterAt) + f.line(len(r.data)-int(r.filterAt))
	line := (*[lineSize]byte)(r.data[at:])
	for i := range bitsPerPrint {
		if bit := f.bit(i); line[bit/8]&(1<<(bit%8)) == 0 {
			return r.checked(extent{uint64(at), lineSize}) == nil
		}
	}
	return true
}
