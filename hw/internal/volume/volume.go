// Package volume tells what a disk or a partition holds, from its first sectors. It only reads.
package volume

import (
	"encoding/binary"
	"io"
	"strings"
	"unicode"
)

// Format is a file system, by the name that people know.
type Format string

// The formats that a box mounts, and Unknown. Ext4 covers ext2 and ext3.
const (
	Unknown Format = ""
	FAT     Format = "FAT"
	ExFAT   Format = "exFAT"
	Ext4    Format = "ext4"
)

// The formats that hide their contents.
const (
	LUKS      Format = "LUKS"
	BitLocker Format = "BitLocker"
)

// Info is what a volume says of itself.
type Info struct {
	Format Format
	// Label is valid UTF-8 without control characters.
	Label string
	// Dirty is true if it was not unmounted, and Unfinished if its journal has still to be played.
	Dirty, Unfinished bool
}

// foreign are the marks of the formats that are only named.
func foreign() []mark {
	return []mark{
		{3, "NTFS    ", "NTFS"},
		{3, "-FVE-FS-", BitLocker},
		{424, "\x3b\xd6\x67\x49\x29\x2e\xd8\x4a\x83\x99\xf6\xa3\x39\xe3\xd0\x01", BitLocker}, // To Go, which poses as FAT32
		{0, "LUKS\xba\xbe", LUKS},
		{32, "NXSB", "APFS"},
		{1024, "H+\x00\x04", "Mac OS Extended (HFS+)"},
		{1024, "HX\x00\x05", "Mac OS Extended (HFS+)"},
		{0, "XFSB", "XFS"},
		{1024, "\x10\x20\xf5\xf2", "F2FS"},
	}
}

// deep marks lie where a quick format may leave them, so they count last.
func deep() []mark {
	return []mark{{0x10040, "_BHRfS_M", "Btrfs"}, {0x8001, "CD001", "a CD (ISO 9660)"}, {0x8001, "BEA01", "UDF"}}
}

type mark struct {
	at     int64
	text   string
	format Format
}

// Sniff fails only if the first sector cannot be read.
func Sniff(r io.ReaderAt) (Info, error) {
	boot := make(sector, 512)
	if _, err := r.ReadAt(boot, 0); err != nil {
		return Info{}, err
	}
	info := Info{Format: marked(r, foreign())}
	for _, sniff := range []func(io.ReaderAt, sector) Info{exFAT, fat, ext4} {
		if info.Format == Unknown {
			info = sniff(r, boot)
		}
	}
	if info.Format == Unknown {
		info.Format = marked(r, deep())
	}
	label, _, _ := strings.Cut(info.Label, "\x00")
	info.Label = strings.TrimSpace(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return -1
		}
		return c
	}, label))
	return info, nil
}

func marked(r io.ReaderAt, marks []mark) Format {
	for _, m := range marks {
		if string(read(r, m.at, len(m.text))) == m.text {
			return m.format
		}
	}
	return Unknown
}

// sector has little-endian fields.
type sector []byte

// read gives noughts for what cannot be read, which no format takes for its own.
func read(r io.ReaderAt, at int64, size int) sector {
	s := make(sector, size)
	if n, err := r.ReadAt(s, at); err != nil {
		clear(s[n:])
	}
	return s
}

func (s sector) u16(at int) int64 { return int64(binary.LittleEndian.Uint16(s[at:])) }
func (s sector) u32(at int) int64 { return int64(binary.LittleEndian.Uint32(s[at:])) }

func ext4(r io.ReaderAt, _ sector) Info {
	const (
		magic                       = 0xef53
		clean, hasErrors            = 1, 2
		needsRecovery, isJournalDev = 4, 8
		orphansPresent              = 0x10000
	)
	super := read(r, 1024, 256)
	if super.u16(0x38) != magic || super.u32(0x60)&isJournalDev != 0 {
		return Info{}
	}
	// The kernel will not remount for writing while deleted files are left over.
	unfinished := super.u32(0x60)&needsRecovery != 0 || super.u32(0x64)&orphansPresent != 0 || super.u32(0xe8) != 0
	return Info{Format: Ext4, Label: string(super[0x78:0x88]), Dirty: unfinished || super.u16(0x3a)&(clean|hasErrors) != clean, Unfinished: unfinished}
}
