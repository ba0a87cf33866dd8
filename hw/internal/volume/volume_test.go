package volume

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// The sticks of the real programs are in hw/usb's slow tests. These are the fields that matter, at their places.
type fields map[int]string

func (f fields) disk(more ...fields) []byte {
	disk := make([]byte, 4096)
	for _, f := range append([]fields{f}, more...) {
		for at, text := range f {
			copy(disk[at:], text)
		}
	}
	return disk
}

type sample struct {
	name string
	disk []byte
	want Info
}

func samples() []sample {
	fat32 := fields{11: "\x00\x02\x01\x01\x00\x01", 21: "\xf8", 36: "\x01", 44: "\x02", 71: "NO NAME    ", 510: "\x55\xaa\xf8\xff\xff\x0f\xff\xff\xff\x0f"}
	fat16 := fields{11: "\x00\x02\x01\x01\x00\x01\x10\x00\x00\x40\xf8\x01", 512: "\xf8\xff\xff\xff"}
	exfat := fields{3: "EXFAT   ", 88: "\x02", 96: "\x02", 108: "\x09"}
	ext4 := fields{1080: "\x53\xef\x01"}
	return []sample{
		{"nothing", fields{}.disk(), Info{}},
		{"a table alone", fields{446: "\x80\x01\x01\x00\x0c", 510: "\x55\xaa"}.disk(), Info{}},
		{"a boot sector without its FAT", fat32.disk(fields{512: "EFI PART"}), Info{}},
		{"FAT32", fat32.disk(), Info{Format: FAT}},
		{"a label after a long name and a deleted one", fat32.disk(fields{1024: "A          \x0f", 1056: "\xe5LD        \x08", 1088: "M\x9aLL\n      \x08"}), Info{Format: FAT, Label: "MÜLL"}},
		{"FAT32 that Linux left", fat32.disk(fields{65: "\x01"}), Info{Format: FAT, Dirty: true}},
		{"FAT32 that macOS left", fat32.disk(fields{519: "\x07"}), Info{Format: FAT, Dirty: true}},
		{"FAT16", fat16.disk(fields{1024: "OLD        \x28"}), Info{Format: FAT, Label: "OLD"}},
		{"FAT16 that Linux left", fat16.disk(fields{37: "\x01"}), Info{Format: FAT, Dirty: true}},
		{"FAT16 that macOS left", fat16.disk(fields{515: "\x7f"}), Info{Format: FAT, Dirty: true}},
		{"FAT12, which has no such bit", fat16.disk(fields{20: "\x08", 515: "\x00"}), Info{Format: FAT}},
		{"exFAT", exfat.disk(fields{106: "\x02", 1024: "\x83\x02\x3d\xd8\x11\xdd"}), Info{Format: ExFAT, Label: "🔑", Dirty: true}},
		{"ext4", ext4.disk(fields{1144: "a\xffb\x00c"}), Info{Format: Ext4, Label: "a\ufffdb"}},
		{"ext4 with errors", ext4.disk(fields{1082: "\x03"}), Info{Format: Ext4, Dirty: true}},
		{"ext4 with a journal to play", ext4.disk(fields{1120: "\x04"}), Info{Format: Ext4, Dirty: true, Unfinished: true}},
		{"ext4 with orphans", ext4.disk(fields{1256: "\x0c"}), Info{Format: Ext4, Dirty: true, Unfinished: true}},
		{"BitLocker", fat32.disk(fields{3: "-FVE-FS-"}), Info{Format: BitLocker}},
		{"HFS+", fields{1024: "H+\x00\x04"}.disk(), Info{Format: "Mac OS Extended (HFS+)"}},
	}
}

func TestSniff(t *testing.T) {
	for _, s := range samples() {
		if got, err := Sniff(bytes.NewReader(s.disk)); got != s.want || err != nil {
			t.Errorf("%s gives %+v and %v", s.name, got, err)
		}
	}
	if _, err := Sniff(strings.NewReader("short")); err == nil {
		t.Error("a disk that cannot be read passes for one that is not formatted")
	}
}

func FuzzSniff(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.disk[:1536])
	}
	f.Add(fields{510: "\x55\xaaEFI PART", 584: "\x02", 592: "\x04\x00\x00\x00\x80"}.disk()[:1536])
	f.Fuzz(func(t *testing.T, disk []byte) {
		info, _ := Sniff(bytes.NewReader(disk))
		if !utf8.ValidString(info.Label) || strings.ContainsFunc(info.Label, unicode.IsControl) || utf8.RuneCountInString(info.Label) > 16 || info.Unfinished && !info.Dirty {
			t.Errorf("got %+v", info)
		}
		if table := ReadTable(bytes.NewReader(disk), 512); len(table.EFI) > 4+128 {
			t.Errorf("got %+v", table)
		}
	})
}
