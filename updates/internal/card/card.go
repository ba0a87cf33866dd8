// Package card reads and writes the raw card: its slots, and the sectors that image/boot.cmd goes by.
package card

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const sectorSize = 512

// Disk is the whole card.
type Disk interface {
	io.ReaderAt
	io.WriterAt
	// Sync makes what was written outlast a power cut, and makes later reads come from the card itself.
	Sync() error
}

// File is a Disk that is a device, or a file like one.
type File struct{ *os.File }

// Sync also drops the cached pages, which the kernel does only once they are clean.
func (f File) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}

// Card is a disk with the box's partitions. Its slots are partitions 2 and 3.
type Card struct {
	disk       Disk
	partitions [4]struct{ start, size int64 }
}

// Open reads the partition table, and refuses one under which the box's writes would hit something else.
func Open(disk Disk) (*Card, error) {
	var mbr [sectorSize]byte
	if _, err := disk.ReadAt(mbr[:], 0); err != nil {
		return nil, fmt.Errorf("the card cannot be read: %w", err)
	}
	c := &Card{disk: disk}
	free := int64(tallyAt + sectorSize)
	for i := range c.partitions {
		entry, p := mbr[446+16*i:], &c.partitions[i]
		p.start = int64(binary.LittleEndian.Uint32(entry[8:])) * sectorSize
		p.size = int64(binary.LittleEndian.Uint32(entry[12:])) * sectorSize
		if p.start < free || p.size < sectorSize {
			return nil, errors.New("the card's partitions are not those of the box's image, so it cannot be updated; save a backup, and write the image to it again")
		}
		free = p.start + p.size
	}
	return c, nil
}

// put writes data, and reads it back into scratch to see that the card has kept it.
func (c *Card) put(data, scratch []byte, at int64) error {
	if _, err := c.disk.WriteAt(data, at); err != nil {
		return err
	}
	if err := c.disk.Sync(); err != nil {
		return err
	}
	kept := scratch[:len(data)]
	if _, err := c.disk.ReadAt(kept, at); err != nil {
		return err
	}
	if !bytes.Equal(kept, data) {
		return errNotKept
	}
	return nil
}

var errNotKept = errors.New("it does not keep what is written to it")
