package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

const (
	stagger   = 300 * time.Second
	groupName = "sim.room"
)

var errDown = errors.New("connection refused")

type event struct {
	at time.Time
	do func()
}

// world is a group, its source and its gateways. Its rules are checked at every write.
type world struct {
	t      testing.TB
	name   string
	random *rand.Rand
	now    time.Time
	events []event

	owner keys.Private
	group string
	// portal is the type of a group that has one, in place of being gatewayed.
	portal   string
	serial   int
	nodes    []*node
	relay    *relay
	gateways []*gateway

	// imports are all that any node took, by origin id.
	imports map[string][]imported
	// written has when each article was first on its way.
	written map[article.ID]time.Time
	// told counts the letters about a Message-ID.
	told map[article.ID][]string
	// fault decides what befalls a call. It may be nil.
	fault func(g *gateway, call string) mishap
	// doubted is set once the owner has cancelled an import.
	doubted bool
	// ordered is set once an operator has ordered a cancel.
	ordered bool
	counts  map[string]int
}

func newWorld(t testing.TB, seed uint64, gateways int) *world {
	w := &world{
		t: t, name: fmt.Sprint("seed ", seed), random: rand.New(rand.NewPCG(seed, 38)), now: time.Date(2027, 3, 1, 9, 3, 0, 0, time.UTC),
		owner: articletest.Key("owner"), imports: map[string][]imported{}, told: map[article.ID][]string{}, counts: map[string]int{},
		written: map[article.ID]time.Time{},
	}
	w.group = manifest.GroupID(groupName, w.owner.Public())
	w.relay = &relay{w: w, pageSize: 100}
	w.nodes = []*node{w.newNode()}
	for i := range gateways {
		g := &gateway{w: w, key: articletest.Key(fmt.Sprint("gateway", i)), node: w.nodes[0], policy: engine.Policy{Export: true, All: true}}
		g.journal = journal.Memory(g.committing)
		w.gateways = append(w.gateways, g)
	}
	slices.SortFunc(w.gateways, func(a, b *gateway) int {
		return strings.Compare(a.key.Public().Fingerprint(), b.key.Public().Fingerprint())
	})
	for i, g := range w.gateways {
		g.account = fmt.Sprint("account", i)
	}
	return w
}

func (w *world) failf(format string, args ...any) {
	w.t.Helper()
	w.t.Errorf("%s, at %s: %s", w.name, w.now.Format("Jan 2 15:04:05"), fmt.Sprintf(format, args...))
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

func (w *world) after(d time.Duration, do func()) {
	at := w.now.Add(d)
	i := slices.IndexFunc(w.events, func(e event) bool { return e.at.After(at) })
	if i < 0 {
		i = len(w.events)
	}
	w.events = slices.Insert(w.events, i, event{at, do})
}

// wait lets time pass, and all happen that is due in it.
func (w *world) wait(d time.Duration) {
	end := w.now.Add(d)
	for len(w.events) > 0 && !w.events[0].at.After(end) {
		e := w.events[0]
		w.events, w.now = w.events[1:], e.at
		e.do()
	}
	w.now = end
}

// publish posts a manifest at the first node. The members of fields are laid over it.
func (w *world) publish(fields string, gateways ...*gateway) {
	var moderators []string
	for _, g := range slices.Backward(gateways) {
		moderators = append(moderators, `"`+g.key.Public().String()+`"`)
	}
	w.serial++
	kind := `"type":"moderated","moderators":[LIST],"gateway":{"network":"sim","direction":"both","host":"account0"}`
	if w.portal != "" {
		kind = `"type":"` + w.portal + `","portals":[{"network":"sim","source":"there","gateway":[LIST]}]`
	}
	if w.portal == "moderated" {
		kind += `,"moderators":[LIST]`
	}
	w.nodes[0].take(articletest.Manifest(w.t, w.owner, groupName, w.now, strings.TrimSuffix(fmt.Sprintf(
		`"serial":%d,"min_pow":0,"retention_days":90,%s,%s`,
		w.serial, strings.ReplaceAll(kind, "LIST", strings.Join(moderators, ",")), fields), ",")))
}

// submit puts an article in the inbox of every gateway.
func (w *world) submit(author, body string, headers ...string) *article.Article {
	a := w.write(author, w.now, body, headers...)
	w.deliver(a)
	return a
}

func (w *world) write(author string, date time.Time, body string, headers ...string) *article.Article {
	draft := articletest.Draft(w.group, date, body, append([]string{"From: " + author, "Subject: A test"}, headers...)...)
	if draft.Encrypted() {
		draft = draft.Without("From").Without("Subject")
	}
	a, err := article.Sign(context.Background(), draft, articletest.Key(author), 0)
	if err != nil {
		w.t.Fatal(err)
	}
	return a
}

func (w *world) deliver(a *article.Article) {
	if w.written[a.ID].IsZero() {
		w.written[a.ID] = w.now
	}
	if w.portal != "" {
		w.nodes[0].take(a)
		return
	}
	for _, g := range w.gateways {
		g.inbox = append(g.inbox, a)
	}
}

// cancel is by the group's owner.
func (w *world) cancel(id article.ID) {
	w.doubted = true
	w.nodes[0].take(articletest.Control(w.t, w.owner, w.group, w.now, "cancel "+id.String(), ""))
}

// A mishap befalls one call.
type mishap struct {
	// err is the answer. With done the call has its effect first, and with late it has it after that long.
	err  error
	done bool
	late time.Duration
	// crash ends the gateway in place of the answer.
	crash bool
	// takes is how long the call lasts.
	takes time.Duration
}

type (
	crashed struct{}
	stopped struct{}
)

type gateway struct {
	w       *world
	key     keys.Private
	account string
	node    *node
	inbox   []*article.Article
	policy  engine.Policy
	skew    time.Duration
	doubt   error

	journal *journal.Journal
	// journals counts how often it was lost or put back.
	journals int
	engine   *engine.Engine
	// sleep gives way to the others. Without it the gateway runs alone.
	sleep func(time.Duration)
	// flying are calls that will have their effect late.
	flying []func()
	saw    sight
}

func (g *gateway) clock() time.Time { return g.w.now.Add(g.skew) }

func (g *gateway) pause(_ context.Context, d time.Duration) {
	if g.sleep != nil {
		g.sleep(d)
	} else {
		g.w.wait(d)
	}
}

// start runs a gateway's life beside the others, from after a while until it returns or the test ends.
func (g *gateway) start(after time.Duration, life func()) (stop func()) {
	resume, stop := iter.Pull(func(yield func(time.Duration) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (stopped{}) {
				panic(cause)
			}
		}()
		g.sleep = func(d time.Duration) {
			if !yield(d) {
				panic(stopped{})
			}
		}
		life()
	})
	var step func()
	step = func() {
		if d, alive := resume(); alive {
			g.w.after(d, step)
		}
	}
	g.w.after(after, step)
	return stop
}

// call is one step of a gateway's life.
func (g *gateway) call(name string, effect func() error) error {
	var m mishap
	if g.w.fault != nil {
		m = g.w.fault(g, name)
	}
	if m.takes > 0 {
		g.pause(context.Background(), m.takes)
	}
	switch {
	case m.late > 0:
		landed := false
		land := func() {
			if !landed {
				landed, _ = true, effect()
			}
		}
		g.flying = append(g.flying, land)
		g.w.after(m.late, land)
	case m.err == nil && !m.crash:
		return effect()
	case m.done:
		_ = effect()
	}
	if m.crash {
		panic(crashed{})
	}
	return m.err
}

func (g *gateway) committing() error { return g.call("commit", func() error { return nil }) }

func (g *gateway) running() *engine.Engine {
	if g.engine == nil {
		g.engine = engine.New(engine.Options{
			Node: client{g}, Source: g.source(), Group: g.w.group, Portal: g.w.portal != "", Journal: g.journal, Policy: g.policy,
			Now: g.clock, Sleep: g.pause, Clock: func() error { return g.doubt }, Random: rand.NewChaCha8([32]byte{byte(g.w.random.Uint32()), byte(g.w.random.Uint32())}),
		})
	}
	return g.engine
}

var errCrashed = errors.New("crashed")

func (g *gateway) pass(retryNow bool) (next time.Time, err error) {
	defer func() {
		if cause := recover(); cause == (crashed{}) {
			g.engine, err = nil, errCrashed
		} else if cause != nil {
			panic(cause)
		}
	}()
	return g.running().Pass(context.Background(), retryNow)
}

// replaceJournal is a new card or a restored backup. That takes long enough for every call to have landed.
func (g *gateway) replaceJournal(with *journal.Journal) {
	for _, land := range g.flying {
		land()
	}
	if with == nil {
		with = journal.Memory(g.committing)
	}
	g.journal, g.engine, g.flying = with, nil, nil
	g.journals++
}
