package ripening

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"unseenet-box/internal/idle"
)

// The locks by which processes share one prover. They are empty files beside the keys' folders.
const (
	// proverLock is held while a prover runs.
	proverLock = "prover.lock"
	// nextLock is held while waiting for that, so whoever has just had a turn cannot take the next.
	nextLock = "next.lock"
	// pauseLock is held while no prover is to run.
	pauseLock = "pause.lock"
)

// MakeLocks is for a folder of another user's, who could not open locks that this one made for itself.
func (c Chains) MakeLocks(give func(path string) error) (err error) {
	for _, name := range []string{proverLock, nextLock, pauseLock} {
		path := filepath.Join(c.Dir, name)
		if file, made := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600); made == nil {
			err = errors.Join(err, file.Close(), give(path))
		} else if !errors.Is(made, os.ErrExist) {
			err = errors.Join(err, made)
		}
	}
	return err
}

// await takes a lock. It polls, for a wait in the kernel could not be given up.
func (q *Queue) await(ctx context.Context, name string) (*os.File, error) {
	if err := os.MkdirAll(q.Dir, 0o700); err != nil {
		return nil, err
	}
	for {
		file, err := openLocked(filepath.Join(q.Dir, name), os.O_RDONLY|os.O_CREATE, syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, ErrBusy) {
			return file, err
		}
		if !idle.Sleep(ctx, q.poll) {
			return nil, ctx.Err()
		}
	}
}

// enter waits until the prover is the caller's, and is not paused.
func (q *Queue) enter(ctx context.Context) (leave func(), err error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case q.first <- struct{}{}:
	}
	var prover *os.File
	leave = func() {
		_ = prover.Close() // of none too
		<-q.first
	}
	next, err := q.await(ctx, nextLock)
	if err == nil {
		prover, err = q.await(ctx, proverLock)
		_ = next.Close()
	}
	for err == nil && q.paused() {
		idle.Sleep(ctx, q.poll)
		err = ctx.Err()
	}
	if err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

// Pause stops the prover at a checkpoint, whichever process has it, until resume is called or this process ends.
func (q *Queue) Pause(ctx context.Context) (resume func(), err error) {
	file, err := q.await(ctx, pauseLock)
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

func (q *Queue) paused() bool {
	file, err := openLocked(filepath.Join(q.Dir, pauseLock), os.O_RDONLY, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, ErrBusy)
}
