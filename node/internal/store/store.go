// Package store keeps a node's articles, groups, facts and blobs. It knows nothing of
// Unseenet's rules: it is told what to keep and for how long.
//
// Sealed logs are the truth (package seglog), and an index follows from them (package index).
// docs/node/store.md describes the files and their recovery.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/node/internal/store/disk"
	"unseenet-box/node/internal/store/index"
	"unseenet-box/node/internal/store/seal"
	"unseenet-box/node/internal/store/seglog"
)

// Options configure a store.
type Options struct {
	Dir       string
	Key       [32]byte // the box key
	Now       func() time.Time
	Retention time.Duration // the node's longest window; the history lasts two days longer
	Believed  func() bool   // whether Now may be used to remove things; nil: always
	Log       *slog.Logger

	// For tests; the zero values are the real thing.
	Disk        disk.Disk // in place of Dir; the store closes it
	SegmentSize int64     // at least 1024
	Overlay     int       // changes of the index between two checkpoints
	IndexLimit  int64     // octets of the index in use at which the store is full
}

// Store is safe for concurrent use.
type Store struct {
	reads
	disk       disk.Disk
	keys       *seal.Keys
	log        *seglog.Log
	index      *index.Index
	now        func() time.Time
	believed   func() bool
	retention  time.Duration
	overlay    int
	indexLimit int64
	logger     *slog.Logger

	// Locks are taken in this order.
	upkeep        sync.Mutex // Expire and the cleaner
	mending       sync.Mutex
	checkpointing sync.Mutex
	writer        sync.Mutex // guards the three fields below
	scratch       scratch
	closing       bool
	settled       uint64 // the last frame that needs no settle after it

	// mu is never held while waiting for a sync, except by a rebuild.
	mu        sync.RWMutex // guards the index and the fields down to closed
	written   progress     // changed only by the writer
	synced    progress
	rises     map[seal.Hash][]rise // not yet synced, oldest first
	changed   chan struct{}
	tally     tally
	unindexed int // octets of log since the last checkpoint
	recent    *recent
	archive   bool
	closed    bool

	overviews *lru.Cache[uint64, []byte] // by Seq
	outlines  *lru.Cache[seal.Hash, outline]
	directory directory
	digests   digests
	suspects  suspects
	turn      turn
	room      room
	floors    atomic.Pointer[Floors] // changed under upkeep

	indexed  atomic.Uint64 // the last frame that the index file covers
	refused  atomic.Int64  // size of the last write that found no room
	updating atomic.Bool   // a transaction's function is running
	stalled  atomic.Bool   // the last checkpoint failed
	broken   atomic.Bool   // the index must be rebuilt

	wanted     wanted
	stop       context.CancelFunc
	stopped    <-chan struct{}
	background sync.WaitGroup
	close      func() error
}

// Open creates or recovers a store, and starts the goroutines that sync, checkpoint and clean.
// It changes nothing if it fails with ErrLocked, ErrWrongKey or ErrNewer.
func Open(o Options) (*Store, error) {
	s, err := newStore(o)
	if err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	if err := s.openFiles(o.SegmentSize); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store: %w", writeError(err)), s.closeFiles())
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.stopped, s.close = stop, ctx.Done(), sync.OnceValue(s.shutDown)
	s.background.Go(func() { s.syncInBackground(ctx) })
	s.background.Go(func() { s.checkpointInBackground(ctx) })
	s.background.Go(func() { s.repairInBackground(ctx) })
	return s, nil
}

func newStore(o Options) (s *Store, err error) {
	s = &Store{
		disk: o.Disk, now: o.Now, retention: o.Retention, overlay: cmp.Or(o.Overlay, defaultOverlay),
		logger: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		rises:  map[seal.Hash][]rise{}, changed: make(chan struct{}), wanted: newWanted(),
		believed: o.Believed, indexLimit: cmp.Or(o.IndexLimit, index.Limit),
		room: room{wanted: make(chan struct{}, 1), made: make(chan struct{})},
	}
	s.reads, s.suspects.keys = reads{s: s}, map[string]bool{}
	if s.now == nil {
		s.now = time.Now
	}
	if s.believed == nil {
		s.believed = func() bool { return true }
	}
	if s.keys, err = seal.Derive(o.Key); err != nil {
		return nil, err
	}
	if s.overviews, err = lru.New[uint64, []byte](cachedOverviews); err != nil {
		return nil, err
	}
	if s.outlines, err = lru.New[seal.Hash, outline](cachedOutlines); err != nil {
		return nil, err
	}
	if s.disk == nil {
		s.disk, err = disk.Open(o.Dir)
	}
	return s, err
}

func (s *Store) openFiles(segmentSize int64) (err error) {
	stamped, err := s.checkFormat()
	if err != nil {
		return err
	}
	if s.log, err = seglog.Open(s.disk, s.keys, segmentSize); err != nil {
		return err
	}
	if s.index, err = index.Open(s.disk, s.keys); err != nil {
		return err
	}
	if !stamped {
		if err := s.writeFormat(); err != nil && !disk.IsFull(err) {
			return err
		}
	}
	if err := s.recover(); err != nil {
		return err
	}
	return s.loadFloors()
}

// SetRetention replaces that of the Options.
func (s *Store) SetRetention(retention time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retention = retention
	s.outlines.Purge()
}

// SetArchive says whether articles outlast their window. A store opens as no archive.
func (s *Store) SetArchive(archive bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.archive = archive
	s.outlines.Purge()
}

// formatName holds only the stamp. A later release can count on this one reading it first.
const formatName = "format"

func (s *Store) checkFormat() (stamped bool, err error) {
	names, err := s.disk.List()
	if err != nil || !slices.Contains(names, formatName) {
		return false, err
	}
	file, err := s.disk.Open(formatName)
	if err != nil {
		return false, err
	}
	stamp := make([]byte, seal.StampSize)
	_, _ = file.ReadAt(stamp, 0) // an unreadable stamp is a damaged one
	if err = s.keys.CheckStamp(stamp); seal.Foreign(err) {
		return false, errors.Join(fmt.Errorf("%s: %w", s.disk.Path(formatName), err), file.Close())
	}
	return err == nil, file.Close()
}

func (s *Store) writeFormat() error {
	file, err := s.disk.Open(formatName)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(s.keys.Stamp(), 0)
	return errors.Join(err, file.Sync(), file.Close())
}

// Hurry gives up long merges of the index from now on, so that no writer holds up a stop by waiting for one.
func (s *Store) Hurry() { s.index.Hurry() }

// Close syncs, checkpoints and ends every goroutine. An error means that something is not synced.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.stop()
	s.Hurry()
	s.writer.Lock()
	s.closing = true
	s.writer.Unlock()
	s.background.Wait()
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	s.mending.Lock()
	defer s.mending.Unlock()

	err := s.Sync()
	if err == nil { // the rest only makes the next start quicker and surer
		if written, _ := s.reached(); written.txn != s.settled {
			_ = s.settle()
		}
		_ = s.checkpointIf(0)
	}
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	if s.broken.Load() {
		s.mu.Lock()
		_ = s.index.Reset() // or else the next run finds the damage again
		s.mu.Unlock()
	}
	return errors.Join(err, s.closeFiles())
}

func (s *Store) closeFiles() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.unindexed = true, 0
	if s.index != nil {
		s.index.Close()
	}
	if s.log != nil {
		err = s.log.Close()
	}
	return errors.Join(err, s.disk.Close())
}

// Stats counts what is held, whether or not it is visible.
func (s *Store) Stats() Stats {
	used, needed := s.log.Usage()
	free, err := s.disk.Free()
	full := err == nil && free < needed+s.refused.Load() || s.crowded() || s.atSize()
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Stats{
		Articles: s.tally.articles, Groups: s.tally.groups, KeyBoundGroups: s.tally.keyBound, Blobs: s.tally.blobs,
		DiskBytes: used + s.index.Size() + s.index.Aside(), FreeBytes: free, Full: full,
	}
}
