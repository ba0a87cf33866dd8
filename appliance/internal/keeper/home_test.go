package keeper_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/desk/desktest"
	"unseenet-box/appliance/internal/keeper"
	"unseenet-box/appliance/internal/records"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

const day = manifest.Day

// home is a box with its node, its desks and its keeper, on a clock that the test moves.
type home struct {
	*desktest.Home
	keeper   *keeper.Keeper
	calls    desk.Calls
	dir      string
	log      strings.Builder
	address  atomic.Pointer[string]
	stopNode func()
}

// newHome gives its desks parts that come before the keeper's.
func newHome(t *testing.T, parts ...desk.Part) *home {
	t.Parallel()
	h := &home{dir: t.TempDir()}
	h.Home = desktest.New(t, desktest.Options{Parts: append(parts, keeperscreens.Part), Calls: &h.calls, Node: "home", Dial: h.dial})
	h.switchOn()
	t.Cleanup(func() { h.stopNode() })
	return h
}

func (h *home) dial(ctx context.Context, _ string) (net.Conn, error) {
	return onntp.Direct(ctx, *h.address.Load())
}

func (h *home) connect(ctx context.Context) (*onntp.Client, error) {
	return onntp.Dial(ctx, h.dial, "", time.Minute)
}

func (h *home) switchOn() {
	settings, _, err := node.ParseSettings([]byte("[node]\nmin_pow = 0\nmin_ripe = '-'\n"))
	h.Must(err)
	n, err := node.Open(node.Options{Dir: filepath.Join(h.dir, "store"), Settings: settings, Now: h.Now, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	h.Must(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	h.Must(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- n.Serve(ctx, l) }()
	h.address.Store(new(l.Addr().String()))
	h.stopNode = sync.OnceFunc(func() { stop(); h.Must(errors.Join(<-served, n.Close())) })

	log := slog.New(slog.NewTextHandler(&h.log, nil))
	kept, err := records.Open(records.Options{Dir: filepath.Join(h.dir, "records"), Random: rand.Reader, Log: log})
	h.Must(err)
	h.keeper, err = keeper.Open(keeper.Options{
		Dir: filepath.Join(h.dir, "keeper"), Records: kept, Connect: h.connect, Random: rand.Reader, Log: log,
		Registrars: func() []string { return []string{manifest.GroupID("unseenet.names", registrar().Public())} },
		Clock:      func() (time.Time, bool) { return h.Now(), !h.Doubt.Load() },
	})
	h.Must(err)
	h.keeper.Answer(&h.calls)
	h.keeper.Tend(h.Context())
}

// switchOff leaves nothing running for a while.
func (h *home) switchOff(d time.Duration) {
	h.stopNode()
	h.Wait(d)
	h.switchOn()
	h.Restart()
}

func (h *home) pass(d time.Duration) {
	h.Wait(d)
	h.keeper.Tend(h.Context())
}

func (h *home) ask(question func(*onntp.Client) error) {
	h.Helper()
	c, err := h.connect(h.Context())
	h.Must(err)
	defer c.Close()
	h.Must(question(c))
}

func (h *home) post(a *article.Article) {
	h.Helper()
	h.ask(func(c *onntp.Client) error { return c.Post(a.Raw) })
}

func (h *home) publish(key keys.Private, name, fields string) {
	h.Helper()
	h.post(articletest.Manifest(h, key, name, h.Now(), fields))
}

func (h *home) makeInbox(key keys.Private) {
	h.publish(key, "inbox", `"type":"inbox","retention_days":30`)
}

func (h *home) write(to keys.Private, text string) {
	h.Helper()
	inner := article.Message{Headers: []article.Header{{Name: "From", Value: "a friend"}, {Name: "Subject", Value: "hello"}}, Body: text}
	letter := inbox.Letter{Inbox: manifest.GroupID("inbox", to.Public()), To: to.Public(), Form: inbox.OneEnvelope, Inner: inner}
	draft, oneTime, err := letter.Seal(rand.Reader, h.Now())
	h.Must(err)
	h.post(articletest.Sign(h, oneTime, draft))
}

func registrar() keys.Private { return articletest.Key("registrar") }

// certify has the registrar give a name for a year from now.
func (h *home) certify(name string, holder keys.Private, serial int) (certificate string) {
	certificate = articletest.Certificate(h, registrar(), name, holder.Public(), serial, h.Now(), "")
	h.post(articletest.Post(h, registrar(), manifest.GroupID("unseenet.names", registrar().Public()), h.Now(), certificate, "Subject: name "+name))
	return certificate
}

// naming is a vault's member with a certificate in it.
func naming(certificate string) string {
	return articletest.Naming(registrar().Public(), certificate)
}

func switchOn(b *desktest.Browser, key keys.Private, label string) desktest.Page {
	return b.Post("/me/keeper/on", "identity", key.Public().Fingerprint(), "label", label)
}
