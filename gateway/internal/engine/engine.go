package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/idle"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const (
	firstRetry = 5 * time.Second
	lastRetry  = 5 * time.Minute
	// patience is how long one failing message may hold up those behind it, which keeps their order in an outage.
	patience = time.Hour
)

// Engine serves one group. One goroutine calls Pass; any may call the rest, which do not wait for it.
type Engine struct {
	o       Options
	profile network.Profile
	// name is the Group ID, or a PortalName.
	name string
	// reactor is nil unless reactions go out.
	reactor     network.Reactor
	ordered     chan struct{}
	authorMarks *lru.Cache[string, string]

	book
	state  state
	loaded bool
	// stateMatters forces the next commit to write.
	stateMatters bool

	manifest *manifest.Manifest
	object   gatewayed.Object
	gateways []keys.Public
	rank     int
	stagger  time.Duration
	// closed says why a portal is, and founded is the manifest that its counterpart was last set up for.
	closed  string
	founded article.ID

	troubles                   [stages]trouble
	described, checked, pruned time.Time
	yieldImports, yieldExports time.Time
	lettersSent                []time.Time
	pass

	mu     sync.Mutex
	status Status
}

// pass is what is forgotten when one ends.
type pass struct {
	next time.Time
	// more asks for another round at once, and acting is false while a round takes its first look.
	more, acting bool
	// tried are the messages that are in a batch or were passed over.
	tried      map[string]bool
	passedOver error
	listed     time.Time
	// paused is a listing that stopped at a full queue.
	paused bool
	// asked and heldBack happen once in a pass.
	asked, heldBack bool
	marks           marks
	// waits counts the rate limits that were waited out since something was sent.
	waits   int
	backlog *backlog
}

// A stage fails and waits apart from the others.
type stage int

const (
	looking stage = iota
	listing
	checking
	cancelling
	importing
	collecting
	announcing
	exporting
	reacting
	retracting
	telling
	stages
)

type trouble struct {
	err   error
	wait  time.Duration
	until time.Time
}

// New does no I/O but to read the journal.
func New(o Options) *Engine {
	p := &o.Policy
	p.Interval, p.PerKey, p.PerGroup = cmp.Or(p.Interval, time.Minute), cmp.Or(p.PerKey, 10), cmp.Or(p.PerGroup, 120)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Limits = cmp.Or(o.Limits, new(Limits))
	if o.Sleep == nil {
		o.Sleep = func(ctx context.Context, d time.Duration) { idle.Sleep(ctx, d) }
	}
	e := &Engine{o: o, profile: o.Source.Profile(), name: o.Group, ordered: make(chan struct{}, 1), rank: -1}
	if o.Portal {
		e.name, e.o.Policy.All = PortalName(o.Group, e.profile), false
	} else {
		e.reactor, _ = o.Source.(network.Reactor)
	}
	e.authorMarks, _ = lru.New[string, string](maxMarks)
	e.book = openBook(o.Journal, e.name)
	e.state, _ = e.head.Get("")
	e.publish()
	return e
}

// Pass does all that is due, and says when to come again. With retryNow it does not wait after earlier failures,
// and stays through short rate limits. Its error has all that could not be done; none of that is lost.
func (e *Engine) Pass(ctx context.Context, retryNow bool) (next time.Time, err error) {
	e.pass = pass{tried: map[string]bool{}, more: true}
	if retryNow {
		e.troubles, e.checked = [stages]trouble{}, time.Time{}
	}
	for e.more && ctx.Err() == nil {
		e.more = false
		err = e.round(ctx)
		e.publish()
		e.more = e.more || retryNow && e.waitOut(ctx)
	}
	if err = cmp.Or(ctx.Err(), err); ctx.Err() == nil {
		e.ended(err)
	}
	return earlier(e.next, e.o.Now().Add(e.o.Policy.Interval)), err
}

// round does a share of each kind of work, so that a long backlog of imports holds up no cancel and no export.
func (e *Engine) round(ctx context.Context) error {
	var errs []error
	run := func(s stage, work func(context.Context) error) bool {
		// After a failed commit the journal may be another, and the group has to be read first.
		if s != looking && !e.loaded || ctx.Err() != nil {
			return false
		}
		err := e.attempt(ctx, s, work)
		if err != nil && !slices.ContainsFunc(errs, func(other error) bool { return other.Error() == err.Error() }) {
			errs = append(errs, err)
		}
		return err == nil
	}
	if run(looking, e.begin) {
		e.acting = true
		listed := run(listing, e.list)
		if listed {
			run(checking, e.checkServed)
		}
		run(cancelling, e.cancelDue)
		if !e.o.Portal {
			run(collecting, e.collect)
		}
		if listed {
			run(announcing, e.sayNotices)
		}
		run(exporting, func(ctx context.Context) error { return e.exportDue(ctx, listed) })
		if listed && e.reactor != nil {
			run(reacting, e.reactDue)
		}
		if listed && run(importing, e.importDue) && e.paused && e.hasRoom() {
			e.more = true
		}
		if listed {
			run(retracting, e.takeBack)
		}
		run(telling, e.tell)
	}
	return errors.Join(append(errs, e.commit())...)
}

// attempt runs a stage, unless it is waiting after a failure.
func (e *Engine) attempt(ctx context.Context, s stage, work func(context.Context) error) error {
	t := &e.troubles[s]
	if left := t.until.Sub(e.o.Now()); left > 0 && left <= t.wait {
		e.wake(t.until)
		return t.err
	}
	e.passedOver = nil
	err := work(ctx)
	err = cmp.Or(err, e.passedOver)
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrNotAdmitted) {
		*t = trouble{}
		return err
	}
	t.err, t.wait = err, cmp.Or(limitOf(err), min(max(2*t.wait, firstRetry), lastRetry))
	t.until = e.o.Now().Add(t.wait)
	e.wake(t.until)
	return err
}

// passOver takes a message's failure. It gives nil if that has lasted so long that the next message is tried.
func (e *Engine) passOver(failing *time.Time, err error) error {
	now := e.o.Now()
	*failing = earlier(*failing, now)
	if _, limited := errors.AsType[network.Later](err); limited || now.Sub(*failing) < patience {
		return err
	}
	e.passedOver = err
	return nil
}

func (e *Engine) begin(ctx context.Context) error {
	e.acting = false
	if err := e.clock(); err != nil {
		return err
	}
	if !e.loaded {
		e.state, _ = e.head.Get("")
		e.state.Born, e.loaded = cmp.Or(e.state.Born, e.o.Now()), true
	}
	if err := e.look(ctx); err != nil {
		return err
	}
	e.obey()
	e.prune()
	return nil
}

func (e *Engine) clock() error {
	if e.o.Clock == nil {
		return nil
	}
	if err := e.o.Clock(); err != nil {
		return fmt.Errorf("nothing is sent while the clock is in doubt: %w", err)
	}
	return nil
}

// commit comes before anything is sent. It also brings out any read of the journal that failed.
func (e *Engine) commit() error {
	if e.loaded && (e.session.Changed() || e.stateMatters) {
		e.head.Put("", e.state)
	}
	if !e.loaded {
		e.session.Discard()
	}
	e.stateMatters = false
	err := e.session.Commit()
	if err != nil {
		e.loaded = false
	}
	return err
}

func (e *Engine) sign(ctx context.Context, draft article.Message) (*article.Article, error) {
	if err := e.clock(); err != nil {
		return nil, err
	}
	return e.o.Node.Sign(ctx, draft)
}

func (e *Engine) serial() uint64 {
	e.state.Serial++
	return e.state.Serial
}

func (e *Engine) putNote(id article.ID, n note) {
	n.Seen = cmp.Or(n.Seen, e.o.Now())
	e.notes.Put(id.String(), n)
}

// final tells whether a node's no is about the article, so that waiting will not help.
func final(err error) bool {
	return slices.Contains([]article.Reason{article.Size, article.Syntax, article.Signature, article.Permission, article.Blobs}, article.ReasonOf(err))
}

// isRefused tells whether the other network's no is for good.
func isRefused(err error) bool { return errors.As(err, new(network.Refused)) }

// outdated tells whether the node refused an article for its Date, and signing now would give another.
func (e *Engine) outdated(a *article.Article, err error) bool {
	return article.ReasonOf(err) == article.Date && !a.Date.Equal(article.Rounded(e.o.Now()))
}
