package volume

import (
	"io"
	"slices"
)

// Table is what the kernel does not tell of a disk's partition table.
type Table struct {
	// ID is the MBR's.
	ID uint32
	// EFI has the first octet of each EFI system partition.
	EFI []int64
}

// ReadTable gives the zero Table for a disk that has none.
func ReadTable(r io.ReaderAt, sectorSize int64) (t Table) {
	const (
		efiType    = 0xef
		efiGUID    = "\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b"
		gptEntry   = 128
		gptEntries = 128
	)
	mbr := read(r, 0, 512)
	if mbr.u16(510) != 0xaa55 {
		return t
	}
	t.ID = uint32(mbr.u32(440))
	for entry := range slices.Chunk(mbr[446:510], 16) {
		if entry[4] == efiType {
			t.EFI = append(t.EFI, entry.u32(8)*sectorSize)
		}
	}
	if header := read(r, sectorSize, 92); string(header[:8]) == "EFI PART" && header.u32(84) == gptEntry {
		for entry := range slices.Chunk(read(r, header.u32(72)*sectorSize, int(min(header.u32(80), gptEntries))*gptEntry), gptEntry) {
			if string(entry[:16]) == efiGUID {
				t.EFI = append(t.EFI, (entry.u32(32)|entry.u32(36)<<32)*sectorSize)
			}
		}
	}
	return t
}
