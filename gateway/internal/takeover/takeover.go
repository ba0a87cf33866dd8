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
	// Groups are of gatewayed groups and of portals.
	Groups map[Side]*engine.Records
	// Due and Settled are of submissions, whose groups the file does not name.
	Due     map[article.ID]time.Time
	Settled []article.ID
	// These say how far each source was read: by its address, by the room's id, and by the newsgroup.
	Nostr, Matrix map[string]time.Time
	Usenet        map[string]int64
	// Rooms have the id of the room that each alias named at first.
	Rooms       map[string]string
	Invitations []Invitation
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

// Invitation is a Matrix room's wish to be gatewayed. Name is its group's, or a Group ID to join.
type Invitation struct {
	Room, Source, By, Name string
	// These are as in a Request.
	Status, Reason string
	Letter         article.ID
	At             time.Time
}

// Side is a group as one network has it, for a group may have portals to several.
type Side struct{ Group, Network string }

// Group gives a side's records, which may be empty.
func (s State) Group(id, network string) *engine.Records {
	side := Side{id, network}
	if s.Groups[side] == nil {
		s.Groups[side] = &engine.Records{Group: id, Due: map[article.ID]time.Time{}}
	}
	return s.Groups[side]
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
	r := reader{db: db, portals: map[Side]bool{}, State: State{
		Groups: map[Side]*engine.Records{}, Due: map[article.ID]time.Time{}, Inboxes: map[string]int64{},
		Nostr: map[string]time.Time{}, Matrix: map[string]time.Time{}, Usenet: map[string]int64{}, Rooms: map[string]string{},
		Imported: map[string]int{}, Exported: map[string]int{}, Skipped: map[string]map[string]int{},
	}}
	for _, step := range []func(context.Context) error{r.cursors, r.rooms, r.imports, r.exports, r.requests, r.invitations, r.counts} {
		if err := step(ctx); err != nil {
			return State{}, err
		}
	}
	return r.State, nil
}
