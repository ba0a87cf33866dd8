package card

import (
	"github.com/dustin/go-humanize"

	"unseenet-box/internal/manifest"
)

const (
	// A tenth of the disk, and at most this, is left to the box's other files.
	maxSpare = 1_000_000_000
	// roomMemory is how many days of running another program must hold on to room before the store gives way.
	roomMemory = 3
	// archiveRoomMemory is longer, for what an archive gives up cannot be pulled again.
	archiveRoomMemory = 40
	// lengthenEvery bounds what a mistaken guess of room can cost: everything is pulled again.
	lengthenEvery = 7 * manifest.Day
)

// doubtsSize leaves a size that may be a slip, like MB for GB, to the first upkeep.
func (c *Card) doubtsSize() bool {
	chosen, held := c.o.Settings.Card.Size, c.o.Store.Stats().DiskBytes
	if chosen == 0 || chosen >= held/2 {
		return false
	}
	c.o.Log.Warn("[card] size is under half of what the store holds, so the older posts are deleted in ten minutes; to keep them, stop now and raise it",
		"size", humanize.Bytes(uint64(chosen)), "holds", humanize.Bytes(uint64(held)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.size = chosen
	return true
}

// resize gives the store the owner's size or what the disk has, whichever is less,
// and the full window again if there is room for more.
func (c *Card) resize() error {
	stats, chosen := c.o.Store.Stats(), c.o.Settings.Card.Size
	room := stats.DiskBytes + stats.FreeBytes
	memory := roomMemory
	if c.o.Settings.Card.Archive {
		memory = archiveRoomMemory
	}

	c.mu.Lock()
	c.ledger.book(c.o.Meter(), c.o.Now())
	size := c.ledger.mostRoom(max(room-min(room/10, maxSpare), 1), memory)
	if chosen > 0 {
		size = min(size, chosen)
	}
	c.size = size
	c.mu.Unlock()
	c.o.Store.SetSize(size)

	floors := c.o.Store.Floors()
	raised := size > floors.Size+floors.Size/4 || size == chosen && size > floors.Size
	emptied := stats.DiskBytes < size/2 && c.o.Now().Sub(floors.Lifted) > lengthenEvery
	if floors.Posts.IsZero() || !raised && !emptied {
		return nil
	}
	if err := c.o.Judge.Lengthen(); err != nil {
		return err
	}
	c.told = c.o.Settings.Retention
	c.o.Log.Info("there is room again, so retention has its full length, and what was given up is fetched anew")
	return nil
}
