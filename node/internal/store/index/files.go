package index

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"

	"unseenet-box/node/internal/store/codec"
	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/seal"
)

const (
	// The list is the stamp, the outline of each run, and a checksum. Renaming it into place commits a checkpoint.
	listName    = "index.db"
	newListName = "index.new"
	asideName   = "index.damaged"
	runPrefix   = "index."

	maxList = 1 << 20
	// checkedAtOpen is how much of the newest runs is read whole at a start: all of a small store's.
	checkedAtOpen = 4 << 20
)

func runName(id uint64) string { return fmt.Sprintf("%s%08d", runPrefix, id) }

// runID is 0 for any other file.
func runID(name string) uint64 {
	id, _ := strconv.ParseUint(strings.TrimPrefix(name, runPrefix), 10, 48)
	if name != runName(id) {
		return 0
	}
	return id
}

// with opens a file for as long as use takes. It creates one that is missing.
func (x *Index) with(name string, use func(disk.File) error) error {
	file, err := x.disk.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}

func (x *Index) sizeOf(name string) (size int64) {
	_ = x.with(name, func(file disk.File) (err error) { size, err = file.Size(); return err }) // then it counts as empty
	return size
}

func (x *Index) load(names []string) error {
	x.culprit = listName
	for _, name := range names {
		if x.lastID = max(x.lastID, runID(name)); name == asideName {
			x.aside.Store(x.sizeOf(name))
		}
	}
	if !slices.Contains(names, listName) {
		return ErrDamaged
	}
	outlines, err := x.readList()
	if err != nil {
		return err
	}
	var total uint64
	for _, o := range outlines {
		r := &run{outline: o, table: castagnoli()}
		if x.culprit = runName(o.id); !slices.Contains(names, x.culprit) {
			return ErrDamaged
		}
		total += o.size
		if err := x.with(x.culprit, func(file disk.File) error { return x.check(r, file, total <= checkedAtOpen) }); err != nil {
			return err
		}
		if err := x.mapRun(r); err != nil {
			return err
		}
		x.runs = append(x.runs, r)
	}
	x.culprit = listName
	return nil
}

// check refuses a run of another key or a newer format, and with whole reads all of it.
func (x *Index) check(r *run, file disk.File, whole bool) error {
	stamp := make([]byte, seal.StampSize)
	_, _ = file.ReadAt(stamp, 0) // an unreadable stamp is a damaged one
	if err := x.keys.CheckStamp(stamp); err != nil || !whole {
		return err
	}
	sum := crc32.New(r.table)
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, int64(r.size))); err != nil || sum.Sum32() != r.sum {
		return ErrDamaged
	}
	return nil
}

func (x *Index) mapRun(r *run) (err error) {
	if r.data, err = x.disk.Map(runName(r.id)); err == nil && uint64(len(r.data)) != r.size {
		x.unmap(r)
		return ErrDamaged
	}
	return err
}

func (x *Index) readList() (outlines []outline, err error) {
	var list []byte
	if err := x.with(listName, func(file disk.File) (err error) {
		list, err = io.ReadAll(io.NewSectionReader(file, 0, maxList))
		return err
	}); err != nil {
		return nil, err
	}
	if err := x.keys.CheckStamp(list[:min(len(list), seal.StampSize)]); err != nil {
		return nil, err
	}
	end := len(list) - sumSize
	if end < seal.StampSize || crc32.Checksum(list[:end], castagnoli()) != binary.LittleEndian.Uint32(list[end:]) {
		return nil, ErrDamaged
	}
	in := codec.Read(list[seal.StampSize:end])
	for in.More() {
		outlines = append(outlines, decodeOutline(&in))
	}
	if !in.OK() {
		return nil, ErrDamaged
	}
	return outlines, nil
}

// replaceList names runs that are synced. The directory needs a sync after it.
func (x *Index) replaceList(runs []*run) error {
	list := codec.Writer(x.keys.Stamp())
	for _, r := range runs {
		r.encode(&list)
	}
	list = binary.LittleEndian.AppendUint32(list, crc32.Checksum(list, castagnoli()))
	err := x.with(newListName, func(file disk.File) error {
		_, err := file.WriteAt(list, 0)
		return cmp.Or(err, file.Truncate(int64(len(list))), file.Sync())
	})
	if err == nil {
		err = x.disk.Sync() // no list may outlast a power cut without its runs
	}
	if err == nil {
		err = x.disk.Rename(newListName, listName)
	}
	return err
}

// Tidy removes the runs that the list does not name: those that were merged, and what a power cut left half written.
// It must not overlap Checkpoint. What it cannot remove waits for the next time.
func (x *Index) Tidy() {
	names, _ := x.disk.List()
	for _, name := range names {
		if id := runID(name); id != 0 && !slices.ContainsFunc(x.runs, func(r *run) bool { return r.id == id }) {
			_ = x.disk.Remove(name)
		}
	}
}

func (x *Index) setAside(name string) error {
	names, err := x.disk.List()
	if err != nil || !slices.Contains(names, name) {
		return err
	}
	size := x.sizeOf(name)
	if free, _ := x.disk.Free(); free <= 8*size+1<<20 {
		return nil
	}
	x.aside.Store(size)
	return x.disk.Rename(name, asideName)
}
