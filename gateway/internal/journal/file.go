package journal

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"unseenet-box/internal/keys"
)

// ErrInUse is a journal that another process has open.
var ErrInUse = errors.New("another gateway is running with this journal; stop it first")

const (
	version = 1
	// maxSize leaves a 32-bit board room to map the file.
	maxSize = 1 << 30

	rowsBucket = "rows"
	headBucket = "head"
	// The head has the version in the open, and the sum of the rows' marks under seal.
	// The version may be damaged, so it counts only where that seal does not open. A later format must seal its sum otherwise.
	versionKey = "version"
	sumKey     = "sum"
)

type file struct {
	path   string
	key    keys.Secret
	db     *bbolt.DB
	handle *os.File
	closed bool
}

// guard turns bbolt's panics on damaged pages, and faults in its mapping, into ErrDamaged. Their text may quote keys.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = ErrDamaged
		}
	}()
	return fn()
}

func (f *file) connect(readOnly bool) (err error) {
	f.db, err = bbolt.Open(f.path, 0o600, &bbolt.Options{
		Timeout: time.Second, MaxSize: maxSize, NoStatistics: true, ReadOnly: readOnly,
		OpenFile: func(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
			f.handle, err = os.OpenFile(path, flag, mode)
			return f.handle, err
		},
	})
	var system syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrInUse
	case errors.As(err, &system) && system != syscall.EIO:
		return fmt.Errorf("the gateway's journal cannot be opened; check its folder and the room on the disk: %w", err)
	case err != nil:
		return ErrDamaged
	}
	return nil
}

// checkPages opens the file for reading alone, since bbolt then trusts nothing but what has a checksum.
func (f *file) checkPages() error {
	if err := f.connect(true); err != nil {
		return err
	}
	return errors.Join(f.db.View(func(tx *bbolt.Tx) error {
		if !sound(tx, f.handle) {
			return ErrDamaged
		}
		return nil
	}), f.db.Close())
}

func (f *file) open() (state State, err error) {
	err = guard(func() error {
		if info, err := os.Stat(f.path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if err := f.checkPages(); err != nil {
				return err
			}
		}
		if err := f.connect(false); err != nil {
			return err
		}
		if err := f.db.View(f.check); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		state = New
		return errors.Join(f.db.Update(f.begin), syncFolder(f.path))
	})
	if err != nil {
		f.abandon()
	}
	return state, err
}

func syncFolder(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (f *file) begin(tx *bbolt.Tx) error {
	if _, err := tx.CreateBucket([]byte(rowsBucket)); err != nil {
		return err
	}
	head, err := tx.CreateBucket([]byte(headBucket))
	if err != nil {
		return err
	}
	return errors.Join(head.Put([]byte(versionKey), []byte{version}), f.setSum(tx, 0))
}

// check reads all, since a row that damage has hidden or made older would be a message sent twice.
func (f *file) check(tx *bbolt.Tx) error {
	head := tx.Bucket([]byte(headBucket))
	if head == nil {
		if name, _ := tx.Cursor().First(); name == nil && tx.ID() < 2 {
			return fs.ErrNotExist
		}
		return ErrDamaged
	}
	left, err := f.sum(tx)
	if v := head.Get([]byte(versionKey)); err != nil && len(v) == 1 && v[0] > version {
		return fmt.Errorf("the gateway's journal has format %d, from a later release; update, or move %s away to have it rebuilt", v[0], f.path)
	} else if err != nil {
		return err
	}
	rows := tx.Bucket([]byte(rowsBucket))
	if rows == nil {
		return ErrDamaged
	}
	err = rows.ForEach(func(key, _ []byte) error {
		sealed := rows.Get(key)
		left -= markOf(sealed)
		_, err := f.unseal(key, sealed)
		return err
	})
	if err != nil || left != 0 {
		return ErrDamaged
	}
	return nil
}

// touch meets a fault in the mapping while in Go. One in the cipher's assembly ends the process if the collector runs then.
func touch(mapped []byte) {
	const leastPage = 4096
	var seen byte
	for piece := range slices.Chunk(mapped, leastPage) {
		seen |= piece[0] | piece[len(piece)-1]
	}
	runtime.KeepAlive(seen)
}

func (f *file) unseal(key, sealed []byte) ([]byte, error) {
	touch(key)
	touch(sealed)
	value, err := f.key.Decrypt(sealed, key)
	if err != nil {
		return nil, ErrDamaged
	}
	return value, nil
}

// markOf is the beginning of a value's nonce, and so new at each write. A missing row has zero.
func markOf(sealed []byte) uint64 {
	var mark [8]byte
	copy(mark[:], sealed)
	return binary.BigEndian.Uint64(mark[:])
}

func (f *file) put(b *bbolt.Bucket, key, value []byte) (mark uint64, err error) {
	sealed, err := f.key.Encrypt(rand.Reader, value, key)
	if err != nil {
		return 0, err
	}
	return markOf(sealed), b.Put(key, sealed)
}

// sum is stored with its commit's number added, so that an older head does not pass with its older rows.
func (f *file) sum(tx *bbolt.Tx) (uint64, error) {
	value, err := f.unseal([]byte(sumKey), tx.Bucket([]byte(headBucket)).Get([]byte(sumKey)))
	sum, _ := binary.Uvarint(value)
	if tx.Writable() { // its number is the next
		sum++
	}
	return sum - uint64(tx.ID()), err
}

func (f *file) setSum(tx *bbolt.Tx, sum uint64) error {
	_, err := f.put(tx.Bucket([]byte(headBucket)), []byte(sumKey), binary.AppendUvarint(nil, sum+uint64(tx.ID())))
	return err
}

// with runs a transaction. If no new file could be made after damage, it tries that again first.
func (f *file) with(run func(*bbolt.DB, func(*bbolt.Tx) error) error, fn func(*bbolt.Tx) error) error {
	if f.closed {
		return fs.ErrClosed
	}
	if f.db == nil {
		if _, err := f.open(); err != nil {
			return err
		}
	}
	err := guard(func() error { return run(f.db, fn) })
	if errors.Is(err, bolterrors.ErrInvalidMapping) { // bbolt never maps the file again once that has failed, as for want of memory
		f.abandon()
	}
	return err
}

func (f *file) get(key string) (value []byte, err error) {
	err = f.with((*bbolt.DB).View, func(tx *bbolt.Tx) (err error) {
		if sealed := tx.Bucket([]byte(rowsBucket)).Get([]byte(key)); sealed != nil {
			value, err = f.unseal([]byte(key), sealed)
		}
		return err
	})
	return value, err
}

func (f *file) scan(prefix, after string, limit int) (found []entry, err error) {
	err = f.with((*bbolt.DB).View, func(tx *bbolt.Tx) error {
		c := tx.Bucket([]byte(rowsBucket)).Cursor()
		for key, sealed := c.Seek([]byte(max(prefix, after+"\x00"))); bytes.HasPrefix(key, []byte(prefix)) && len(found) < limit; key, sealed = c.Next() {
			value, err := f.unseal(key, sealed)
			if err != nil {
				return err
			}
			found = append(found, entry{string(key), value})
		}
		return nil
	})
	return found, err
}

func (f *file) apply(changes []entry) error {
	err := f.with((*bbolt.DB).Update, func(tx *bbolt.Tx) error {
		sum, err := f.sum(tx)
		rows := tx.Bucket([]byte(rowsBucket))
		for _, c := range changes {
			key := []byte(c.key)
			if sum -= markOf(rows.Get(key)); c.value == nil {
				err = errors.Join(err, rows.Delete(key))
			} else {
				mark, failure := f.put(rows, key, c.value)
				sum, err = sum+mark, errors.Join(err, failure)
			}
		}
		return errors.Join(err, f.setSum(tx, sum))
	})
	if errors.Is(err, bolterrors.ErrMaxSizeReached) {
		return fmt.Errorf("the gateway's journal has reached its limit of %d MiB, so nothing is sent; move %s away to have it rebuilt", maxSize>>20, f.path)
	} else if err != nil && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("the gateway's journal cannot be written, so nothing is sent; make room on the disk: %w", err)
	}
	return err
}

func (f *file) hide(text string) string {
	const label = "UNSEENET-BOX-GATEWAY-JOURNAL-NAME-1\x00"
	var room [256]byte // keys.Hash would allocate, some twenty times for an import
	sum := sha256.Sum256(append(append(append(room[:0], label...), f.key[:]...), text...))
	return string(sum[:12])
}

// abandon lets go of the file. After a panic bbolt may hold its own locks for ever, so Close is not waited for.
func (f *file) abandon() {
	db, handle := f.db, f.handle
	f.db, f.handle = nil, nil
	if handle != nil {
		_ = syscall.Flock(int(handle.Fd()), syscall.LOCK_UN)
		_ = handle.Close()
	}
	if db != nil {
		go func() { _ = guard(db.Close) }()
	}
}

func (f *file) renew() error {
	f.abandon()
	if err := os.Rename(f.path, f.path+".damaged"); err != nil {
		return fmt.Errorf("the gateway's damaged journal cannot be set aside; check the disk: %w", err)
	}
	_, err := f.open()
	return err
}

func (f *file) close() error {
	if f.closed = true; f.db == nil {
		return nil
	}
	return guard(f.db.Close)
}
