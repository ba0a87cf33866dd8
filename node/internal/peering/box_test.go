package peering

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/server"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
	"unseenet-box/node/internal/store/disk/simdisk"
)

// box is a whole node, with the real store, rules and server. Its address is its name.
type box struct {
	t        *testing.T
	net      *network
	settings settings.Settings
	disk     *simdisk.Disk
	// skew is how far its clock is ahead.
	skew   time.Duration
	store  *store.Store
	judge  *rules.Judge
	starts int
	// monitor is that of the last start.
	monitor *Monitor
	// home is nil for a box without sources or a guard for its clock.
	home *home
	// stop ends the server and the peering, and leaves the store open.
	stop func()

	mu  sync.Mutex
	log strings.Builder
}

func (n *network) box(name string) *box {
	b := &box{t: n.t, net: n, settings: nodetest.Cheap(), disk: simdisk.New(), stop: func() {}}
	b.settings.Name = name
	b.open()
	n.t.Cleanup(func() {
		if b.close(); n.t.Failed() {
			n.t.Logf("log of %s:\n%s", name, b.log.String())
		}
	})
	return b
}

// pair gives two boxes that list each other by key, and push but do not pull.
func (n *network) pair() (a, b *box) {
	a, b = n.box("a"), n.box("b")
	a.list("b")
	b.list("a")
	return a, b
}

// pullPair gives two boxes of which b pulls from a, and neither pushes.
func (n *network) pullPair() (a, b *box) {
	a, b = n.box("a"), n.box("b")
	a.list("b").Groups = ""
	peer := b.list("a")
	peer.Groups, peer.Pull = "", wildmat.All
	return a, b
}

// list adds a peer, which can be changed until the next is added.
func (b *box) list(name string) *settings.Peer {
	key := articletest.Key(name).Public()
	b.settings.Peers = append(b.settings.Peers, settings.Peer{Name: name, Address: name, Key: &key, Groups: wildmat.All, Accept: wildmat.All})
	return &b.settings.Peers[len(b.settings.Peers)-1]
}

func (b *box) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(p)
}

func (b *box) logged(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.log.String(), text)
}

func (b *box) now() time.Time       { return time.Now().Add(b.skew) }
func (b *box) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *box) open() {
	s, err := store.Open(store.Options{Disk: b.disk, Key: [32]byte{1}, Now: b.now, Retention: b.settings.Retention, Log: b.logger()})
	if err != nil {
		b.t.Fatal(err)
	}
	s.SetArchive(b.settings.Card.Archive)
	b.store, b.judge = s, rules.New(rules.Options{Store: s, Settings: &b.settings, Now: b.now, Clock: b.home.guard(), Log: b.logger()})
}

func (b *box) close() {
	b.stop()
	if err := b.store.Close(); err != nil {
		b.t.Error(err)
	}
}

func (b *box) options() Options {
	b.starts++
	b.monitor = new(Monitor)
	name := b.settings.Name
	return Options{
		Store: b.store, Judge: b.judge, Settings: &b.settings, Key: articletest.Key(name), Dial: b.net.dialer(name), Now: b.now,
		Random: rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, name, b.starts))), Log: b.logger(), Monitor: b.monitor, Clock: b.home.guard(),
	}
}

func start(boxes ...*box) {
	for _, b := range boxes {
		ctx, cancel := context.WithCancel(context.Background())
		o, l := b.options(), b.net.listen(b.settings.Name)
		var serving sync.WaitGroup
		if b.home != nil {
			b.home.join(ctx, &o, &serving)
		}
		wait, err := Start(ctx, o)
		if err != nil {
			b.t.Fatal(err)
		}
		s := server.New(server.Options{Store: o.Store, Judge: o.Judge, Settings: o.Settings, Key: o.Key, Software: "test 0", Now: o.Now, Random: o.Random, Log: o.Log})
		serving.Go(func() { _ = s.Serve(ctx, l) })
		b.stop = func() { cancel(); wait(); serving.Wait() }
	}
}

// restart stops cleanly, and lets change alter the settings meanwhile.
func (b *box) restart(change ...func()) {
	b.close()
	for _, c := range change {
		c()
	}
	b.open()
	start(b)
}

// replaceDisk restarts from an image of the disk.
func (b *box) replaceDisk(image simdisk.Image) {
	b.restart(func() { b.disk = simdisk.Load(image) })
}

func (b *box) cutPower(seed uint64) { b.replaceDisk(b.disk.PowerCut(rand.New(rand.NewPCG(seed, 0)))) }

func (b *box) takeFrom(from rules.Origin, articles ...*article.Article) {
	b.t.Helper()
	var raws [][]byte
	for _, a := range articles {
		raws = append(raws, a.Raw)
	}
	for i, err := range b.judge.Accept(b.t.Context(), from, raws...) {
		if err != nil {
			b.t.Fatalf("%s refused article %d: %v", b.settings.Name, i, err)
		}
	}
}

func (b *box) take(articles ...*article.Article) {
	b.t.Helper()
	b.takeFrom(rules.Origin{}, articles...)
}

func (b *box) has(articles ...*article.Article) bool {
	return !slices.ContainsFunc(articles, func(a *article.Article) bool {
		_, err := b.store.Entry(a.ID)
		return err != nil
	})
}

func (b *box) gets(limit time.Duration, articles ...*article.Article) {
	b.t.Helper()
	within(b.t, limit, fmt.Sprintf("%s has %d articles", b.settings.Name, len(articles)), func() bool { return b.has(articles...) })
}

func owner() keys.Private { return articletest.Key("owner") }

const (
	chat    = `"low_latency":true`
	channel = `"type":"channel","comments":"open"`
)

func newGroup(t *testing.T, name, fields string) *article.Article {
	return articletest.Manifest(t, owner(), name, time.Now(), fields)
}

func newPost(t *testing.T, group *article.Article, body string, headers ...string) *article.Article {
	return articletest.Post(t, owner(), group.Group, time.Now(), body, headers...)
}

func newPosts(t *testing.T, group *article.Article, count int) (posts []*article.Article) {
	for i := range count {
		posts = append(posts, newPost(t, group, fmt.Sprint(i, time.Now())))
	}
	return posts
}

func newComment(t *testing.T, on *article.Article, body string) *article.Article {
	return articletest.Post(t, articletest.Key("reader"), on.Group, time.Now(), body, "References: "+on.ID.String())
}

func newInboxes(t *testing.T, from, to int, fields string) (manifests []*article.Article) {
	for i := from; i < to; i++ {
		manifests = append(manifests, articletest.Manifest(t, articletest.Key(fmt.Sprint("person ", i)), "inbox", time.Now(), `"type":"inbox"`+fields))
	}
	return manifests
}

// ripeKey has a real chain of four segments, which ends at level 0.
type ripeKey struct {
	keys.Private
	segments []json.RawMessage
	chain    ripen.Chain
}

func loadRipeKey(t *testing.T) ripeKey {
	var saved struct {
		Seed     string `json:"seed_hex"`
		Ripening json.RawMessage
	}
	var parts struct{ Segments []json.RawMessage }
	file, _ := os.ReadFile("testdata/ripe_key.json")
	if json.Unmarshal(file, &saved) != nil || json.Unmarshal(saved.Ripening, &parts) != nil {
		t.Fatal("testdata/ripe_key.json cannot be read")
	}
	seed, _ := hex.DecodeString(saved.Seed)
	value, _ := canon.Parse(saved.Ripening)
	chain, err := ripen.ParseChain(value)
	if err != nil {
		t.Fatal(err)
	}
	return ripeKey{keys.FromSeed([32]byte(seed)), parts.Segments, chain}
}

// manifest publishes the first segments.
func (k ripeKey) manifest(t *testing.T, segments int) *article.Article {
	list, _ := json.Marshal(k.segments[:segments])
	fields := fmt.Sprintf(`"serial":%d,"type":"channel","ripening":{"alg":"vdf-cg1","segments":%s}`, segments, list)
	m := articletest.Manifest(t, k.Private, "ripe", time.Now(), fields)
	if segments == len(k.chain) {
		return k.stamp(t, m)
	}
	return m
}

// stamp adds the Key-Ripening header, which lies outside the signature.
func (k ripeKey) stamp(t *testing.T, a *article.Article) *article.Article {
	point := ripen.Point{Y: k.chain[len(k.chain)-1].Y}
	for _, segment := range k.chain {
		point.T += segment.T
	}
	stamped, err := article.Read(append([]byte(ripen.Header+": "+point.String()+"\r\n"), a.Raw...))
	if err != nil {
		t.Fatal(err)
	}
	return stamped
}

func memberKey(epoch int) keys.Private { return articletest.Key(fmt.Sprint("epoch ", epoch)) }

func newKeyUpdate(t *testing.T, group *article.Article, epoch int) *article.Article {
	body := fmt.Sprintf(`{"envelopes":{},"epoch":%d,"member_key":%q,"v":1}`, epoch, memberKey(epoch).Public())
	return articletest.Control(t, owner(), group.Group, time.Now(), fmt.Sprint("key-update ", epoch), body)
}

func newEncrypted(t *testing.T, group *article.Article, epoch int) *article.Article {
	a := articletest.Sign(t, owner(), articletest.Draft(group.Group, time.Now(), "AAAA", fmt.Sprint("Encrypted: xchacha20poly1305; epoch=", epoch)))
	signed, err := article.Read(fmt.Appendf(nil, "Member-Signature: %s\r\n%s", memberKey(epoch).Sign(keys.ForMember, a.Canonical()), a.Raw))
	if err != nil {
		t.Fatal(err)
	}
	return signed
}
