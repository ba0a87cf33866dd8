package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
)

// AskOrDo has the running gateway carry out a request. If none runs, it calls options, and does it here.
func AskOrDo(ctx context.Context, socket string, r Request, options func() (Options, error)) (Answer, error) {
	answer, err := Ask(ctx, socket, r)
	if !errors.Is(err, ErrNotRunning) {
		return answer, err
	}
	o, err := options()
	if err != nil {
		return answer, err
	}
	if answer, err = Do(ctx, o, r); errors.Is(err, ErrInUse) { // one has started meanwhile
		return AskOrDo(ctx, socket, r, func() (Options, error) { return o, nil })
	}
	return answer, err
}

// journalPatience has room for a command, which may spend a minute on the desk.
const journalPatience = 2 * time.Minute

// awaitJournal gives ErrInUse only for a gateway that answers. One that is starting or stopping, or a command, is waited for.
func (g *gateway) awaitJournal(ctx context.Context, path string, key keys.Secret, patience time.Duration) (*journal.Journal, error) {
	waiting, cancel := context.WithTimeout(ctx, patience) // a process that is frozen takes the call, and never answers
	defer cancel()
	for told := false; ; told = true {
		j, err := journal.Open(path, key)
		if !errors.Is(err, ErrInUse) {
			return j, err
		}
		if _, err := Ask(waiting, g.o.Config.Socket(), Request{Action: ShowStatus}); err == nil {
			return nil, ErrInUse
		}
		if waiting.Err() != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("another process has had the gateway's journal for %.0f minutes, and does not answer; let it finish, or stop it", patience.Minutes())
		}
		if !told {
			g.o.Log.Info("waiting for the journal, which a starting gateway or another command has")
		}
		if !idle.Sleep(ctx, breath) {
			return nil, ctx.Err()
		}
	}
}
