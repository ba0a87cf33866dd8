package peering

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/onntp"
)

const (
	// watchSilence is a little more than the five minutes between a node's signs of life (UN-RFC 0008 section 2).
	watchSilence = 7 * time.Minute
	// giveWay is how long a source that has too many connections is spared the one that watches.
	giveWay = time.Hour
	// maxNotices are held until they are fetched; more are left to a pull.
	maxNotices = 4096
	// noticeLinger keeps the connection that fetched an article for the replies to it.
	noticeLinger = 30 * time.Second
	// gapWait is about how soon a pull covers what the watcher may have missed.
	gapWait = 10 * time.Second
)

// watcher has a source tell of its new articles (UN-RFC 0008 section 2), so that a chat is not an hour late.
// It watches every group, and all that the node carries is fetched: the source learns nothing of what is read.
// It promises nothing, since the next pull lists the same. A nil watcher does nothing.
type watcher struct {
	link
	// reached is told when the puller has got through, and woken when there is something for the puller.
	reached, woken chan struct{}

	mu      sync.Mutex
	notices []article.ID
	// gap is set if articles may have come that are in no notice and no pull.
	gap bool
}

func newWatcher(p *peer) *watcher {
	return &watcher{link: link{peer: p}, reached: make(chan struct{}, 1), woken: make(chan struct{}, 1)}
}

func (w *watcher) begin() {
	if w != nil {
		idle.Wake(w.reached)
	}
}

// covered is called just before a pull lists what has come.
func (w *watcher) covered() {
	if w != nil {
		w.take()
	}
}

func (w *watcher) take() (notices []article.ID, gap bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	notices, gap, w.notices, w.gap = w.notices, w.gap, nil, false
	return notices, gap
}

// tell passes on a notice, or without one that there is a gap.
func (w *watcher) tell(notice ...article.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(notice) == 0 || len(w.notices) >= maxNotices {
		w.gap = true
	} else {
		w.notices = append(w.notices, notice...)
	}
	idle.Wake(w.woken)
}

var errNoWatch = errors.New("the source does not tell of new articles")

func (w *watcher) run(ctx context.Context) {
	var retry backoff
	for pause, waits := time.Duration(0), true; idle.Sleep(ctx, pause); {
		// While the source is down only the puller tries it.
		if waits {
			select {
			case <-ctx.Done():
				return
			case <-w.reached:
			}
		}
		began := time.Now()
		err := w.watch(ctx)
		if w.hangUp(); time.Since(began) > 2*watchSilence {
			retry = backoff{}
		}
		pause, waits = retry.after(err, w.dice), false
		if _, refused := errors.AsType[onntp.Answer](err); refused || errors.Is(err, errNoWatch) {
			pause = w.dice.about(giveWay)
		} else if errors.Is(err, errUnreachable) && !errors.Is(err, onntp.ErrTorDown) || errors.Is(err, onntp.ErrWrongNode) {
			waits = true
			w.tell()
		}
	}
}

// watch passes on notices until the connection ends.
func (w *watcher) watch(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A post or a pull matters more, and may need this very seat.
	crowded := w.node.Sources.Crowded(*w.source)
	go func() {
		select {
		case <-crowded:
			cancel(errNoWatch)
		case <-ctx.Done():
		}
	}()
	c, err := w.dial(ctx, watchSilence)
	if err != nil {
		return err
	}
	if _, ok := c.Capability("UNSEENET-WATCH"); !ok {
		return errNoWatch
	}
	if _, err := c.Ask("XUN-WATCH *", 290); err != nil {
		return err
	}
	w.tell()
	for broad := w.broadly(); ; {
		answer, err := c.ReadAnswer()
		if err != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if group, id, ok := parseNotice(answer); ok && (matchesAny(broad, group) || w.node.Judge.Mandatory(group)) {
			w.tell(id)
		} else if answer.Code >= 400 {
			return errors.New(answer.Text) // it is stopping, say, and has not refused to be watched
		}
	}
}

// parseNotice reads "291 group number Message-ID".
func parseNotice(answer onntp.Answer) (group string, id article.ID, ok bool) {
	words := strings.Fields(answer.Text)
	if answer.Code != 291 || len(words) < 3 {
		return "", article.ID{}, false
	}
	id, ok = article.ParseID(words[2])
	return words[0], id, ok
}

// rest waits for the next pull, and tells whether ctx is still alive. While listening it fetches what the watcher tells of.
func (p *puller) rest(ctx context.Context, wait time.Duration, listening bool) bool {
	defer p.hangUp()
	clockChanged := p.node.Clock.Changed()
	if !p.node.Clock.Believed() {
		return ctx.Err() == nil
	}
	var woken, crowded <-chan struct{}
	if listening && p.watcher != nil {
		woken = p.watcher.woken
	}
	var sooner, idled <-chan time.Time
	for due := time.After(wait); ; {
		select {
		case <-ctx.Done():
			return false
		case <-due:
			return true
		case <-sooner:
			return true
		case <-clockChanged:
			return true
		case <-idled:
			p.hangUp()
		case <-crowded:
			crowded = nil
			p.hangUp()
		case <-woken:
			crowded = p.node.Sources.Crowded(*p.source)
			notices, gap := p.watcher.take()
			err := p.fetchNoticed(ctx, notices)
			if idled = time.After(noticeLinger); err != nil {
				woken, gap = nil, !hopeless(err)
				p.hangUp()
			}
			if gap && sooner == nil {
				sooner = time.After(p.dice.about(gapWait))
			}
		}
	}
}

func (p *puller) fetchNoticed(ctx context.Context, notices []article.ID) error {
	if p.node.Store.Stats().Full {
		return errFull
	}
	wanted := p.wantedNow()
	return p.fetch(ctx, slices.DeleteFunc(notices, func(id article.ID) bool { return !wanted(id) }))
}
