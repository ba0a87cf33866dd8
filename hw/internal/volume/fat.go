package volume

import (
	"io"
	"math/bits"
	"slices"
	"unicode/utf16"

	"golang.org/x/text/encoding/charmap"
)

const (
	entrySize = 32
	// labelWithin is how much of the top folder is searched for the label, which formatting puts first.
	labelWithin = 16 << 10
)

// fat goes by the parameter block and the table's first entry, since a partition table ends in the same two octets,
// and the name in the boot sector is only a comment.
func fat(r io.ReaderAt, boot sector) Info {
	sectorSize, perCluster, reserved, tables, media := boot.u16(11), int64(boot[13]), boot.u16(14), int64(boot[16]), boot[21]
	if bits.OnesCount64(uint64(sectorSize)) != 1 || sectorSize < 512 || sectorSize > 4096 || bits.OnesCount8(boot[13]) != 1 ||
		reserved == 0 || tables == 0 || media < 0xf8 && media != 0xf0 {
		return Info{}
	}
	table := read(r, reserved*sectorSize, 8)
	if table[0] < 0xf0 || table[1] != 0xff {
		return Info{}
	}
	// Linux and Windows mark the boot sector, and macOS the table's second entry.
	var tail sector
	var top, topSize int64
	var dirty bool
	if tableSize := boot.u16(22); tableSize == 0 {
		tail, dirty = boot[64:], table.u32(4)&0x08000000 == 0
		top, topSize = reserved+tables*boot.u32(36)+(boot.u32(44)-2)*perCluster, perCluster*sectorSize
	} else {
		const mostOfFAT12 = 4084
		top, topSize = reserved+tables*tableSize, boot.u16(17)*entrySize
		clusters := (max(boot.u16(19), boot.u32(32)) - top - topSize/sectorSize) / perCluster
		tail, dirty = boot[36:], clusters > mostOfFAT12 && table.u16(2)&0x8000 == 0
	}
	return Info{Format: FAT, Dirty: dirty || tail[1]&1 != 0, Label: fatLabel(read(r, top*sectorSize, int(min(topSize, labelWithin))))}
}

// fatLabel is the one in the top folder. Windows leaves the boot sector's as it was.
func fatLabel(folder sector) string {
	const deleted, isLabel, kind = 0xe5, 0x08, 0x1f
	for entry := range slices.Chunk(folder, entrySize) {
		if entry[0] == 0 {
			break
		} else if entry[0] != deleted && entry[11]&kind == isLabel {
			label, _ := charmap.CodePage437.NewDecoder().Bytes(entry[:11]) // every octet is a letter
			return string(label)
		}
	}
	return ""
}

func exFAT(r io.ReaderAt, boot sector) Info {
	sectorShift, clusterShift := boot[108], boot[109]
	if string(boot[3:11]) != "EXFAT   " || sectorShift < 9 || sectorShift > 12 || clusterShift > 25-sectorShift {
		return Info{}
	}
	const isDirty, isLabel = 2, 0x83
	info := Info{Format: ExFAT, Dirty: boot.u16(106)&isDirty != 0}
	top := (boot.u32(88) + (boot.u32(96)-2)<<clusterShift) << sectorShift
	for entry := range slices.Chunk(read(r, top, min(1<<(sectorShift+clusterShift), labelWithin)), entrySize) {
		if entry[0] == isLabel {
			var letters []uint16
			for i := range min(int(entry[1]), 11) {
				letters = append(letters, uint16(entry.u16(2+2*i)))
			}
			info.Label = string(utf16.Decode(letters))
			break
		}
	}
	return info
}
