package dock

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
	"unseenet-box/internal/state"
	"unseenet-box/internal/vault"
	"unseenet-box/node"
)

const (
	days       = manifest.Day
	passphrase = "test passphrase"
)

// world is a real node on a clock that the test moves. The dock reaches it
// through a relay, which notes what passes and can spoil it.
type world struct {
	*testing.T
	clock   atomic.Int64
	address string
	random  *mathrand.ChaCha8

	// onPost may answer in the node's place, or hang up by giving "".
	onPost func(a *article.Article, forward func() string) string
	// onLookUp may change what the node serves.
	onLookUp func(found map[string][]byte)

	mu sync.Mutex
	// posted is what the last docking sent, and asked what each of its connections looked up.
	posted []*article.Article
	asked  [][]string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, random: mathrand.NewChaCha8([32]byte{29})}
	w.clock.Store(time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC).Unix())
	w.newNode(articletest.CheapNode)
	return w
}

func (w *world) now() time.Time       { return time.Unix(w.clock.Load(), 0).UTC() }
func (w *world) wait(d time.Duration) { w.clock.Add(int64(d / time.Second)) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// newNode moves to an empty node.
func (w *world) newNode(config string) { w.address = w.serve(config, onntp.Direct) }

func (w *world) serve(config string, dial onntp.Dialer) (address string) {
	settings, _, err := node.ParseSettings([]byte(config))
	w.must(err)
	dir := w.TempDir()
	n, err := node.Open(node.Options{Dir: dir, NodeSeed: articletest.Key(dir).Seed(), Settings: settings, Software: "test 1", Now: w.now,
		Dial: dial, Random: rand.Reader, Log: slog.New(slog.DiscardHandler)})
	w.must(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	done := make(chan error)
	go func() { done <- n.Serve(w.Context(), l) }()
	w.Cleanup(func() { w.must(errors.Join(<-done, n.Close())) })
	return l.Addr().String()
}

func (w *world) client() *onntp.Client {
	c, err := onntp.Dial(w.Context(), onntp.Direct, w.address, time.Minute)
	w.must(err)
	return c
}

func (w *world) dial(context.Context, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	c := w.client()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked = append(w.asked, nil)
	go w.relay(theirs, c, len(w.asked)-1)
	return ours, nil
}

func (w *world) relay(conn net.Conn, c *onntp.Client, number int) {
	defer conn.Close()
	defer c.Close()
	r := bufio.NewReader(conn)
	for answer := "200 relay"; answer != ""; {
		fmt.Fprintf(conn, "%s\r\n", answer)
		switch line, _ := onntp.ReadLine(r, nil, onntp.MaxLine); string(line) {
		case "":
			return
		case "CAPABILITIES":
			answer = fmt.Sprintf("101 \r\nUNSEENET-MANIFESTS 256\r\nUNSEENET-MINPOW %d\r\n.", c.Number("UNSEENET-MINPOW", 0))
		case "POST":
			fmt.Fprint(conn, "340 \r\n")
			raw, _ := onntp.ReadBlock(r, nil, article.MaxSize)
			answer = w.relayPost(c, raw)
		case "XUN-MANIFESTS":
			groups, _ := onntp.ReadBlock(r, nil, article.MaxSize)
			answer = w.relayLookUp(c, number, strings.Fields(string(groups)))
		default:
			got, _ := c.Ask(string(line), 0)
			answer = fmt.Sprint(got.Code, " ", got.Text)
		}
	}
}

func (w *world) relayPost(c *onntp.Client, raw []byte) string {
	a, err := article.Read(raw)
	if err != nil {
		return ""
	}
	w.mu.Lock()
	w.posted = append(w.posted, a)
	onPost := w.onPost
	w.mu.Unlock()
	forward := func() string {
		if err := c.Post(raw); err != nil {
			return "441 " + err.Error()
		}
		return "240 taken"
	}
	if onPost != nil {
		return onPost(a, forward)
	}
	return forward()
}

func (w *world) relayLookUp(c *onntp.Client, number int, groups []string) string {
	w.mu.Lock()
	w.asked[number] = append(w.asked[number], groups...)
	onLookUp := w.onLookUp
	w.mu.Unlock()
	found, err := c.Manifests(groups)
	if err != nil {
		return ""
	}
	if onLookUp != nil {
		onLookUp(found)
	}
	answer := "296 follow"
	for _, group := range groups {
		if raw, ok := found[group]; ok {
			answer += fmt.Sprintf("\r\n220 0 <id> %s\r\n%s.", group, raw)
		} else {
			answer += "\r\n411 " + group
		}
	}
	return answer
}

func (w *world) value(text string) canon.Value {
	w.Helper()
	v, err := canon.Parse([]byte(text))
	w.must(err)
	return v
}

// publish posts a manifest as another client would. It gives the vault's entry for it.
func (w *world) publish(key keys.Private, name, fields string) string {
	w.Helper()
	c := w.client()
	defer c.Close()
	a := articletest.Manifest(w, key, name, w.now(), fields)
	w.must(c.Post(a.Raw))
	return fmt.Sprintf(`%q:{"owner":true,"manifest":%s}`, a.Group, strings.TrimSpace(a.Body))
}

func (w *world) inbox(key keys.Private) string {
	return w.publish(key, "inbox", `"type":"inbox","later":[1.5]`)
}

func (w *world) profile(key keys.Private, serial int, about string) string {
	return w.publish(key, "profile", fmt.Sprintf(`"type":"channel","serial":%d,"profile":{"v":1,"about":%q}`, serial, about))
}

func (w *world) publishState(key keys.Private, serial int, members string) string {
	s, err := state.Parse(w.value(`{"v":1,` + members + `}`))
	w.must(err)
	field, err := s.Seal(rand.Reader, key)
	w.must(err)
	return w.publish(key, "state", fmt.Sprintf(`"type":"state","serial":%d,"state":%q`, serial, field))
}

// served gives the node's current manifest, or an empty one.
func (w *world) served(key keys.Private, name string) *manifest.Manifest {
	w.Helper()
	c, group := w.client(), manifest.GroupID(name, key.Public())
	defer c.Close()
	found, err := c.Manifests([]string{group})
	if w.must(err); found[group] == nil {
		return &manifest.Manifest{}
	}
	m, err := verified(found[group], group)
	w.must(err)
	return m
}

func (w *world) state(key keys.Private) canon.Value {
	w.Helper()
	field, _ := w.served(key, "state").Fields.Get("state").Str()
	s, err := state.Open(field, key)
	w.must(err)
	return s.Value()
}

// identity is an entry of "identities", with the key of that name.
func identity(name string, members ...string) string {
	return fmt.Sprintf(`%q:{%s}`, name, strings.Join(append([]string{fmt.Sprintf(`"seed":"%x"`, articletest.Key(name).Seed())}, members...), ","))
}

const (
	inUse = `"in_use":true`
	local = `"state":"local"`
)

// stick makes a vault, and gives its path.
func (w *world) stick(identities string, groups ...string) string {
	path := filepath.Join(w.TempDir(), "unseenet.vault")
	w.save(path, w.value(`{"identities":{`+identities+`},"groups":{`+strings.Join(groups, ",")+`}}`))
	return path
}

func (w *world) save(path string, doc canon.Value) {
	file, err := vault.Seal(rand.Reader, passphrase, vault.Cost{Passes: 1, KiB: 8}, doc.Ordered())
	w.must(errors.Join(err, os.WriteFile(path, file, 0o600), os.Chtimes(path, w.now(), w.now())))
}

func (w *world) bytes(path string) []byte {
	w.Helper()
	file, err := os.ReadFile(path)
	w.must(err)
	return file
}

// look gives what the vault holds under those keys.
func (w *world) look(path string, under ...string) canon.Value {
	w.Helper()
	plaintext, err := vault.Unseal(w.bytes(path), passphrase, 1<<20)
	w.must(err)
	v := w.value(string(plaintext))
	for _, key := range under {
		v = v.Get(key)
	}
	return v
}

// edit sets top-level keys, as a client does.
func (w *world) edit(path, members string) {
	doc := w.look(path)
	for key, value := range w.value("{" + members + "}").Members() {
		doc = doc.With(key, value)
	}
	w.save(path, doc)
}

func (w *world) options(path string) Options {
	return Options{Path: path, Passphrase: func() (string, error) { return passphrase, nil }, SpareKiB: 1 << 20,
		Node: "relay:1119", Dial: w.dial, Patience: time.Minute, IfUnreachable: "name another node with --node", Now: w.now, Random: w.random, Progress: func(string) {}}
}

// run docks, and checks what holds for every docking.
func (w *world) run(ctx context.Context, o Options) Report {
	w.Helper()
	w.mu.Lock()
	w.posted, w.asked = nil, nil
	w.mu.Unlock()
	before, _, _ := readFile(o.Path)
	r := Run(ctx, o)
	after, _, _ := readFile(o.Path)
	if before != nil && (r.Error == nil || r.Error.Code != CodeNotSaved) &&
		(r.Written == bytes.Equal(before, after) || r.Written && !bytes.Equal(before[:33], after[:33])) {
		w.Errorf("the report says written: %v, which the file belies, or its header changed", r.Written)
	}
	for _, a := range w.posted {
		if a.Date.After(w.now()) {
			w.Errorf("%s was signed ahead", a.Group)
		}
	}
	return r
}

// dock docks, and expects the outcomes of every group: see outcomes.
func (w *world) dock(path, want string) Report {
	w.Helper()
	r := w.run(w.Context(), w.options(path))
	if got := outcomes(r); got != want || r.OK == (strings.Contains(want, "!")) {
		w.Fatalf("got  %s\nwant %s\n%s%v", got, want, r.Text(w.now()), r.Error)
	}
	return r
}

// rest docks, and expects that nothing at all is posted or written.
func (w *world) rest(path string) Report {
	w.Helper()
	r := w.run(w.Context(), w.options(path))
	if !r.OK || r.Written || len(w.posted) > 0 {
		w.Fatalf("there was nothing to do, but got %s\n%s", outcomes(r), r.Text(w.now()))
	}
	return r
}

// outcomes is like "a: inbox renewed, state failed!refused; b: !damaged".
func outcomes(r Report) string {
	code := func(p *Problem) string {
		if p == nil {
			return ""
		}
		return "!" + string(p.Code)
	}
	var all []string
	for _, id := range r.Identities {
		var groups []string
		for _, g := range id.Groups {
			groups = append(groups, g.Name+" "+string(g.Outcome)+code(g.Error))
		}
		all = append(all, strings.Join(strings.Fields(id.Name+": "+strings.Join(groups, ", ")+" "+code(id.Error)), " "))
	}
	return strings.TrimSpace(strings.Join(all, "; ") + " " + code(r.Error))
}

func (w *world) is(got canon.Value, want string) {
	w.Helper()
	if string(got.Canonical()) != want {
		w.Errorf("got %s, want %s", got.Canonical(), want)
	}
}

func (w *world) says(r Report, words ...string) {
	w.Helper()
	text := r.Text(w.now())
	if r.Error != nil {
		text += r.Error.Message
	}
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.Errorf("no %q in:\n%s", word, text)
		}
	}
}

// expires checks a group on the node, and that the vault has the same manifest.
func (w *world) expires(path string, key keys.Private, name string, serial int64, left time.Duration) {
	w.Helper()
	m := w.served(key, name)
	if m.Serial != serial || m.Expires.Sub(article.Rounded(w.now())) != left {
		w.Errorf("%s has serial %d and expires %v; want %d, and %v days left", name, m.Serial, m.Expires, serial, left.Hours()/24)
	}
	if entry := w.look(path, "groups", m.Group); !entry.Get("manifest").Equal(m.Fields) || !entry.Get("owner").IsTrue() {
		w.Errorf("the vault has %.200s for %s", entry.Canonical(), name)
	}
}
