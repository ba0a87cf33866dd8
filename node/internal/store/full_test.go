package store

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/node/internal/store/disk/simdisk"
)

// fill adds articles from first on until the disk is full, and returns the next number.
func (f *fixture) fill(first int) int {
	f.t.Helper()
	for n := first; ; n++ {
		_, err := f.tryAdd(f.post(n, "a", 1700))
		if errors.Is(err, ErrFull) {
			equal(f.t, "the refused article seen", f.Seen(idOf(n)), false)
			return n
		}
		f.ok(err)
	}
}

// fillForGood also takes the room that a refusal has the cleaner find, and checks that the store says that it is full.
func (f *fixture) fillForGood(first int) int {
	f.t.Helper()
	f.upkeep.Lock()
	defer f.upkeep.Unlock()
	next := f.fill(first)
	if err := f.clean(f.t.Context()); !errors.Is(err, ErrFull) {
		f.ok(err)
	}
	next = f.fill(next)
	f.ok(f.Sync())
	equal(f.t, "full", f.Stats().Full, true)
	return next
}

// outlivesAFullDisk needs a few MiB. squeeze takes what the store has left free, as another program would.
func outlivesAFullDisk(f *fixture, squeeze func()) {
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	next := 1
	for range 3 {
		first := next
		next = f.fill(first)
		squeeze()
		f.ok(f.Sync())
		equal(f.t, "a good share of the disk is used", next-first > 500, true)
		for _, restart := range []func(){func() {}, f.reopen, f.loseIndex} {
			restart()
			next = f.fillForGood(next)
			equal(f.t, "listed", len(must(f.Entries("a", int64(first+1), 1<<30, 1<<30))), next-first)
			equal(f.t, "read", must(f.Article(idOf(first))).Raw, f.post(first, "a", 1700).Raw)
		}
		squeeze()
		f.do(func(tx *Tx) error { // every segment keeps something that must be copied
			err := errors.Join(tx.PutFact(Fact{Subject: "cursor"}), tx.Delete(idOf(first+1)))
			for n := first; n < next; n += 20 {
				err = errors.Join(err, tx.SetKept(idOf(n), true))
			}
			return err
		})
		f.pass(2 * day)
		f.expire()
		equal(f.t, "full after Expire", f.Stats().Full, false)
		equal(f.t, "kept", must(f.Article(idOf(first+20))).Raw, f.post(first+20, "a", 1700).Raw)
	}
}

func TestFullSimulatedDisk(t *testing.T) {
	t.Parallel()
	sim := simdisk.New()
	sim.SetFree(4 << 20)
	outlivesAFullDisk(start(t, Options{Disk: sim}), func() { sim.SetFree(0) })
}

func TestFullTmpfs(t *testing.T) {
	t.Parallel()
	const variable = "STORE_TEST_TMPFS"
	dir := os.Getenv(variable)
	if dir == "" {
		child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestFullTmpfs$")
		child.Env = append(os.Environ(), variable+"="+t.TempDir())
		child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if os.Getuid() != 0 {
			child.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
			child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
		}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("in a mount namespace: %v\n%s", err, output)
		}
		return
	}
	f := newFixture(t, Options{Dir: dir + "/store"})
	f.ok(syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"))
	other := must(os.Create(dir + "/other"))
	squeeze := func() {
		_, err := other.Write(make([]byte, 5<<20))
		equal(t, "squeezed", errors.Is(err, syscall.ENOSPC), true)
	}
	squeeze()
	f.open() // for the first time
	defer f.finish()
	equal(t, "added", f.fill(0), 0)
	f.ok(other.Truncate(0))
	must(other.Seek(0, 0))
	outlivesAFullDisk(f, squeeze)
}

func TestFullDiskIsCleanedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := simdisk.New()
		sim.SetFree(2 << 20)
		f := start(t, Options{Disk: sim})
		next := f.fill(0)
		synctest.Wait()
		for n := 0; n < next; n += 2 {
			f.do(func(tx *Tx) error { return tx.Delete(idOf(n)) })
		}
		next = f.fill(next)
		time.Sleep(3 * retryDelay)
		equal(t, "room for many more", f.fill(next)-next > next/5, true)
	})
}

// Facts may use the reserve, but never the part that removing and cleaning need.
func TestFactsCannotWedgeAFullDisk(t *testing.T) {
	sim := simdisk.New()
	sim.SetFree(2 << 20)
	f := start(t, Options{Disk: sim})
	f.add(f.manifest(0, "a", Settings{Retention: day}))
	next := f.fill(1)
	var err error
	for n := 0; err == nil; n++ {
		err = f.Update(func(tx *Tx) error { return tx.PutFact(Fact{Subject: idOf(n).String(), Value: make([]byte, 500)}) })
	}
	equal(t, "refused for room", errors.Is(err, ErrFull), true)
	f.pass(2 * day)
	f.expire()
	f.add(f.post(next, "a", 1700))
}

// Such a file system needs new blocks for a frame, although zeros have claimed its place.
func TestFlushOnAFullDiskThatCopiesOnWrite(t *testing.T) {
	f := start(t, Options{Disk: simdisk.New()})
	f.add(f.post(0, "a", 1700))
	f.ok(f.Sync())
	f.add(f.post(1, "a", 1700))
	f.sim.SetFree(0)
	f.sim.Before(func(op simdisk.Op, _ string) error {
		if op == simdisk.Write && must(f.sim.Free()) == 0 {
			return syscall.ENOSPC
		}
		return nil
	})
	f.ok(f.Sync())
	equal(t, "synced", f.LastSeq(), 2)
}
