package card

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
)

// pieceSize bounds both the memory that a write takes and the kernel's dirty pages.
const pieceSize = 512 << 10

// Room is a slot's size in octets.
func (c *Card) Room(slot int) int64 { return c.partitions[slot-1].size }

// Spoil wipes a slot's boot sector, without which U-Boot finds no file system there.
func (c *Card) Spoil(slot int) error {
	return c.put(make([]byte, sectorSize), make([]byte, sectorSize), c.partitions[slot-1].start)
}

// WriteSlot replaces a slot's content, which must fit. Whenever it is cut short, the slot is whole or cannot be started.
// The content comes from the same card, so it is held to its checksum once more.
func (c *Card) WriteSlot(ctx context.Context, slot int, content *io.SectionReader, sum [sha256.Size]byte) error {
	if err := c.Spoil(slot); err != nil {
		return err
	}
	start, size := c.partitions[slot-1].start, content.Size()
	buffer, scratch := make([]byte, min(pieceSize, size)), make([]byte, min(pieceSize, size))
	first := make([]byte, sectorSize)
	hash := sha256.New()
	for at := int64(0); at < size; at += pieceSize {
		piece := buffer[:min(pieceSize, size-at)]
		if _, err := content.ReadAt(piece, at); err != nil {
			return err
		}
		hash.Write(piece)
		if at == 0 {
			clear(piece[:copy(first, piece)])
		}
		if err := errors.Join(c.put(piece, scratch, start+at), ctx.Err()); err != nil {
			return err
		}
	}
	if [sha256.Size]byte(hash.Sum(nil)) != sum {
		return errNotKept
	}
	return c.put(first, scratch, start)
}
