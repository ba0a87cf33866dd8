package boot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	sector = 512
	// cardID is the disk identifier in the image's partition table.
	cardID = 0x756e7365

	bootPartition, dataPartition = 1, 4
)

var le = binary.LittleEndian

// disk is the kernel's name for the card, like mmcblk0.
type disk string

func (d disk) device() string { return "/dev/" + string(d) }

func (d disk) partition(n int) string {
	if strings.HasPrefix(string(d), "mmcblk") {
		return d.device() + "p" + strconv.Itoa(n)
	}
	return d.device() + strconv.Itoa(n)
}

func (d disk) sectors() uint64 { return getNumber("/sys/block/" + string(d) + "/size") }

func (d disk) readOnly() bool { return get("/sys/block/"+string(d)+"/ro") == "1" }

// findCard never looks at USB, where a stick may hold a copy of the image.
func findCard() (disk, error) {
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		cards, _ := filepath.Glob("/dev/mmcblk[0-9]")
		emulated, _ := filepath.Glob("/dev/vd[a-z]")
		for _, device := range slices.Concat(cards, emulated) {
			d := disk(filepath.Base(device))
			if first, err := readPast(device, 0); err != nil || !table(first).ours() {
				continue
			}
			if _, err := os.Stat(d.partition(bootPartition)); err == nil {
				return d, nil
			}
		}
	}
	return "", errors.New("the system cannot find its card; it does not start from USB, so flash it to an SD card")
}

// table is a master boot record.
type table []byte

func (t table) ours() bool {
	return le.Uint32(t[440:]) == cardID && le.Uint16(t[510:]) == 0xaa55
}

func (t table) entry(n int) []byte { return t[446+16*(n-1):][:16] }

// extent is in sectors.
func (t table) extent(n int) (start, length uint64) {
	return uint64(le.Uint32(t.entry(n)[8:])), uint64(le.Uint32(t.entry(n)[12:]))
}

// grown gives the table in which the data partition reaches the card's end. It never shrinks or moves anything.
func (t table) grown(card uint64) (table, error) {
	start, length := t.extent(dataPartition)
	switch {
	case length == 0:
		return nil, errors.New("the card has lost its data partition; flash it anew, and restore a backup")
	case start+length > card:
		return nil, errors.New("this card is smaller than the one it was copied from; copy that to a larger one")
	}
	grown := slices.Clone(t[:sector])
	// The table's numbers end at 2 TiB. Cards erase 4 MiB at a time.
	end := min(card, math.MaxUint32) &^ (4<<20/sector - 1)
	for n := 1; n < dataPartition; n++ {
		if other, size := t.extent(n); other+size > start {
			return grown, nil
		}
	}
	if end > start+length {
		le.PutUint32(grown.entry(dataPartition)[12:], uint32(end-start))
		copy(grown.entry(dataPartition)[5:], "\xfe\xff\xff") // beyond cylinders and heads
	}
	return grown, nil
}

// growPartition writes one sector, before the file system grows. A power cut leaves either table, and both are right.
func (d disk) growPartition() error {
	was, err := readPast(d.device(), 0)
	if err != nil {
		return err
	}
	grown, err := table(was).grown(d.sectors())
	if err != nil || slices.Equal(grown, was[:sector]) {
		return err
	}
	if err := writeAt(d.device(), grown, 0); err != nil {
		return fmt.Errorf("%w (%w)", errReadOnly, err)
	}
	device, err := os.Open(d.device())
	if err != nil {
		return err
	}
	defer device.Close()
	start, length := grown.extent(dataPartition)
	part := &unix.BlkpgPartition{Start: int64(start * sector), Length: int64(length * sector), Pno: dataPartition}
	return ioctl(device, unix.BLKPG, &unix.BlkpgIoctlArg{
		Op: unix.BLKPG_RESIZE_PARTITION, Datalen: int32(unsafe.Sizeof(*part)), Data: (*byte)(unsafe.Pointer(part)),
	})
}

const block = 4096

// readPast reads a block from the card itself, past the kernel's cache.
func readPast(path string, offset int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECT, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	aligned, err := unix.Mmap(-1, 0, block, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	_, err = file.ReadAt(aligned, offset)
	return slices.Clone(aligned), errors.Join(err, unix.Munmap(aligned))
}

// writeAt overwrites in place, and waits for the card.
func writeAt(path string, content []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, offset)
	return errors.Join(err, file.Sync(), file.Close())
}
