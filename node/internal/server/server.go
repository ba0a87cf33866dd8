// Package server answers ONNTP (UN-RFC 0005) for readers and peers.
//
// One rule bounds its memory and keeps it prompt. A connection either has one of
// a few turns, and works; or it waits, and all that it holds counts against a budget.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/upstream"
)

// Options are what a Server is handed.
type Options struct {
	Store    *store.Store
	Judge    *rules.Judge
	Settings *settings.Settings
	// Upstream is nil for a node that asks nobody.
	Upstream *upstream.Upstream
	// Hidden is told to clients on this host, so that no gateway runs there (UN-RFC 0023 section 6.3).
	Hidden bool
	Key    keys.Private
	// Software is a name and a version, like "unseenet-box 0.1.0".
	Software string
	// Now dates answers. Deadlines run on the machine's own timer.
	Now    func() time.Time
	Random io.Reader
	Log    *slog.Logger
}

// Server holds what all connections share, on however many listeners.
type Server struct {
	o       Options
	limits  limits
	log     *sparseLog
	started time.Time

	seats *seats
	// Each kind has a budget of its own, so that a flood of one leaves the others alone.
	articles, requests, answers, blobs *budget
	turns                              *turns
	outputs, rooms                     sync.Pool // for answers, and for the articles that go into them

	posts    gathering
	meetings meetings
	targets  *upstream.Targets

	randomMu sync.Mutex // a seeded o.Random is not safe to share
}

// New makes a Server.
func New(o Options) *Server { return newServer(o, defaultLimits()) }

func newServer(o Options, l limits) *Server {
	return &Server{
		o: o, limits: l, log: newSparseLog(o.Log), started: time.Now(),
		meetings: meetings{open: map[int]*meeting{}}, targets: upstream.NewTargets(o.Upstream, o.Judge),
		seats:    newSeats(o.Settings.MaxClients),
		articles: newBudget(l.articleBudget, l.grace), requests: newBudget(l.requestBudget, l.grace),
		answers: newBudget(l.answerBudget, 0), blobs: newBudget(l.blobBudget, 2*l.grace),
		// More turns than cores, since some wait for the disk.
		turns:   &turns{free: min(2*machine.Cores(), maxTurns)},
		outputs: sync.Pool{New: func() any { return new([outputSize]byte) }},
		rooms:   sync.Pool{New: func() any { return new([]byte) }},
	}
}

// Serve answers on l until ctx ends. It then closes l and every connection,
// waits for them, and returns nil.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sessions.Go(func() {
		<-ctx.Done()
		_ = l.Close()
	})
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			sessions.Go(newSession(ctx, s, conn).run)
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("taking ONNTP connections: %w", err)
		default:
			// Out of files or memory, say. That passes when connections end.
			s.log.note(slog.LevelWarn, "cannot take a connection; trying again", slog.String("error", err.Error()))
			idle.Sleep(ctx, 50*time.Millisecond)
		}
	}
}
