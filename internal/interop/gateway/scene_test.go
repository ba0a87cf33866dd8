//go:build slow

package gateway_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/inbox"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// scene is a node and a group on another network, with the people on both sides.
type scene struct {
	t    *testing.T
	node *rig.Process
	far  farSide
	// One of these is set, for the stories of that network alone.
	relay *relay.Relay
	room  *room
	news  *newsgroup
	// id names the group over there, and the person who talks in it. group is its Group ID.
	id, group     string
	owner, author keys.Private
}

// farSide is the other network's part in a story that is the same on all of them. Tests go round its tap.
type farSide interface {
	// enrol gives a gateway its account, and the network's table of settings.
	enrol(*gateway)
	// write has the person say lines, and gives their ids.
	write(...line) []string
	// exports gives what gateways have sent there, as the server holds it.
	exports() []line
	// intercept hands each export to a hook on its way, or to none again. If the hook gives true, it is lost.
	intercept(hook func(parcel) bool)
	// rename gives the person another name. Where a gateway looks names up, an import that is signed anew then has
	// another Message-ID, as it has ten minutes later, and the node cannot hide that it was doubled.
	rename()
}

// line is a message over there. Its date counts where the author chooses it, and its parents are oldest first.
type line struct {
	id, text string
	at       time.Time
	parents  []string
}

// parcel is an export on its way. It can be delivered at any later time.
type parcel struct {
	text    string
	deliver func()
}

// newScene has no far side yet.
func newScene(t *testing.T, id string) *scene {
	s := &scene{t: t, id: id, owner: articletest.Key("owner"), author: articletest.Key("author")}
	s.node = rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	s.openInbox(s.author)
	return s
}

// on is the same node and people, with a group on a network.
func (s scene) on(far farSide, name string) *scene {
	s.far, s.group = far, manifest.GroupID(name, s.owner.Public())
	return &s
}

func inboxOf(key keys.Private) string { return manifest.GroupID(manifest.InboxName, key.Public()) }

func (s *scene) openInbox(key keys.Private) {
	s.post(articletest.Manifest(s.t, key, manifest.InboxName, time.Now(), `"type":"inbox"`))
}

func (s *scene) dial() *onntp.Client {
	s.t.Helper()
	c, err := onntp.Dial(s.t.Context(), onntp.Direct, s.node.Addr, patience)
	must(s.t, err)
	return c
}

func (s *scene) post(a *article.Article) {
	s.t.Helper()
	c := s.dial()
	defer c.Close()
	must(s.t, c.Post(a.Raw))
}

// articles gives what the node serves of a group, in the order of arrival, less the control articles.
func (s *scene) articles(group string) (all []*article.Article) {
	s.t.Helper()
	c := s.dial()
	defer c.Close()
	numbers, err := c.Group(group)
	must(s.t, err)
	for n := max(numbers.Low, 1); n <= numbers.High; n++ {
		raw, err := c.Article(fmt.Sprint(n))
		if errors.Is(err, onntp.ErrNoArticle) {
			continue
		}
		must(s.t, err)
		a, err := article.Reread(raw)
		if must(s.t, err); len(a.Control()) == 0 {
			all = append(all, a)
		}
	}
	return all
}

func (s *scene) manifest() *manifest.Manifest {
	s.t.Helper()
	c := s.dial()
	defer c.Close()
	found, err := c.Manifests([]string{s.group})
	must(s.t, err)
	a, err := article.Read(found[s.group])
	must(s.t, err)
	m, err := manifest.Parse(a)
	must(s.t, err)
	return m
}

// shortenStagger has the owner edit the manifest by other means, for the least stagger there is.
func (s *scene) shortenStagger() time.Duration {
	m := s.manifest()
	body := m.Fields.With("serial", canon.Int(m.Serial+1)).With("gateway", m.Fields.Get("gateway").With("stagger", canon.Int(60)))
	s.post(articletest.Sign(s.t, s.owner, manifest.Draft(s.group, body, time.Now())))
	return time.Minute
}

func (s *scene) write(from keys.Private, to keys.Public, inner article.Message) {
	s.t.Helper()
	letter := inbox.Letter{
		Inbox: manifest.GroupID(manifest.InboxName, to), To: to, Form: inbox.OneEnvelope, Sender: &from, Inner: inner.With("Reply-Inbox", inboxOf(from)),
	}
	draft, oneTime, err := letter.Seal(rand.Reader, time.Now())
	must(s.t, err)
	s.post(articletest.Sign(s.t, oneTime, draft))
}

// submit sends posts to each of the group's gateways, as a client does.
func (s *scene) submit(texts ...string) (last *article.Article) {
	s.t.Helper()
	for _, text := range texts {
		last = s.submitWith(text)
	}
	return last
}

func (s *scene) submitWith(text string, headers ...string) *article.Article {
	s.t.Helper()
	m := s.manifest()
	if !m.Posts {
		headers = append([]string{"Message-Kind: chat", "Subject:"}, headers...)
	}
	a := articletest.Post(s.t, s.author, s.group, time.Now(), text, headers...)
	for _, to := range m.Moderators {
		s.write(s.author, to, article.Message{Body: string(a.Raw)}.With("Content-Type", "message/unseenet"))
	}
	return a
}

type letter struct {
	article.Message
	outer article.ID
}

// letters gives the private posts to a key that have some words in them.
func (s *scene) letters(to keys.Private, words string) (found []letter) {
	s.t.Helper()
	for _, a := range s.articles(inboxOf(to)) {
		inner, _, err := inbox.Open(a, to)
		if must(s.t, err); strings.Contains(inner.Body, words) {
			found = append(found, letter{inner, a.ID})
		}
	}
	return found
}

// say writes lines, all dated now, and gives the last one's id.
func (s *scene) say(texts ...string) string {
	s.t.Helper()
	var lines []line
	for _, text := range texts {
		lines = append(lines, line{text: text, at: time.Now()})
	}
	return s.far.write(lines...)[len(lines)-1]
}

// sayOverTime writes lines a second apart, which is as fine as Nostr's order goes.
func (s *scene) sayOverTime(from time.Time, texts ...string) (ids []string) {
	s.t.Helper()
	var lines []line
	for i, text := range texts {
		lines = append(lines, line{text: text, at: from.Add(time.Duration(i) * time.Second)})
	}
	return s.far.write(lines...)
}

func (s *scene) reply(text string, parents ...string) string {
	s.t.Helper()
	return s.far.write(line{text: text, at: time.Now(), parents: parents})[0]
}

func numbered(word string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf("%s %03d", word, i))
	}
	return texts
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(first)
}

// onNode gives the first line of each article in the group.
func (s *scene) onNode() (texts []string) {
	s.t.Helper()
	for _, a := range s.articles(s.group) {
		texts = append(texts, firstLine(a.Body))
	}
	return texts
}

// overThere gives the first line of each export.
func (s *scene) overThere() (texts []string) {
	s.t.Helper()
	for _, export := range s.far.exports() {
		texts = append(texts, export.text)
	}
	return texts
}

func (s *scene) find(text string) *article.Article {
	s.t.Helper()
	all := s.articles(s.group)
	i := slices.IndexFunc(all, func(a *article.Article) bool { return firstLine(a.Body) == text })
	if i < 0 {
		s.t.Fatalf("the node lacks %q", text)
	}
	return all[i]
}

// holds fails unless the node has each import and export once, the far side each export once, and neither has more.
func (s *scene) holds(imports, exports []string) {
	s.t.Helper()
	s.same("the node", s.onNode(), slices.Concat(imports, exports))
	s.same("the far side", s.overThere(), exports)
}

func (s *scene) same(side string, got, want []string) {
	s.t.Helper()
	surplus := map[string]int{}
	for _, text := range got {
		surplus[text]++
	}
	for _, text := range want {
		if surplus[text]--; surplus[text] == 0 {
			delete(surplus, text)
		}
	}
	if len(surplus) > 0 {
		s.t.Fatalf("%s has %d messages for %d; too many (+) or too few (-): %v", side, len(got), len(want), surplus)
	}
}

func (s *scene) inOrder(texts []string) {
	s.t.Helper()
	if got := slices.DeleteFunc(s.onNode(), func(text string) bool { return !slices.Contains(texts, text) }); !slices.Equal(got, texts) {
		s.t.Fatalf("the node has them in the order %q", got)
	}
}

func (s *scene) exportedInOrder(texts []string) {
	s.t.Helper()
	if got := s.overThere(); !slices.Equal(got, texts) {
		s.t.Fatalf("the far side has them in the order %q", got)
	}
}

// comesToHold waits for the node alone, since an export is approved only after it was sent.
func (s *scene) comesToHold(imports, exports []string) {
	s.t.Helper()
	want := slices.Concat(imports, exports)
	s.eventually(fmt.Sprintf("the node has %q", want), func() bool {
		got := s.onNode()
		return !slices.ContainsFunc(want, func(text string) bool { return !slices.Contains(got, text) })
	})
	s.holds(imports, exports)
}

// eventually asks seldom, since the programs need the cores.
func (s *scene) eventually(what string, cond func() bool) {
	s.t.Helper()
	tick := time.NewTicker(time.Second / 2)
	defer tick.Stop()
	rig.Eventually(s.t, what, patience, func() bool {
		<-tick.C
		return cond()
	})
}

// signedBy fails unless a gateway imported or approved the messages.
func (s *scene) signedBy(g *gateway, texts ...string) {
	s.t.Helper()
	for _, a := range s.articles(s.group) {
		if slices.Contains(texts, firstLine(a.Body)) && a.Author != g.key.Public() && a.Get("Approved-By") != g.key.Public().String() {
			s.t.Fatalf("%q came by another gateway", firstLine(a.Body))
		}
	}
}
