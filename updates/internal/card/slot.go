package card

import (
	"context"
	"io"
)

const (
	// spoiltPart is the beginning of a slot, with both copies of its boot sector.
	spoiltPart = 8 * sectorSize
	// pieceSize bounds both the memory that a write takes and the kernel's dirty pages.
	pieceSize = 512 << 10
)

// Room is a slot's size in octets.
func (c *Card) Room(slot int) int64 { return c.partitions[slot-1].size }

// Spoil makes a slot such that it cannot be started.
func (c *Card) Spoil(slot int) error {
	return c.put(make([]byte, spoiltPart), c.partitions[slot-1].start)
}

// WriteSlot replaces a slot's content. Whenever it is cut short, the slot is whole or cannot be started.
// The content must fit.
func (c *Card) WriteSlot(ctx context.Context, slot int, content *io.SectionReader) error {
	if err := c.Spoil(slot); err != nil {
		return err
	}
	buffer := make([]byte, pieceSize)
	write := func(from, to int64) error {
		piece := buffer[:min(to, content.Size())-from]
		if _, err := content.ReadAt(piece, from); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return c.put(piece, c.partitions[slot-1].start+from)
	}
	for from := int64(sectorSize); from < content.Size(); from = from/pieceSize*pieceSize + pieceSize {
		if err := write(from, from/pieceSize*pieceSize+pieceSize); err != nil {
			return err
		}
	}
	return write(0, sectorSize)
}
