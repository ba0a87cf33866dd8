package gatewaying

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/gateway"
	"unseenet-box/internal/idle"
)

const (
	lookEvery    = 10 * time.Second
	lookPatience = 3 * time.Second
)

// ErrNoWord is a node that is busy or down.
var ErrNoWord = errors.New("the node does not answer")

type order struct {
	Options gateway.Options
	Verbose bool
}

// Run keeps the gateway running while there is one to run, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	defer m.GiveUp()
	for ctx.Err() == nil {
		pause := time.Hour
		if v := m.View(); v.SetUp && !v.Paused && v.Community {
			pause = time.Second
			if node := m.o.Node(); node == "" {
				m.noteDown("it waits for the box's node")
			} else if err := m.live(ctx, node); err == nil {
				continue
			} else {
				m.noteDown(err.Error())
				pause = lookEvery
			}
		}
		idle.SleepOr(ctx, pause, m.wake)
	}
}

func (m *Manager) noteDown(why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.note(nil, why)
}

// note needs m.mu.
func (m *Manager) note(status *gateway.Status, down string) {
	m.status, m.down = status, down
	if status != nil && !slices.ContainsFunc(status.Groups, func(g gateway.GroupStatus) bool { return g.Admitted && g.Failing }) &&
		!slices.ContainsFunc(status.Networks, func(n gateway.NetworkStatus) bool { return n.Trouble != "" }) {
		m.troubled = time.Time{}
	} else if m.troubled.IsZero() {
		m.troubled = m.o.Now()
	}
}

// live lasts until the settings or the node's address change.
func (m *Manager) live(ctx context.Context, node string) (failure error) {
	saved, err := restoredIn(m.o.Records)
	if err != nil {
		m.o.Log.Error("the gateway's restored record of exports cannot be read; keep the backup, and check the card", "error", err)
	}
	word, err := newLease()
	if err != nil {
		return err
	}
	defer word.Close()
	m.renew(ctx, word)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m.mu.Lock()
	o := m.kept.options(m.o.Folder, node)
	if m.kept.Paused {
		stop()
	}
	m.stop, m.down, o.Saved = stop, "", saved
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.stop, m.status = nil, nil
	}()
	line, err := json.Marshal(order{o, m.o.Log.Enabled(ctx, slog.LevelDebug)})
	if err != nil {
		return err
	}
	var process sync.WaitGroup
	var stale atomic.Bool // the order has a backup, which would undo what the operator has changed since
	process.Go(func() {
		defer stop()
		failure = m.o.Process(ctx, supervise.Options{
			Name: "gateway", Order: line, Files: []*os.File{word.File}, Now: m.o.Now, Log: m.o.Log,
			Changed: func(s supervise.Status) {
				if m.noteDown(s.Why); s.Why != "" && stale.Load() {
					stop()
				}
			},
		})
	})
	for ctx.Err() == nil {
		if now := m.o.Node(); now != "" && now != node {
			break
		}
		pause := time.Second / 4
		if v := m.Look(ctx); v.Status != nil {
			if pause = lookEvery; saved != nil {
				if stale.Store(true); forgetRestored(m.o.Records) == nil {
					saved = nil
				}
			}
			m.adopt(v)
			m.publishIfDue(m.View())
		} else if v.Down != "" {
			pause = 2 * time.Second
		}
		idle.SleepOr(ctx, pause, m.wake)
		m.renew(ctx, word)
	}
	stop()
	process.Wait()
	return failure
}

func (m *Manager) renew(ctx context.Context, word lease) {
	now, err := m.o.Clock(ctx)
	if errors.Is(err, ErrNoWord) { // the lease runs out by itself
		return
	}
	doubt := ""
	if err != nil {
		now, doubt = time.Time{}, err.Error()
	}
	word.grant(now)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.doubt = doubt
}

// ask never reaches a process that has older settings.
func (m *Manager) ask(ctx context.Context, r gateway.Request) (gateway.Answer, error) {
	m.mu.Lock()
	running := m.stop != nil
	m.mu.Unlock()
	if !running {
		return gateway.Answer{}, gateway.ErrNotRunning
	}
	return gateway.Ask(ctx, socketIn(m.o.Folder), r)
}

func socketIn(folder string) string { return gateway.DefaultConfig(folder).Socket() }

// Look asks the gateway how it fares, and then gives the View.
func (m *Manager) Look(ctx context.Context) View {
	brief, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	answer, err := m.ask(brief, gateway.Request{Action: gateway.ShowStatus})
	m.mu.Lock()
	switch {
	case ctx.Err() != nil || m.stop == nil:
	case err == nil:
		m.note(&answer.Status, "")
		m.noteOwned(answer.Status)
	case errors.Is(err, gateway.ErrNotRunning):
		m.status = nil
	default:
		m.note(nil, err.Error())
	}
	m.mu.Unlock()
	return m.View()
}

// Serve is the gateway's process, given its order and its first file. world has what is not data: the clock, the dialers and randomness.
func Serve(ctx context.Context, line []byte, word *os.File, world gateway.Options, newLog func(verbose bool) *slog.Logger) error {
	o := order{Options: world}
	if json.Unmarshal(line, &o) != nil {
		return errors.New("the gateway cannot read its order; restart the box")
	}
	o.Options.Log = newLog(o.Verbose)
	o.Options.Clock = func() error { return lease{word}.check(world.Now()) }
	return gateway.Run(ctx, o.Options)
}
