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
	"unseenet-box/internal/nostrevent"
	"unseenet-box/internal/onntp"
)

// scene is a node and a group on a relay, with the people on both sides.
type scene struct {
	t     *testing.T
	node  *rig.Process
	relay *relay.Relay
	// id is the group's on the relay, and the name of the person who talks there. group is its Group ID.
	id, group     string
	owner, author keys.Private
	renames       int
}

func newScene(t *testing.T, r *relay.Relay, id string) *scene {
	s := &scene{t: t, relay: r, id: id, owner: articletest.Key("owner"), author: articletest.Key("author")}
	s.group = manifest.GroupID("nostr."+id, s.owner.Public())
	s.node = rig.StartBox(t, rig.Node{Config: articletest.CheapNode})
	r.Group(t, id)
	s.openInbox(s.author)
	return s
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
	gateways := s.manifest().Moderators
	for _, text := range texts {
		last = articletest.Post(s.t, s.author, s.group, time.Now(), text)
		for _, to := range gateways {
			s.write(s.author, to, article.Message{Body: string(last.Raw)}.With("Content-Type", "message/unseenet"))
		}
	}
	return last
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

// event signs a chat line by the scene's person on Nostr.
func (s *scene) event(at time.Time, text string, tags ...nostrevent.Tag) nostrevent.Event {
	return relay.Event(relay.Person(s.id), s.id, nostrevent.KindChat, at, text, tags...)
}

// say writes chat lines, all dated now.
func (s *scene) say(texts ...string) (last nostrevent.Event) {
	s.t.Helper()
	var events []nostrevent.Event
	for _, text := range texts {
		events = append(events, s.event(time.Now(), text))
	}
	s.relay.Write(s.t, events...)
	return events[len(events)-1]
}

// sayOverTime writes chat lines a second apart, which is as fine as Nostr's order goes.
func (s *scene) sayOverTime(from time.Time, texts ...string) (events []nostrevent.Event) {
	s.t.Helper()
	for i, text := range texts {
		events = append(events, s.event(from.Add(time.Duration(i)*time.Second), text))
	}
	s.relay.Write(s.t, events...)
	return events
}

func (s *scene) deletion(person string, e nostrevent.Event) nostrevent.Event {
	return relay.Event(relay.Person(person), s.id, nostrevent.KindDeletion, time.Now(), "", nostrevent.Tag{"e", e.ID})
}

// rename gives the person on Nostr another name. An import that is signed anew then has another
// Message-ID, as it has ten minutes later, and the node cannot hide that it was doubled.
func (s *scene) rename() {
	s.renames++
	at := time.Now().Add(time.Duration(s.renames) * time.Second)
	s.relay.Write(s.t, relay.Event(relay.Person(s.id), "", nostrevent.KindProfile, at, fmt.Sprintf(`{"name":"Name %d"}`, s.renames)))
}

func numbered(word string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf("%s %03d", word, i))
	}
	return texts
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

// onNode gives the first line of each article in the group.
func (s *scene) onNode() (texts []string) {
	s.t.Helper()
	for _, a := range s.articles(s.group) {
		texts = append(texts, firstLine(a.Body))
	}
	return texts
}

// onRelay gives the first line of each event in the group that is not by the person on Nostr.
func (s *scene) onRelay() (texts []string) {
	s.t.Helper()
	person := relay.Person(s.id).Public()
	for _, e := range s.relay.Holds(s.t, s.id) {
		if e.PubKey != person {
			texts = append(texts, firstLine(e.Content))
		}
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

// holds fails unless the node has each import and export once, the relay each export once, and neither has more.
func (s *scene) holds(imports, exports []string) {
	s.t.Helper()
	s.same("the node", s.onNode(), slices.Concat(imports, exports))
	s.same("the relay", s.onRelay(), exports)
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
