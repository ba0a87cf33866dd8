package engine

import (
	"context"
	"errors"
	"time"

	"unseenet-box/gateway/internal/journal"
)

var errUnwritten = errors.New("the engine is being written")

// Engine serves one group. One goroutine calls Pass; any may call the rest, which do not wait for it.
type Engine struct{}

// New does no I/O but to read the journal.
func New(o Options) *Engine { return &Engine{} }

// Pass does all that is due, and says when to come again. With retryNow it does not wait after earlier failures.
func (e *Engine) Pass(ctx context.Context, retryNow bool) (next time.Time, err error) {
	return next, errUnwritten
}

// Ordered has a value when an order waits for a pass.
func (e *Engine) Ordered() <-chan struct{} { return nil }

// Status is as of the last step of a pass.
func (e *Engine) Status() Status { return Status{} }

// Retract orders an export taken back, or an import cancelled, by either of its ids.
func (e *Engine) Retract(id string) error { return errUnwritten }

// OptOut orders that nothing by an Origin-From is imported, and what was is cancelled.
func (e *Engine) OptOut(author string) error { return errUnwritten }

// OptIn ends an opt-out.
func (e *Engine) OptIn(author string) error { return errUnwritten }

// Release orders a message that was set aside tried again.
func (e *Engine) Release(id string) error { return errUnwritten }

// Save gives a group's records, also while its engine runs.
func Save(j *journal.Journal, group string) (Records, error) { return Records{}, errUnwritten }

// Restore adds records to a journal, before the group's engine is made.
func Restore(j *journal.Journal, r Records) error { return errUnwritten }

// ErrUnknown is an id that the group's journal does not know.
var ErrUnknown = errors.New("no message of this group has that id")
