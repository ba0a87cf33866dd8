package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/manifest"
)

const (
	// maxQueued messages, or maxQueuedSize octets of them, pause a listing until some are imported.
	maxQueued, maxQueuedSize = 50_000, 32 << 20
	// listingMargin of history is listed and passed over, so that a message which comes later with such a time is new.
	listingMargin = manifest.Day
	// young groups have lost nothing to any node's retention.
	young          = 7 * manifest.Day
	describedEvery = time.Hour
	maxAnchors     = 5
)

// list reads the source to its end. Nothing is imported before that, for a network may page backwards.
func (e *Engine) list(ctx context.Context) error {
	if e.closed != "" { // since this round began
		return closed{e.closed}
	}
	if !e.state.Begun {
		since := e.start()
		if !since.IsZero() {
			since = earlier(since, e.state.Since) // where another program stopped
		}
		e.state.Since, e.state.Begun, e.stateMatters = since, true, true
	}
	if err := e.found(ctx); err != nil {
		return err
	}
	if e.o.Now().Sub(e.described).Abs() >= describedEvery {
		if _, err := e.o.Source.Describe(ctx); err != nil {
			return fmt.Errorf("checking the source: %w", err)
		}
		e.described = e.o.Now()
	}
	since := e.state.Since
	if !since.IsZero() {
		since = since.Add(-listingMargin)
	}
	if !e.state.Forgotten.IsZero() {
		since = later(since, e.state.Forgotten.Add(time.Second))
	}
	for e.paused = true; e.hasRoom(); {
		page, err := e.o.Source.List(ctx, e.state.SourceAt, since)
		if err != nil {
			return fmt.Errorf("reading the source: %w", err)
		}
		for _, m := range page.Messages {
			e.meet(m)
		}
		for _, notice := range page.Notices {
			e.notices.Put(fmt.Sprintf("%016x", e.serial()), notice.Bytes)
		}
		if e.state.SourceAt = page.Cursor; !page.More {
			e.stateMatters = e.stateMatters || !e.state.Listed
			e.state.Listed, e.paused = true, false
			break
		}
		if err := e.commit(); err != nil {
			return err
		}
	}
	e.listed = e.o.Now()
	e.resolveDoubts()
	return nil
}

func (e *Engine) hasRoom() bool {
	return e.state.Queued < maxQueued && e.state.QueuedSize < maxQueuedSize
}

// start works out from the group where importing begins, so that a lost journal loses no message and repeats none.
func (e *Engine) start() time.Time {
	s, now := e.state, e.o.Now()
	founded := earlier(now, s.Oldest.Add(dateStep))
	served, kept := !s.FirstImport.IsZero(), now.Add(time.Hour-e.manifest.Retention)
	old := now.Sub(s.Oldest) > young || s.Oldest.Before(kept)
	switch {
	case served && (now.Sub(s.FirstImport) > young || s.Oldest.Before(kept) || old && !e.o.Policy.All):
		// Imports from before the first that is left have expired, and would come again.
		return later(later(s.FirstOrigin, kept), s.FirstImport.Add(-young))
	case e.o.Portal: // the group is older than its counterpart
		return later(kept, now.Add(-young))
	case e.o.Policy.All && s.Oldest.Before(kept): // all of its imports may have expired
		return kept
	case e.o.Policy.All:
		return time.Time{}
	case served:
		return earlier(founded, later(s.FirstOrigin, s.Oldest))
	}
	return later(founded, later(kept, now.Add(-young))).Truncate(time.Second)
}

func (e *Engine) meet(m network.Message) {
	o, known := e.origins.Get(m.ID)
	switch {
	case len(m.Retracts) > 0:
		for _, id := range m.Retracts {
			e.retraction(m, id)
		}
		return
	case m.Exported != "" && m.Reaction != "":
		e.shown(m)
		return
	case m.Exported != "":
		e.marked(m)
		return
	case known:
		// A message that fails its checks can claim any id, and says nothing of the one that has it.
		if m.Fault == "" && len(o.Articles) > 0 && o.Time.IsZero() {
			e.recognise(m, o)
		}
		return
	case !e.takes(m):
		return
	}
	history := !e.state.Listed && !e.state.Resumed && m.Time.Before(e.state.Since) || m.Time.Before(e.state.Opening.Since)
	if m.Fault != "" {
		if seen := "fault " + m.ID; !e.origins.Has(seen) {
			if e.putOrigin(seen, origin{}); !history {
				e.setAside(aside{Aside: Aside{ID: m.ID, Author: m.Author, Why: m.Fault}})
			}
		}
		return
	}
	e.anchor(m.ID)
	o = o.listedAs(m)
	if o.Gone = e.unwanted(m.ID, o); o.Gone == "" {
		o.Gone = e.link(m)
	}
	switch {
	case history || o.Gone != "":
	case !e.state.Forgotten.IsZero() && !m.Time.After(e.state.Forgotten):
		e.messages.Put(m.ID, m)
		e.setAside(aside{Aside: Aside{ID: m.ID, Author: m.Author, Releasable: true, Why: "it is dated before all that the journal remembers, and may have been imported then"}})
	case e.unseen(m.Time):
		e.messages.Put(m.ID, m)
		e.setAside(aside{Aside: Aside{ID: m.ID, Author: m.Author, Releasable: true, Why: whileAway}})
	default:
		e.messages.Put(m.ID, m)
		e.enqueue(m, o, false)
		return
	}
	e.putOrigin(m.ID, o)
}

func (o origin) listedAs(m network.Message) origin {
	o.Author, o.Thread, o.Time, o.Locks = m.Author, m.Thread, m.Time, m.Locks[:min(len(m.Locks), maxLocks)]
	o.Sequel = targetOf(m) != ""
	return o
}

// recognise adds what the source tells of a message that was known from the group alone.
func (e *Engine) recognise(m network.Message, o origin) {
	o = o.listedAs(m)
	e.putOrigin(m.ID, o)
	e.cover(m.Time)
	e.anchor(m.ID)
	if o.Gone != "" || o.Export {
		return
	}
	if e.o.Portal {
		e.watch(m.ID, o, m.Time)
	}
	if why := cmp.Or(e.unwanted(m.ID, o), e.link(m)); why != "" {
		e.withdraw(m.ID, why, e.o.Now())
	}
}

func (e *Engine) anchor(id string) {
	if !slices.Contains(e.state.Anchors, id) {
		e.state.Anchors = append(e.state.Anchors[max(0, len(e.state.Anchors)+1-maxAnchors):], id)
	}
}

// enqueue also puts the message's origin.
func (e *Engine) enqueue(m network.Message, o origin, released bool) {
	now := e.o.Now()
	// A clock that is far ahead delays a message by an hour at most.
	w := waiting{ID: m.ID, Parents: m.Parents, Size: len(m.Body) + len(m.Proof), From: m.Time, Seen: now, Released: released}
	if m.Edits != "" && !slices.Contains(m.Parents, m.Edits) {
		w.Parents = append(slices.Clone(m.Parents), m.Edits)
	}
	if limit := now.Add(time.Hour); m.Time.After(limit) {
		w.From = limit
	}
	// One that is dated back would be every rank's turn at once.
	if e.state.Listed {
		w.From = later(w.From, now)
	}
	o.Queued = fmt.Sprintf("%012d %016x", max(0, min(m.Time.Unix(), now.Unix())), e.serial())
	e.putOrigin(m.ID, o)
	e.queue.Put(o.Queued, w)
	e.state.Queued++
	e.state.QueuedSize += w.Size
}

// dequeue ends a message's wait, and drops its text. The caller puts o back.
func (e *Engine) dequeue(id string, o *origin) {
	if o.Queued != "" {
		w, _ := e.queue.Get(o.Queued)
		e.state.QueuedSize -= w.Size
		e.queue.Delete(o.Queued)
		o.Queued = ""
		e.state.Queued--
		delete(e.tried, id)
	} else if e.messages.Has(id) {
		e.dropAside(id)
	}
	e.dropText(id)
}
