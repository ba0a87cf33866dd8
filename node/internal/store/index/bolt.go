package index

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// commit carries out a plan in one bbolt transaction.
func (x *Index) commit(p *plan, lock sync.Locker) error {
	if err := p.finish(x.keys.Stamp()); err != nil {
		return err
	}
	fresh := x.file == nil
	if !fresh && !x.unchanged() {
		return ErrDamaged
	}
	err := x.disk.Change(fileName, func(path string) error { return x.runBolt(path, p.changes) })
	if fresh && err == nil {
		err = x.disk.Sync()
	}
	switch {
	case errors.Is(err, ErrDamaged):
		return err
	case fresh && err != nil:
		_ = x.disk.Remove(fileName) // the next try truncates it anyway
		return err
	case x.load(lock) != nil: // even a failed commit may have reached the file
		return ErrDamaged
	case err != nil: // give back the room that it took
		_ = x.disk.Change(fileName, func(path string) error { return os.Truncate(path, x.Size()) })
	}
	return err
}

// unchanged reports whether bbolt would start from the state that readers see.
func (x *Index) unchanged() bool {
	ours, err1 := x.file.Stat()
	named, err2 := os.Stat(x.disk.Path(fileName))
	if err1 != nil || err2 != nil || !os.SameFile(ours, named) || ours.Size() < x.Size() {
		return false
	}
	now, err := readTree(x.base.data)
	return err == nil && now.txid == x.base.txid && now.outline == x.base.outline
}

// runBolt opens the file for this one commit, so that a panic leaves no state behind.
// With its freelist on the disk bbolt starts no goroutine, and every panic comes here.
func (x *Index) runBolt(path string, changes []change) (err error) {
	var file *os.File
	defer func() {
		if cause := recover(); cause != nil {
			_ = file.Close()
			err = ErrDamaged // the cause may quote keys
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		PageSize:        pageSize,
		MaxSize:         maxSize,
		InitialMmapSize: min(len(x.base.data)+8<<20, maxSize),
		NoGrowSync:      true,
		NoStatistics:    true,
		OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
			if x.file == nil {
				flag |= os.O_TRUNC
			}
			file, err = os.OpenFile(path, flag, mode)
			return file, err
		},
	})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error { return x.put(tx, changes) })
	if errors.Is(err, bolterrors.ErrMaxSizeReached) {
		err = fmt.Errorf("the index has reached %d MiB: %w", maxSize>>20, unix.ENOSPC)
	}
	return errors.Join(err, db.Close())
}

func (x *Index) put(tx *bbolt.Tx, changes []change) (err error) {
	var bucket *bbolt.Bucket
	var key []byte
	for i, c := range changes {
		key = append(key[:0], c.key...) // bbolt copies it
		if i == 0 || key[0] != changes[i-1].key[0] {
			if bucket, err = tx.CreateBucketIfNotExists(key[:1]); err != nil {
				return ErrDamaged
			}
			if fill, ok := x.fill[key[0]]; ok {
				bucket.FillPercent = fill
			} else if c.key[:1] == journalPrefix {
				bucket.FillPercent = 1
			}
		}
		if c.value == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, c.value)
		}
		if err != nil {
			return ErrDamaged // nothing else can be wrong with our keys
		}
	}
	return nil
}
