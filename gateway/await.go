package gateway

import (
	"context"
	"errors"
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

// awaitJournal gives ErrInUse only for a gateway that answers. One that is starting or stopping, or a command, is waited for.
func (g *gateway) awaitJournal(ctx context.Context, path string, key keys.Secret) (*journal.Journal, error) {
	const patience = 2 * time.Minute // a command may spend one on the desk
	for began, told := time.Now(), false; ; told = true {
		j, err := journal.Open(path, key)
		if !errors.Is(err, ErrInUse) {
			return j, err
		}
		if _, err := Ask(ctx, g.o.socket(), Request{Action: ShowStatus}); err == nil {
			return nil, ErrInUse
		}
		if time.Since(began) > patience {
			return nil, errors.New("another process has had the gateway's journal for 2 minutes, and does not answer; let it finish, or stop it")
		}
		if !told {
			g.o.Log.Info("waiting for the journal, which a starting gateway or another command has")
		}
		if !idle.Sleep(ctx, breath) {
			return nil, ctx.Err()
		}
	}
}
