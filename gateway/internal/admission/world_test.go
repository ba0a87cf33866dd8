package admission

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/gateway/internal/home/hometest"
	"unseenet-box/gateway/internal/journal"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
)

// source is the other network, of which the desk asks little.
type source struct {
	network.Source
	profile network.Profile
	trouble error
	joined  int
}

func (s *source) Profile() network.Profile { return s.profile }
func (s *source) Join(context.Context) error {
	s.joined++
	return s.trouble
}

func (s *source) Describe(context.Context) (network.Description, error) {
	return network.Description{Title: "sample-3eb2"}, s.trouble
}

func (s *source) Member(_ context.Context, account string) (network.Membership, error) {
	if account == "npub-ben" {
		return network.Member, s.trouble
	}
	return network.Stranger, s.trouble
}

// world has a real node, on which ann's gateway has made a group.
type world struct {
	*testing.T
	node     *hometest.Node
	owner    home.Signer
	group    string
	ann      *gateway
	operator person
}

type person struct {
	key    keys.Private
	client *home.Client
}

type gateway struct {
	*Desk
	person
	w       *world
	options Options
	source  *source
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, node: hometest.NewNode(t, "")}
		w.owner, w.operator = w.signer("group"), w.person("operator")
		w.group = manifest.GroupID("nostr.sample-3eb2", w.owner.Key.Public())
		w.ann = w.gateway("ann", false)
		w.ann.create(Created)
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err error, words string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("got %v, want an error with %q", err, words)
	}
}

func same[T comparable](w testing.TB, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) signer(name string) home.Signer {
	return home.Signer{Key: articletest.Key(name), ChainFile: filepath.Join(w.TempDir(), "key.state.json")}
}

// person has an inbox that costs little to write to.
func (w *world) person(name string) person {
	p := person{key: articletest.Key(name)}
	p.client = w.node.Connect(p.key)
	w.node.Post(articletest.Manifest(w, p.key, "inbox", time.Now(),
		`"type":"inbox","min_pow":0,"expires":"`+manifest.FormatExpires(time.Now().Add(365*manifest.Day))+`"`))
	return p
}

func (w *world) letters(p person) []home.Letter {
	w.Helper()
	var all []home.Letter
	for page := (home.Post{More: true}); page.More; {
		var err error
		page, err = p.client.Letters(w.Context(), page.Cursor)
		w.must(err)
		all = append(all, page.Letters...)
	}
	return all
}

func (w *world) gateway(name string, join bool) *gateway {
	g := &gateway{person: w.person(name), w: w, source: &source{profile: network.Profile{
		Network: "nostr", Source: "ws://127.0.0.1:6969'sample-3eb2", Host: "npub-" + name, View: "chat",
	}}}
	g.options = Options{
		Node: g.client, Journal: journal.Memory(nil), Name: name, Operator: w.operator.key.Public(), Requests: true, Now: time.Now,
		Groups: []Group{{ID: w.group, Source: g.source, Join: join, Export: true, MinPostage: 6}},
	}
	if join {
		g.options.Operator = articletest.Key(name + "'s operator").Public()
	}
	g.restart()
	return g
}

func (g *gateway) restart() { g.Desk = New(g.options) }

func (g *gateway) loseJournal() {
	g.options.Journal = journal.Memory(nil)
	g.restart()
}

func (g *gateway) holdKey() {
	g.options.GroupKey = &g.w.owner
	g.restart()
}

func (g *gateway) pass() Status {
	g.w.Helper()
	_, err := g.Pass(g.w.Context(), "nostr", false)
	g.w.must(err)
	return g.Status()
}

func (g *gateway) create(want Outcome) {
	g.w.Helper()
	got, err := g.Create(g.w.Context(), g.w.group, g.w.owner)
	g.w.must(err)
	same(g.w, "outcome", got, want)
}

func (w *world) manifest() *manifest.Manifest {
	w.Helper()
	m, err := w.operator.client.Manifest(w.Context(), w.group)
	w.must(err)
	return m
}

// field gives one of the current manifest's, by a path with dots, as JSON.
func (w *world) field(path string) string {
	w.Helper()
	v := w.manifest().Fields
	for name := range strings.SplitSeq(path, ".") {
		v = v.Get(name)
	}
	if !v.Exists() {
		return "absent"
	}
	return strings.Trim(string(v.Canonical()), `"`)
}

// editElsewhere is the owner with another client.
func (w *world) editElsewhere(change func(canon.Value) canon.Value) {
	w.Helper()
	_, err := w.operator.client.Publish(w.Context(), w.group, change(w.manifest().Fields), w.owner)
	w.must(err)
}

// asked brings ben's request to ann's desk.
func (w *world) asked() (*gateway, Request) {
	w.Helper()
	ben := w.gateway("ben", true)
	ben.pass()
	requests := w.ann.pass().Requests
	same(w, "requests", len(requests), 1)
	return ben, requests[0]
}

// reply answers the operator's newest letter as a client does.
func (w *world) reply(by keys.Private, text string) {
	w.Helper()
	all := w.letters(w.operator)
	question := all[len(all)-1]
	references := strings.Join(append(question.Inner.References(), question.Outer.ID.String()), " ")
	w.node.Write(by, w.ann.key.Public(), post("Re: request", text).With("From", "operator").With("References", references))
}

func (w *world) request() Request {
	return Request{Group: w.group, Network: "nostr", Source: w.ann.source.profile.Source, Account: "npub-x", Operator: w.operator.key.Public(), Contact: inboxOf(w.operator.key.Public())}
}

func (w *world) write(from keys.Private, m article.Message) {
	w.node.Write(from, w.ann.key.Public(), m.With("From", "somebody"))
}

var errPower = errors.New("the power is cut")
