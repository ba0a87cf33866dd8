package sample

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"unseenet-box/updates/internal/bundle"
	"unseenet-box/updates/internal/card"
)

// A sample card has four partitions of SlotSize from 4 MiB on.
const (
	SlotSize = 40 << 20
	CardSize = 4<<20 + 4*SlotSize
)

// At is where a partition begins.
func At(partition int) int64 { return 4<<20 + int64(partition-1)*SlotSize }

// Format makes an empty disk a new card, with slot in partition 2.
func Format(disk io.WriterAt, slot []byte) error {
	mbr := make([]byte, 512)
	for i := range 4 {
		entry := mbr[446+16*i:]
		entry[4] = 0x0c
		binary.LittleEndian.PutUint32(entry[8:], uint32(At(i+1)/512))
		binary.LittleEndian.PutUint32(entry[12:], SlotSize/512)
	}
	mbr[446] = 0x80
	copy(mbr[510:], "\x55\xaa")
	if _, err := disk.WriteAt(mbr, 0); err != nil {
		return err
	}
	_, err := disk.WriteAt(slot, At(2))
	return err
}

// Start is a slot that the boot script tries.
type Start struct {
	Slot  int
	Trial bool
}

// Script is a model of image/boot.cmd. It counts a start, and gives the slots in the order in which they are tried.
func Script(disk card.Disk) []Start {
	c, err := card.Open(disk)
	if err != nil {
		return nil
	}
	record, _ := c.Load()
	if record.Home == 0 {
		record = card.Record{Home: 2, Plan: []int{2, 2}}
	}
	round, starts := c.Tally()
	if round != record.Round {
		starts = 0
	}
	if starts >= len(record.Plan) {
		starts = 1
	}
	first := Start{Slot: record.Plan[starts]}

	tally := make([]byte, 512)
	copy(tally[4:], "counted="+strconv.FormatUint(record.Round, 10)+"\x00starts=n"+strings.Repeat("x", starts+1))
	binary.LittleEndian.PutUint32(tally, crc32.ChecksumIEEE(tally[4:]))
	if _, err := disk.WriteAt(tally, 0x1800*512); err == nil && disk.Sync() == nil && starts == 0 && record.Trial != 0 {
		first = Start{record.Trial, true}
	}
	return []Start{first, {Slot: record.Home}, {Slot: 2}, {Slot: 3}}
}

// Boot runs the script, and gives the first slot that has a file system. It is zero if none has.
func Boot(disk card.Disk) (Start, bundle.Release) {
	for _, start := range Script(disk) {
		if release, err := bundle.ReleaseOf(io.NewSectionReader(disk, At(start.Slot), SlotSize)); err == nil {
			return start, release
		}
	}
	return Start{}, bundle.Release{}
}
