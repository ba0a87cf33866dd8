package peering

import (
	"bytes"
	"context"
	"errors"
	"time"

	"unseenet-box/internal/idle"
	"unseenet-box/node/internal/store"
)

const (
	// saveEvery spares the card. After a power cut, at most this much is offered again.
	saveEvery = 10 * time.Minute
	// linger is how long an idle connection is kept: half of what a peer allows (UN-RFC 0005 section 6).
	linger = 5 * time.Minute
)

// pusher works a peer's queue.
type pusher struct {
	*peer
	queue   *queue
	express express
	stream  stream
	backoff backoff
	// usedAt is when the connection last carried a batch.
	usedAt  time.Time
	saved   []byte
	savedAt time.Time
}

func newPusher(p *peer) (*pusher, error) {
	s := p.node.Store
	b, err := loadBookmark(s, pushSubject, p.Name)
	isNew := errors.Is(err, store.ErrNotFound)
	if err != nil && !isNew {
		return nil, err
	}
	// A new peer starts at the present. One that we have pulled from is not new: its bookmark was lost.
	if _, err := s.Fact(pullSubject, p.Name); isNew && err != nil {
		b.Cursor = int64(s.LastSeq())
	}
	q, err := newQueue(p, b)
	if err != nil {
		return nil, err
	}
	push := &pusher{peer: p, queue: q, express: express{queue: q}, stream: stream{link: link{peer: p}}, savedAt: p.node.Now()}
	if q.publish(); isNew {
		push.save()
	} else {
		push.saved = b.encode()
	}
	return push, nil
}

func (p *pusher) run(ctx context.Context) {
	defer p.save()
	defer p.stream.hangUp()
	for {
		arrival := p.node.Store.Changed()
		wait, err := p.step(ctx)
		if p.queue.publish(); err != nil {
			p.troubles.report(ctx, pushing, err)
			wait, arrival = p.backoff.after(err, p.dice), nil
		}
		if p.node.Now().Sub(p.savedAt).Abs() >= saveEvery {
			p.save()
		}
		if !idle.SleepOr(ctx, min(wait, linger), arrival) {
			return
		}
	}
}

// step offers one batch, or says how long there is none.
func (p *pusher) step(ctx context.Context) (wait time.Duration, err error) {
	now := p.node.Now()
	if now.Sub(p.usedAt) >= linger {
		p.stream.hangUp()
	}
	more, err := p.queue.fill(now)
	if err != nil {
		return 0, err
	}
	passing, expressWait, err := p.express.ready(now, p.stream.answered)
	if err != nil {
		return 0, err
	}
	batch, wait := p.queue.ready(now)
	if len(passing)+len(batch) == 0 {
		if more {
			return 0, nil
		}
		return min(wait, expressWait), nil
	}
	reused := p.stream.client != nil
	got, err := p.stream.send(ctx, append(passing, batch...))
	p.usedAt = p.node.Now()
	if p.queue.settle(batch, got, p.usedAt) {
		p.backoff = backoff{}
	}
	if err == nil {
		p.troubles.over(pushing)
		p.troubles.reached()
	} else if reused {
		return 0, nil // it may have ended while idle, which is no trouble
	}
	return 0, err
}

// save writes the bookmark if it has moved. If that fails, the next one covers it.
func (p *pusher) save() {
	b := p.queue.bookmark()
	value := b.encode()
	p.savedAt = p.node.Now()
	if bytes.Equal(value, p.saved) {
		return
	}
	if err := saveBookmark(p.node.Store, pushSubject, p.Name, b); err != nil {
		p.node.Log.Warn("the peer's queue could not be saved", "cause", err.Error(), "remedy", "check the disk")
		return
	}
	p.saved = value
}
