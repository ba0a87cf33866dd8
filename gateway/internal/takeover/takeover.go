// Package takeover reads the state file of unseenet-gateway 0.2.0, and changes nothing in it or beside it.
package takeover

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // pure Go, so the binary stays static

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
)

// State is what a state file holds.
type State struct {
	// Groups are by Group ID.
	Groups map[string]*engine.Records
	// Due and Settled are of submissions, whose groups the file does not name.
	Due     map[article.ID]time.Time
	Settled []article.ID
	// Cursors say by source how far Nostr was read.
	Cursors map[string]time.Time
	// Inboxes have by Group ID the number of the last article that was done with.
	Inboxes  map[string]int64
	Requests []Request
	// Imported, Exported and Skipped are by network, and the last then by reason.
	Imported, Exported map[string]int
	Skipped            map[string]map[string]int
}

// Request is another gateway's wish to serve a group.
type Request struct {
	Group, Account, Contact string
	Key, Operator           keys.Public
	// Status is "pending", "approved", "admitted" or "declined".
	Status, Reason string
	// Letter put the question to the operator.
	Letter article.ID
	At     time.Time
}

// Group gives a group's records, which may be empty.
func (s State) Group(id string) *engine.Records {
	if s.Groups[id] == nil {
		s.Groups[id] = &engine.Records{Group: id}
	}
	return s.Groups[id]
}

// Read gives fs.ErrNotExist if there is no file. It works on a copy, for SQLite may write even to read.
func Read(ctx context.Context, path string) (State, error) {
	if _, err := os.Stat(path); err != nil {
		return State{}, err
	}
	s, err := read(ctx, path)
	if err != nil && ctx.Err() == nil {
		// Not wrapped: a missing temporary folder is not a missing state file.
		err = fmt.Errorf("%s cannot be read as unseenet-gateway's state (%s); stop that program if it runs, or move the file away to start from what the groups hold", path, err.Error())
	}
	return s, err
}

func read(ctx context.Context, path string) (State, error) {
	scratch, err := os.MkdirTemp("", "gateway-state")
	if err != nil {
		return State{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	copied := filepath.Join(scratch, "state")
	for _, suffix := range []string{"", "-journal", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		if err == nil {
			err = os.WriteFile(copied+suffix, data, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return State{}, err
		}
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: copied}).String())
	if err != nil {
		return State{}, err
	}
	defer func() { _ = db.Close() }()
	r := reader{db: db, State: State{
		Groups: map[string]*engine.Records{}, Due: map[article.ID]time.Time{}, Cursors: map[string]time.Time{}, Inboxes: map[string]int64{},
		Imported: map[string]int{}, Exported: map[string]int{}, Skipped: map[string]map[string]int{},
	}}
	for _, step := range []func(context.Context) error{r.imports, r.exports, r.cursors, r.requests, r.counts} {
		if err := step(ctx); err != nil {
			return State{}, err
		}
	}
	return r.State, nil
}
