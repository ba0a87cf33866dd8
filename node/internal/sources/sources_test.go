package sources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/nodelist/nodelisttest"
	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/nodetest"
	"unseenet-box/node/internal/settings"
)

// world is a box with Tor on, in a network whose groups belong to the key "project". It dials nothing.
type world struct {
	*nodetest.Node
	t              *testing.T
	now            time.Time
	set            *Set
	starts         int
	list, announce string
}

func newWorld(t *testing.T, change ...func(*settings.Settings)) *world {
	w, s := &world{t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}, nodetest.Cheap()
	s.Carries.RootList = manifest.GroupID("unseenet.hierarchies", articletest.Key("project").Public())
	for _, c := range change {
		c(&s)
	}
	w.Node = nodetest.New(t, s, func() time.Time { return w.now })
	w.list = w.group(nodelist.ListName, fmt.Sprintf(`"type":"channel","posters":[%q]`, articletest.Key("poster").Public()))
	w.announce = w.group("unseenet.nodes.announce", "")
	w.start()
	return w
}

func (w *world) group(name, fields string) string {
	m := articletest.Manifest(w.t, articletest.Key("project"), name, w.now, fields)
	w.Take(w.t, m)
	return m.Group
}

func (w *world) start() {
	w.starts++
	var published []nodelist.Node
	for _, name := range []string{"pa", "pb", "pc", "pd"} {
		published = append(published, nodelist.Node{Address: onion(name), Key: articletest.Key(name).Public()})
	}
	var err error
	w.set, err = New(Options{
		Store: w.Store, Judge: w.Judge, Settings: w.Settings, Own: articletest.Key("self").Public(), Tor: true, Published: published,
		Now: func() time.Time { return w.now }, Random: rand.NewChaCha8(sha256.Sum256([]byte{byte(w.starts)})), Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) restart() {
	w.Reopen(w.t)
	w.start()
}

func onion(name string) nodelist.Address {
	return nodelist.Address{Host: name + strings.Repeat("2", 56-len(name)) + ".onion", Port: 119}
}

func source(name string) Source { return sourceAt(onion(name).HostPort()) }

func namesOf(list []Source) (names []string) {
	for _, s := range list {
		name, _, _ := strings.Cut(s.Address, "2")
		names = append(names, name)
	}
	return names
}

func (w *world) current() []string {
	list, _ := w.set.Current()
	return slices.Sorted(slices.Values(namesOf(list)))
}

// kinds gives the first letters of the sources' names, which tell the published, listed and announced apart.
func (w *world) kinds() (letters string) {
	for _, name := range w.current() {
		letters += name[:1]
	}
	return letters
}

// pulled has every source be pulled from.
func (w *world) pulled() {
	for _, name := range w.current() {
		w.set.Pulled(source(name), nil)
	}
}

func (w *world) fail(name string, times int) {
	for range times {
		w.set.Pulled(source(name), errors.New("no answer"))
	}
}

// check has a source show a key, and what it carries.
func (w *world) check(name, key, carries string) error {
	info, err := nodelist.ParseInfo(fmt.Appendf(nil, `{"node_key":%q,"software":"unseenet 0.7.1","carries":{"groups":[%q]}}`, articletest.Key(key).Public(), carries))
	if err != nil {
		w.t.Fatal(err)
	}
	return w.set.judge(w.set.seatOf(source(name)), info)
}

func listOf(updated string, names ...string) string {
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"address":%q,"node_key":%q}`, onion(name), articletest.Key(name).Public()))
	}
	return fmt.Sprintf(`{"v":1,"updated":%q,"nodes":[%s]}`, updated, strings.Join(entries, ","))
}

func (w *world) publish(who, group, body string) {
	w.now = w.now.Add(time.Hour)
	w.Take(w.t, articletest.Post(w.t, articletest.Key(who), group, w.now, body))
	w.pulled()
}

func (w *world) announcement(key, address string) *article.Article {
	self := nodelist.Self{Name: key, Address: onion("x").String(), Carries: canon.Object().With("groups", canon.Array(canon.String("*")))}
	draft := nodelisttest.Draft(w.t, self, w.announce, w.now)
	draft.Body = strings.Replace(draft.Body, self.Address, address, 1)
	return articletest.Sign(w.t, articletest.Key(key), draft)
}

func (w *world) announces(names ...string) {
	for _, name := range names {
		w.Take(w.t, w.announcement(name, onion(name).String()))
	}
	w.pulled()
}

func (w *world) wants(want ...string) {
	w.t.Helper()
	if got := w.current(); !slices.Equal(got, want) {
		w.t.Fatalf("the sources are %q, not %q", got, want)
	}
}

func (w *world) wantsKinds(want string) {
	w.t.Helper()
	if w.kinds() != want {
		w.t.Fatalf("the sources are %q, not of the kinds %q", w.current(), want)
	}
}

func TestWhichSourcesASettingGives(t *testing.T) {
	for _, c := range []struct {
		file  string
		tor   bool
		count int
	}{
		{"", true, 3}, {"", false, 0}, {"network.sources = []", true, 0}, {"network.sources = ['127.0.0.1:1119']", false, 1},
		{fmt.Sprintf("network.sources = [%q]", onion("a")), true, 1}, {"[[peer]]\nname = 'a'\naddress = '" + onion("a").Host + "'", true, 3},
	} {
		s, _, err := settings.Parse([]byte(c.file))
		if err != nil {
			t.Fatal(err)
		}
		n := nodetest.New(t, s, time.Now)
		set, err := New(Options{Store: n.Store, Judge: n.Judge, Settings: n.Settings, Tor: c.tor, Now: time.Now, Random: rand.NewChaCha8([32]byte{}), Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		if current, _ := set.Current(); len(current) != c.count || set.Any() != (c.count > 0) || len(set.Status()) != c.count || len(set.For("")) < c.count {
			t.Errorf("%q with Tor %t gives %v", c.file, c.tor, current)
		}
	}
	var none *Set
	if none.Report(source("a"), nil); none.Any() || none.For("") != nil || none.Status() != nil {
		t.Error("a nil Set has sources")
	}
}

func TestRFC0010Section4_TheNewestValidListOfAPosterCounts(t *testing.T) {
	w := newWorld(t)
	w.wantsKinds("ppp")
	w.publish("project", w.list, listOf("", "la", "lb", "lc"))
	w.wants("la", "lb", "lc")
	w.publish("poster", w.list, listOf("", "lc", "ld", "le"))
	w.wants("lc", "ld", "le")
	w.publish("poster", w.list, `{"v":2,"nodes":[]}`)
	w.publish("poster", w.list, `{"v":1,"nodes":[{"address":"192.0.2.1:119"},{"address":"test:localhost:119"}]}`)
	w.wants("lc", "ld", "le")

	// Somebody else's group of the same name, and then a poster who is taken off.
	other := articletest.Manifest(t, articletest.Key("stranger"), nodelist.ListName, w.now, "")
	w.Take(t, other)
	w.publish("stranger", other.Group, listOf("", "lx", "ly", "lz"))
	w.wants("lc", "ld", "le")
	w.group(nodelist.ListName, `"type":"channel","serial":2`)
	w.pulled()
	w.wants("la", "lb", "lc")
}

func TestRFC0010Section4_TheLastListAndTheChoiceAreKeptForYears(t *testing.T) {
	w := newWorld(t)
	w.publish("project", w.list, listOf("", "la", "lb", "lc", "ld", "le", "lf", "lg", "lh"))
	w.pulled()
	chosen := w.current()
	w.now = w.now.AddDate(10, 0, 0)
	if err := w.Store.Expire(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	w.restart()
	w.wants(chosen...)
	w.set.review(true)
	w.wantsKinds("lll")
}

func TestRFC0020Section10_TheListMovesToTheCouncil(t *testing.T) {
	w := newWorld(t)
	w.publish("project", w.list, listOf("", "la", "lb", "lc"))
	nodes := articletest.NewCouncil(t, nodelist.ListName, w.now, "", "ann", "bo")
	fields := fmt.Sprintf(`"lists":{"nodes":%q},"min_software":{"unseenet":"0.7.2"}`, nodes.Group)
	council := articletest.NewCouncil(t, "unseenet.lists", w.now, fields, "ann", "bo")
	w.Take(t, slices.Concat(nodes.Copies(w.now, "ann", "bo"), council.Copies(w.now, "ann", "bo"))...)
	w.publish("bo", nodes.Group, listOf("council 0 day 2026-12-30", "ld", "le", "lf"))
	w.wants("la", "lb", "lc")

	w.group(nodelist.ListName, fmt.Sprintf(`"type":"channel","serial":2,"moved_to":%q`, council.Group))
	w.pulled()
	w.wants("ld", "le", "lf")
	if err := w.check("ld", "ld", "*"); err != nil || !slices.ContainsFunc(w.set.Status(), func(s Status) bool { return s.Outdated }) {
		t.Errorf("a source below min_software is refused, or not marked: %v", err)
	}

	// The project key has no more say, even once the council's list is past its window.
	w.now = w.now.AddDate(1, 0, 0)
	w.publish("project", w.list, listOf("", "lx", "ly", "lz"))
	w.wants("ld", "le", "lf")
}

func TestRFC0055Section5_5_WhichAnnouncedNodesAreChosen(t *testing.T) {
	friend := articletest.Key("afriend").Public()
	w := newWorld(t, func(s *settings.Settings) {
		s.Peers = []settings.Peer{{Name: "by key", Address: "elsewhere:119", Key: &friend}, {Name: "by address", Address: onion("aneighbour").HostPort()}}
	})
	w.announces("astale")
	w.now = w.now.Add(nodelist.StaleAfter - time.Hour)
	w.announces("self", "afriend", "aneighbour")
	w.Take(t, w.announcement("atest", "test:127.0.0.1:1119"), w.announcement("afar", "i2p:example.b32.i2p"))
	w.pulled()
	w.wantsKinds("app")
	w.now = w.now.Add(2 * time.Hour)
	w.pulled()
	w.wantsKinds("ppp")

	w.announces("aa", "ab", "ac", "ad", "ae", "af")
	seen := map[string]bool{}
	for range 30 {
		before := w.current()
		w.pulled()
		w.wants(before...)
		w.wantsKinds("aaap")
		for _, name := range before {
			seen[name] = true
		}
		w.set.review(true)
	}
	if len(seen) != 10 {
		t.Errorf("in 30 days only these were chosen: %v", seen)
	}
}

func TestRFC0055Section5_5_TheOperatorSetsTheNumber(t *testing.T) {
	for number, want := range map[int]string{0: "ppp", 1: "app", 5: "aaaaap"} {
		w := newWorld(t, func(s *settings.Settings) { s.Network.Announced = number })
		w.announces("aa", "ab", "ac", "ad", "ae", "af")
		w.wantsKinds(want)
	}
}

func TestRFC0055Section5_5_ThreeFailuresInARowReplaceASource(t *testing.T) {
	w := newWorld(t)
	w.announces("aa", "ab", "ac", "ad")
	before := w.current()
	_, changed := w.set.Current()
	w.fail(before[0], 2)
	w.pulled()
	w.fail(before[0], 2)
	for range 10 {
		w.set.Pulled(source(before[0]), fmt.Errorf("dialling: %w", onntp.ErrTorDown))
		w.set.Report(source(before[0]), context.Canceled)
	}
	w.wants(before...)
	w.fail(before[0], 1)
	if w.wantsKinds("aaap"); slices.Contains(w.current(), before[0]) {
		t.Error("it is still a source")
	}
	select {
	case <-changed:
	default:
		t.Error("nobody was told of the change")
	}
}

func TestRFC0055Section5_3_AnAnnouncedNodeIsUsedOnlyOnceChecked(t *testing.T) {
	w := newWorld(t)
	w.Take(t, w.announcement("aliar", onion("aa").String()))
	w.announces("ab")
	offered := func(group, name string) bool { return slices.Contains(namesOf(w.set.For(group)), name) }
	if offered("", "aa") || offered("", "ab") {
		t.Fatal("an unchecked node is offered")
	}
	if err := w.check("ab", "ab", "alt.*"); err != nil || !offered("alt.test@abcdefghijklmnop", "ab") || !offered(w.list, "ab") || offered("rec.test@abcdefghijklmnop", "ab") {
		t.Errorf("a checked node is not offered for just what it carries: %v", err)
	}
	if err := w.check("aa", "aa", "*"); err == nil || slices.Contains(w.current(), "aa") {
		t.Error("the announcement of another's address passed")
	}
	// The lie does not count against the node whose address it named.
	w.announces("aa")
	if err := w.check("aa", "aa", "*"); err != nil || !offered("", "aa") {
		t.Errorf("the true announcement fails: %v", err)
	}
}

func TestSourcesThatFailComeLast(t *testing.T) {
	w := newWorld(t, func(s *settings.Settings) {
		s.Network.Chosen, s.Network.Sources = true, []string{source("a").Address, source("b").Address}
	})
	for range 5 {
		w.set.Report(source("a"), errors.New("no answer"))
	}
	if got, status := namesOf(w.set.For("")), w.set.Status()[0]; !slices.Equal(got, []string{"b", "a"}) || status.State != Failing || status.Cause != "no answer" {
		t.Errorf("the order is %q, and the status %+v", got, status)
	}
	if w.set.Report(source("a"), nil); namesOf(w.set.For(""))[0] != "a" {
		t.Error("one that works again does not get its place back")
	}
}

// Whichever one node is left alive, of a long list, many announcements and the published, the box finds it and stays.
func TestTheLastLivingNodeIsFound(t *testing.T) {
	var listed, announced []string
	for i := range 30 {
		name := string([]byte{'a' + byte(i/26), 'a' + byte(i%26)})
		listed, announced = append(listed, "l"+name), append(announced, "a"+name)
	}
	w := newWorld(t)
	w.publish("project", w.list, listOf("", listed...))
	w.announces(announced...)
	for _, c := range []struct {
		alive  string
		rounds int
	}{{"pd", 12}, {"lbd", 60}, {"aac", 60}, {"pa", 60}} {
		round := func() {
			w.now = w.now.Add(5 * time.Minute)
			for _, name := range w.current() {
				if name == c.alive {
					w.set.Pulled(source(name), nil)
				} else {
					w.fail(name, maxFailures)
				}
			}
		}
		for i := 0; !slices.Contains(w.current(), c.alive); i++ {
			if round(); i > c.rounds || len(w.current()) == 0 {
				t.Fatalf("%s is not found in %d rounds; the sources are %q", c.alive, i, w.current())
			}
		}
		for range 80 {
			if round(); !slices.Contains(w.current(), c.alive) {
				t.Fatalf("%s was given up for %q", c.alive, w.current())
			}
		}
	}
}
