package speed

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// card is how the disk under the box behaves, or why that is not known.
type card struct {
	size, free int64
	// rate is of long writes, in octets a second. sync and read are medians, for one block at a random place.
	rate       float64
	sync, read time.Duration
	trouble    error
}

var (
	errFull     = errors.New("it is nearly full; delete other files from it, or set a smaller size for the box")
	errInMemory = errors.New("the folder is in memory, not on a card; measure in the box's own folder")
)

const (
	block, chunk = 4 << 10, 1 << 20
	mostWritten  = 32 << 20
)

func (f *figures) measureCard(ctx context.Context, o Options) error {
	f.card.trouble = f.card.measure(ctx, o)
	return nil
}

func (c *card) measure(ctx context.Context, o Options) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(o.Dir, &disk); err != nil {
		return err
	}
	if disk.Type == unix.TMPFS_MAGIC {
		return errInMemory
	}
	c.size, c.free = int64(disk.Blocks*uint64(disk.Bsize)), int64(disk.Bavail*uint64(disk.Bsize))
	allowed := writable(c.free)
	if allowed == 0 {
		return errFull
	}
	file, err := os.CreateTemp(o.Dir, ".trial")
	if err != nil {
		return err
	}
	defer file.Close()
	// Without a name it is gone however this ends, by a power cut too.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	fd, random, data := int(file.Fd()), rand.NewChaCha8([32]byte{}), make([]byte, chunk)
	_, _ = random.Read(data) // it never fails; zeros would flatter a disk that compresses

	var written int64
	writeAt := func(data []byte, at int64) error {
		if _, err := file.WriteAt(data, at); err != nil {
			return err
		}
		return unix.Fdatasync(fd)
	}
	each, err := median(ctx, int(allowed/chunk), 2*o.Trial, func() error {
		written += chunk
		return writeAt(data, written-chunk)
	})
	if err != nil {
		return err
	}
	c.rate = chunk / each.Seconds()

	anywhere := func() int64 { return rand.New(random).Int64N(written/block) * block }
	if c.sync, err = median(ctx, 100, o.Trial, func() error { return writeAt(data[:block], anywhere()) }); err != nil {
		return err
	}
	// The reads must reach the card, and no more of it than is asked for.
	if err := errors.Join(unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED), unix.Fadvise(fd, 0, 0, unix.FADV_RANDOM)); err != nil {
		return err
	}
	c.read, err = median(ctx, 100, o.Trial, func() error {
		_, err := file.ReadAt(data[:block], anywhere())
		return err
	})
	return err
}

// writable is so small a part of the free room that a running box does not miss it.
func writable(free int64) int64 { return min(free/32, mostWritten) / chunk * chunk }

// median times work at least once, and up to so many times within the limit.
func median(ctx context.Context, times int, limit time.Duration, work func() error) (time.Duration, error) {
	var took []time.Duration
	for began := time.Now(); len(took) == 0 || len(took) < times && time.Since(began) < limit && ctx.Err() == nil; {
		start := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	return took[len(took)/2], nil
}
