package desk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"unseenet-box/appliance/internal/web"
)

// Work is something slow that the person asked for. A desk does one thing at a time, saves what that changed, and ejects after the last.
type Work struct {
	// Title is like "Sending your post".
	Title string
	Do    func(context.Context) error
	// Then is where the browser goes once it has succeeded, with the message Done, which holds nothing private.
	// Back is where a failure leads: a form that still has what was typed.
	Then, Done, Back string
}

// Progress is how far a Work has come.
type Progress struct {
	Work
	Steps        []string
	Begun, Ended bool
	Problem      string
}

const (
	// maxWaiting bounds the Work that waits its turn, and keptWork what is remembered of the finished.
	maxWaiting = 16
	keptWork   = 32
	maxSteps   = 12
)

// agenda is what the desk has to do. Desk.mu guards it.
type agenda struct {
	// works are by number, from 1. Those up to finished have ended.
	works           map[int]*Progress
	added, finished int
	// changed is when the person last changed something that has not been synced, by the monotonic clock.
	changed time.Time
	// ending is set once the desk is to end after its work.
	ending, ejecting bool
	drop             context.CancelFunc
	dropped          bool
}

// Begin has the work done, and sends the browser to its progress.
func (d *Desk) Begin(w http.ResponseWriter, r *http.Request, work Work) {
	number, err := d.Queue(work)
	if err != nil {
		web.Fail(w, r, http.StatusConflict, "That cannot be done now", err.Error())
		return
	}
	http.Redirect(w, r, fmt.Sprint("/me/work/", number), http.StatusSeeOther)
}

// Queue is Begin for a screen that shows the Progress itself.
func (d *Desk) Queue(work Work) (number int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.ending:
		return 0, errors.New("the stick is being locked; unlock it again, and then go back in the browser")
	case d.added-d.finished >= maxWaiting:
		return 0, fmt.Errorf("%d things already wait their turn; go back, and try again when some are done", maxWaiting)
	}
	return d.add(work), nil
}

// add needs d.mu.
func (d *Desk) add(work Work) int {
	if d.works == nil {
		d.works = map[int]*Progress{}
	}
	d.added++
	d.works[d.added] = &Progress{Work: work}
	delete(d.works, d.finished-keptWork)
	d.nudge()
	return d.added
}

// Progress is that of a number from Queue.
func (d *Desk) Progress(number int) (Progress, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.works[number]; p != nil {
		return *p, true
	}
	return Progress{}, false
}

// Step adds a line to the progress of whatever is being done. It has no full stop.
func (d *Desk) Step(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if p := d.works[d.finished+1]; p != nil && p.Begun {
		p.Steps = append(slices.Clone(p.Steps[max(0, len(p.Steps)+1-maxSteps):]), text)
	}
}

func (d *Desk) nudge() {
	select {
	case d.stir <- struct{}{}:
	default:
	}
}

// Eject has the desk finish its work, save and end. Asked again, it drops the work.
func (d *Desk) Eject() { d.end(true) }

func (d *Desk) end(eject bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if eject && d.ejecting {
		if d.dropped = true; d.drop != nil {
			d.drop()
		}
	}
	if d.ejecting = d.ejecting || eject; !d.ending {
		d.ending = true
		d.add(Work{Title: "Finishing", Do: d.finish})
	}
}

// work returns when the desk has done its last, or ctx has ended.
func (d *Desk) work(ctx context.Context) {
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	d.mu.Lock()
	if d.drop = drop; d.dropped {
		drop()
	}
	d.mu.Unlock()
	for told := Unlocking; ctx.Err() == nil; {
		next, phase, quiet := d.next()
		if next == nil && phase == Working {
			return
		}
		if phase != told {
			_, _ = phaseCall.ask(ctx, d.run, phase) // if the box is gone, so is this process
			told = phase
		}
		if next != nil {
			d.do(ctx, next)
			continue
		}
		select {
		case <-ctx.Done():
		case <-d.stir:
		case <-quiet:
		}
	}
}

// next gives work, or else when to look again. Working without work is the end.
func (d *Desk) next() (next *Progress, phase Phase, quiet <-chan time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	left := d.world.Quiet - time.Since(d.changed)
	if d.added == d.finished && !d.ending && !d.changed.IsZero() && left <= 0 {
		d.add(Work{Title: "Saving your changes", Do: func(ctx context.Context) error { return d.syncChanges(ctx, false) }})
	}
	if next = d.works[d.finished+1]; next != nil {
		next.Begun = true
	}
	if !d.changed.IsZero() {
		quiet = time.After(left)
	}
	return next, d.phase(), quiet
}

// phase needs d.mu.
func (d *Desk) phase() Phase {
	switch {
	case d.added > d.finished || d.ending:
		return Working
	case !d.changed.IsZero() || d.unanswered() || d.unsaved != nil:
		return Unsettled
	}
	return Settled
}

func (d *Desk) do(ctx context.Context, p *Progress) {
	err := d.shielded(func() error { return p.Do(ctx) })
	if d.docked.Unsaved() { // also what was noted just before the work, like its draft
		d.save()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if p.Ended, p.Do = true, nil; err != nil {
		p.Problem = err.Error()
		if d.ending && p.Back != "" { // its own screen will soon be gone
			d.farewell = append(d.farewell, p.Title+" failed: "+web.Sentence(p.Problem))
		}
	}
	d.finished++
}
