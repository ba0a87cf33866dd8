package updating

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Task is what a job does.
type Task string

// The tasks.
const (
	Looking   Task = "looking"
	Receiving Task = "receiving"
	Copying   Task = "copying"
	Fetching  Task = "fetching"
)

// job is the one thing that is being done.
type job struct {
	task        Task
	stop        context.CancelCauseFunc
	done, total atomic.Int64
}

var (
	errBusy    = errors.New("the box is busy with another update; wait for that, or stop it")
	errStopped = errors.New("it was stopped")
	errEnding  = errors.New("the box is restarting; try again in a moment")
)

// begin gives a job the turn. It waits a little for one that is ending, as when a form is sent twice.
func (m *Manager) begin(ctx context.Context, task Task) (_ context.Context, _ *job, end func(), _ error) {
	m.mu.Lock()
	if m.job != nil && m.job.task == Looking && task != Looking {
		m.job.stop(errStopped)
	}
	m.mu.Unlock()
	select {
	case m.turn <- struct{}{}:
	case <-time.After(askPatience):
		return nil, nil, nil, errBusy
	}
	j := &job{task: task}
	ctx, j.stop = context.WithCancelCause(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.job = j; task != Looking {
		m.problem = ""
	}
	return ctx, j, func() {
		j.stop(nil)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.job = nil
		<-m.turn
	}, nil
}

// start runs a job that nobody waits for. View tells how it went.
func (m *Manager) start(task Task, work func(context.Context, *job) error) error {
	ctx, j, end, err := m.begin(m.life, task)
	if err != nil {
		return err
	}
	m.mu.Lock()
	started := m.spawn(func() {
		defer end()
		if err := work(ctx, j); err != nil && ctx.Err() == nil {
			m.o.Log.Warn("an update was not installed; the settings say why")
			m.mu.Lock()
			defer m.mu.Unlock()
			m.problem = err.Error()
		}
	})
	if m.mu.Unlock(); !started {
		end()
		return errEnding
	}
	return nil
}

// Stop ends the job. What it was fetching is not fetched again unasked.
func (m *Manager) Stop() {
	m.mu.Lock()
	j := m.job
	m.mu.Unlock()
	if j == nil {
		return
	}
	if j.task == Fetching {
		m.note(func(s *Saved) { s.Found.Declined = true })
	}
	j.stop(errStopped)
}

// Upload stages a bundle of about that size as it arrives. Once it returns, nothing reads the bundle any more.
func (m *Manager) Upload(ctx context.Context, bundle io.Reader, size int64) error {
	ctx, j, end, err := m.begin(ctx, Receiving)
	if err != nil {
		return err
	}
	defer end()
	return m.install(ctx, j, bundle, size, "")
}

// install stages a bundle. With a version, it takes no other: what was checked may have been replaced since.
func (m *Manager) install(ctx context.Context, j *job, bundle io.Reader, size int64, version string) error {
	j.total.Store(size)
	source := &meter{from: bundle, ctx: ctx, count: &j.done}
	// The meter ends the reading. Once init has the whole bundle it goes on whoever hangs up, so its answer is awaited.
	after := context.WithoutCancel(ctx)
	release, err := m.o.Updater.Install(after, source)
	defer func() { _ = m.Refresh(after) }() // or else the next tick does
	switch broke := source.close(); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && broke != nil: // which says more than that the bundle is cut short
		return broke
	case err != nil:
		return err
	case errors.Is(context.Cause(ctx), errStopped):
		return errors.Join(errStopped, m.o.Updater.Discard(after))
	case version != "" && release.Version != version:
		return errors.Join(fmt.Errorf("the file was no longer version %s; look again", version), m.o.Updater.Discard(after))
	}
	m.o.Log.Info("an update is ready, and is tried at the next start")
	m.note(func(s *Saved) { s.Seen, s.Found.Unasked = "", false })
	return nil
}

// meter counts what is read, and keeps the source's own error.
type meter struct {
	from  io.Reader
	ctx   context.Context
	count *atomic.Int64

	mu     sync.Mutex
	closed bool
	broke  error
}

func (r *meter) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.ctx.Err() != nil {
		return 0, errStopped
	}
	n, err := r.from.Read(p)
	if r.count.Add(int64(n)); err != nil && !errors.Is(err, io.EOF) {
		r.broke = err
	}
	return n, err
}

// close waits for a read that is under way.
func (r *meter) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.broke
}
