package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const sector = 512

// A partition is a place on the card, in sectors.
type partition struct{ Start, Size int64 }

// A card is an image in the making.
type card struct {
	path             string
	boot, slot, data partition
}

// newCard makes an empty image with the recipe's partitions.
func newCard(path string) (*card, error) {
	// The layout decides the size, so it is written to a file with room to spare.
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.Truncate(path, 1<<32)); err != nil {
		return nil, err
	}
	if _, err := filter([]byte(layout), "sfdisk", "--no-reread", "--no-tell-kernel", path); err != nil {
		return nil, err
	}
	listed, err := output(tool("sfdisk", "--json", path))
	if err != nil {
		return nil, err
	}
	var table struct {
		PartitionTable struct{ Partitions [4]partition }
	}
	if err := json.Unmarshal(listed, &table); err != nil {
		return nil, err
	}
	p := table.PartitionTable.Partitions
	return &card{path, p[0], p[1], p[3]}, os.Truncate(path, (p[3].Start+p[3].Size)*sector)
}

// fill writes the boot partition and the first slot, and makes the empty data partition.
func (c *card) fill(boot, slot []byte) error {
	image, err := os.OpenFile(c.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, bootErr := image.WriteAt(boot, c.boot.Start*sector)
	_, slotErr := image.WriteAt(slot, c.slot.Start*sector)
	if err := errors.Join(bootErr, slotErr, image.Close()); err != nil {
		return err
	}
	// Everything is spelt out, since mke2fs would choose for 128 MiB what is wrong for the card that this grows to.
	const id = "756e7365-656e-4574-8064-617461000004"
	return run(tool("mke2fs", "-q", "-F", "-L", "unseenet-data", "-U", id, "-b", "4096", "-I", "256", "-i", "131072", "-m", "0", "-J", "size=32",
		"-O", "none,has_journal,ext_attr,meta_bg,64bit,dir_index,filetype,extent,flex_bg,sparse_super,large_file,huge_file,dir_nlink,extra_isize,metadata_csum,metadata_csum_seed",
		"-E", fmt.Sprintf("offset=%d,hash_seed=%s,root_owner=0:0,nodiscard", c.data.Start*sector, id),
		c.path, strconv.FormatInt(c.data.Size*sector/4096, 10)))
}

// fat returns a FAT32 file system for a partition, with the files, cut after its last used cluster.
func fat(work, label string, serial uint32, p partition, files tree) ([]byte, error) {
	dir, err := os.MkdirTemp(work, "fat")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	image := filepath.Join(dir, "image")
	// FAT32 must have 65,525 clusters, and U-Boot reads large ones faster.
	perCluster := p.Size >> 17
	if err := run(tool("mkfs.fat", "--invariant", "-F", "32", "-s", strconv.FormatInt(perCluster, 10), "-n", label,
		"-i", fmt.Sprintf("%08x", serial), "-C", image, strconv.FormatInt(p.Size/2, 10))); err != nil {
		return nil, err
	}
	// One at a time, since mcopy would take a folder's files in whatever order the host lists them.
	all, staged := files.withFolders(), filepath.Join(dir, "file")
	for _, name := range all.names() {
		cmd := tool("mmd", "-i", image, "::"+name)
		if !all[name].is(unix.S_IFDIR) {
			cmd = tool("mcopy", "-m", "-i", image, staged, "::"+name)
			if err := errors.Join(os.WriteFile(staged, all[name].data, 0o644), os.Chtimes(staged, time.Time{}, time.Unix(epoch, 0))); err != nil {
				return nil, err
			}
		}
		if err := run(cmd); err != nil {
			return nil, fmt.Errorf("%s does not go into the partition %s: %w", name, strings.ToLower(label), err)
		}
	}
	return usedPart(image)
}

// usedPart reads a FAT32 file system up to the end of its last used cluster. Cutting at its last octet other than zero
// would lose the end of a file, where a slot is written over an older one.
func usedPart(path string) ([]byte, error) {
	image, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer image.Close()
	head := make([]byte, sector)
	if _, err := io.ReadFull(image, head); err != nil {
		return nil, err
	}
	le := binary.LittleEndian
	perCluster, reserved, tables, perTable := int(head[13]), int(le.Uint16(head[14:])), int(head[16]), int(le.Uint32(head[36:]))
	table := make([]byte, perTable*sector)
	if _, err := image.ReadAt(table, int64(reserved*sector)); err != nil {
		return nil, err
	}
	clusters := (len(bytes.TrimRight(table, "\x00"))+3)/4 - 2 // the first two entries stand for none
	used := make([]byte, (reserved+tables*perTable+clusters*perCluster)*sector)
	_, err = image.ReadAt(used, 0)
	return used, err
}
