package keeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/appliance/internal/dock"
	"unseenet-box/appliance/internal/records"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/machine"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
	"unseenet-box/internal/schedule"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

const (
	passphrase = "test passphrase"
	cheap      = "[node]\nmin_pow = 0\nmin_ripe = '-'\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a keeper beside a real node, in simulated time. Only the prover is left out.
type world struct {
	*testing.T
	*Keeper
	dir string
	// ahead is what the date is ahead of the bubble's, so that years can pass without the node's hourly upkeep.
	ahead   atomic.Int64
	doubted atomic.Bool
	log     strings.Builder
	// box is the keeper's node, and network where others post: the same, or its source.
	box, network *server
	turn         func(context.Context, ripening.Chains, keys.Public, ripen.Level) error
}

func simulate(t *testing.T, test func(w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, dir: t.TempDir()}
		w.ahead.Store(int64(time.Until(time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC))))
		w.box = w.serve(cheap, nil)
		w.network = w.box
		w.restart()
		test(w)
	})
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())).Round(0).UTC() }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// restart keeps nothing of the keeper but its files.
func (w *world) restart() {
	log := slog.New(slog.NewTextHandler(&w.log, nil))
	w.Keeper = must(Open(Options{
		Dir:        filepath.Join(w.dir, "keeper"),
		Records:    must(records.Open(records.Options{Dir: filepath.Join(w.dir, "records"), Key: [32]byte{7}, Random: rand.Reader, Log: log})),
		Connect:    func(ctx context.Context) (*onntp.Client, error) { return onntp.Dial(ctx, w.box.dial, "", time.Minute) },
		Registrars: func() []string { return []string{"unseenet.names@aaaaaaaaaaaaaaaa", namesGroup()} },
		Turn: func(ctx context.Context, of ripening.Chains, key keys.Public, goal ripen.Level) error {
			if w.turn == nil {
				<-ctx.Done()
				return ctx.Err()
			}
			return w.turn(ctx, of, key, goal)
		},
		Clock:  func() (time.Time, bool) { return w.now(), !w.doubted.Load() },
		Random: rand.Reader, Log: log,
	}))
	w.tend(w.Context())
}

// skip lets time pass unseen.
func (w *world) skip(d time.Duration) { w.ahead.Add(int64(d)) }

// live lets time pass with a look every few days, and one at the end.
func (w *world) live(d time.Duration) {
	for ; d > 0; d -= 4 * day {
		w.skip(min(d, 4*day))
		w.tend(w.Context())
	}
}

// run has the keeper work by itself until stop is called.
func (w *world) run() (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Keeper.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	w.Cleanup(stop)
	return stop
}

// server is a node that is reached through pipes.
type server struct {
	w           *world
	dir, config string
	source      onntp.Dialer
	calls       chan net.Conn
	stop        func()
	off         atomic.Bool
}

func (w *world) serve(config string, source onntp.Dialer) *server {
	s := &server{w: w, dir: w.TempDir(), config: config, source: source, calls: make(chan net.Conn)}
	s.start()
	w.Cleanup(func() { s.stop() })
	return s
}

// behind puts a new box, with some lines for its [node], behind the network's node.
func (w *world) behind(settings string, source onntp.Dialer) {
	w.box = w.serve(cheap+settings+"\n[network]\nsources = ['source:119']\n", source)
}

func (s *server) start() {
	settings, _, err := node.ParseSettings([]byte(s.config))
	s.w.must(err)
	log := slog.New(slog.DiscardHandler)
	timers := schedule.Open(schedule.Options{Now: s.w.now, Saved: &machine.RecordInMemory{}, Log: log})
	n := must(node.Open(node.Options{
		Dir: s.dir, NodeSeed: articletest.Key(s.dir).Seed(), Settings: settings, Now: s.w.now, Dial: s.source,
		Timers: timers, Random: rand.Reader, Log: log,
	}))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { timers.Run(ctx); done <- nil }()
	go func() { done <- n.Serve(ctx, newListener(s.calls)) }()
	s.off.Store(false)
	s.stop = sync.OnceFunc(func() {
		s.off.Store(true)
		cancel()
		s.w.must(errors.Join(<-done, <-done, n.Close()))
	})
}

func (s *server) dial(ctx context.Context, _ string) (net.Conn, error) {
	if s.off.Load() {
		return nil, errors.New("the node is off")
	}
	near, far := net.Pipe()
	select {
	case s.calls <- far:
		return near, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type listener struct {
	calls chan net.Conn
	done  <-chan struct{}
	close context.CancelFunc
}

func newListener(calls chan net.Conn) listener {
	ctx, cancel := context.WithCancel(context.Background())
	return listener{calls, ctx.Done(), cancel}
}

func (listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
func (l listener) Close() error { l.close(); return nil }
func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.calls:
		return conn, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func (s *server) client() *onntp.Client {
	return must(onntp.Dial(s.w.Context(), s.dial, "", time.Minute))
}

func (w *world) post(a *article.Article) *article.Article {
	w.Helper()
	c := w.network.client()
	defer c.Close()
	w.must(c.Post(a.Raw))
	return a
}

// publish posts a manifest, as another device would.
func (w *world) publish(key keys.Private, name, fields string) *article.Article {
	w.Helper()
	switch name {
	case "inbox":
		fields = `"type":"inbox","retention_days":30,` + fields
	case "profile":
		fields = `"type":"channel","profile":{"v":1,"about":"me"},` + fields
	default:
		fields = `"type":"channel",` + fields
	}
	return w.post(articletest.Manifest(w, key, name, w.now(), strings.TrimSuffix(fields, ",")))
}

func inboxOf(key keys.Private) string { return manifest.GroupID("inbox", key.Public()) }

// write sends a private post, and gives the one-time key too.
func (w *world) write(to keys.Private, text string) (*article.Article, keys.Private) {
	w.Helper()
	inner := article.Message{Headers: []article.Header{{Name: "From", Value: "a friend"}, {Name: "Subject", Value: "hello"}}, Body: text}
	draft, oneTime, err := inbox.Letter{Inbox: inboxOf(to), To: to.Public(), Form: inbox.OneEnvelope, Inner: inner}.Seal(rand.Reader, w.now())
	w.must(err)
	return w.post(articletest.Sign(w, oneTime, draft)), oneTime
}

// keep makes a key with an inbox, and has it kept.
func (w *world) keep(name string) keys.Private {
	key := articletest.Key(name)
	w.publish(key, "inbox", "")
	w.must(w.Keep(w.Context(), Visit{Key: key.Public(), InUse: true, Published: ripen.Unripe,
		Groups: map[string]time.Time{"inbox": w.now().Add(manifest.MaxLifetime)}}, name))
	return key
}

// held opens what a docking would be given.
func (w *world) held(key keys.Private) (texts []string, ids []article.ID) {
	w.Helper()
	for _, post := range must(w.list(w.Context(), key.Public())) {
		a := must(article.Read(must(w.fetch(w.Context(), key.Public(), []article.ID{post.ID}))[0]))
		inner, _, err := inbox.Open(a, key)
		w.must(err)
		texts, ids = append(texts, strings.TrimSpace(inner.Body)), append(ids, a.ID)
	}
	return texts, ids
}

func (w *world) holds(key keys.Private, want string) []article.ID {
	w.Helper()
	texts, ids := w.held(key)
	if got := strings.Join(texts, ", "); got != want {
		w.Fatalf("on %s it holds %q; want %q\n%s", w.now().Format(time.DateOnly), got, want, &w.log)
	}
	return ids
}

func (w *world) statusOf(key keys.Private) *Status { return must(w.status(key.Public())) }

// reminds expects reminders like "anna name by 2027-12-15, bo groups late".
func (w *world) reminds(want string) {
	w.Helper()
	var all []string
	for _, r := range w.Reminders() {
		text := r.Label + " " + string(r.Subject)
		if !r.By.IsZero() {
			text += " by " + r.By.Format(time.DateOnly)
		}
		if r.Late {
			text += " late"
		}
		all = append(all, text)
	}
	if got := strings.Join(all, ", "); got != want {
		w.Fatalf("on %s it reminds of %q; want %q\n%s", w.now().Format(time.DateOnly), got, want, &w.log)
	}
}

// files gives the content of all that the keeper has on the card, by path.
func (w *world) files() map[string]string {
	files := map[string]string{}
	w.must(filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(strings.TrimPrefix(path, w.dir), "keeper") {
			files[strings.TrimPrefix(path, w.dir)] = string(must(os.ReadFile(path)))
		}
		return err
	}))
	return files
}

// stick is the path of a vault.
type stick string

// newStick takes the entries of "identities".
func (w *world) newStick(identities ...string) stick {
	s := stick(filepath.Join(w.TempDir(), "unseenet.vault"))
	w.save(s, must(canon.Parse([]byte(`{"identities":{`+strings.Join(identities, ",")+`}}`))))
	return s
}

func entryFor(name string, key keys.Private) string {
	return fmt.Sprintf(`%q:{"seed":"%x","in_use":true}`, name, key.Seed())
}

func (w *world) save(s stick, doc canon.Value) {
	file := must(vault.Seal(rand.Reader, passphrase, vault.Cost{Passes: 1, KiB: 8}, doc.Ordered()))
	w.must(errors.Join(os.WriteFile(string(s), file, 0o600), os.Chtimes(string(s), w.now(), w.now())))
}

// dock runs the real dock, and has every identity kept under label.
func (w *world) dock(s stick, label string) {
	w.Helper()
	ctx := w.Context()
	d := must(dock.Open(dock.Options{
		Path: string(s), Passphrase: func() (string, error) { return passphrase, nil }, SpareKiB: 1 << 20,
		Node: "box:119", Dial: w.box.dial, Patience: time.Minute, Now: w.now, Random: rand.Reader, Progress: func(string) {},
	}))
	defer d.Close()
	if report := d.Sync(ctx, dock.Plan{}); !report.OK {
		w.Fatalf("on %v: %s %v", w.now(), report.Text(w.now()), report.Error)
	}
	must(d.Save())
	for _, id := range d.Vault().Identities() {
		w.must(w.Keep(ctx, VisitOf(d.Vault(), id), label))
	}
}
