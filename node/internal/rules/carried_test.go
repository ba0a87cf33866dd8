package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/wildmat"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

func carrying(patterns wildmat.Pattern) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Carries.Groups = patterns }
}

// ownerIsProject makes the fixture's owner the publisher of the root list.
func ownerIsProject(s *settings.Settings) { s.Carries.RootList = ownersGroup("unseenet.hierarchies") }

func ownersGroup(name string) string {
	return manifest.GroupID(name, articletest.Key("owner").Public())
}

func (f *fixture) asPeer()   { f.from = rules.Origin{Peer: true, Name: "friend"} }
func (f *fixture) asClient() { f.from = rules.Origin{} }

// restart is a start with other settings.
func (f *fixture) restart(change func(*settings.Settings)) {
	change(f.Settings)
	f.Reopen(f.t)
}

func (f *fixture) publish(who, group, body string) *article.Article {
	f.t.Helper()
	f.pass(time.Minute)
	return f.take(articletest.Post(f.t, articletest.Key(who), group, f.now(), body))
}

func endorsing(name string, groups ...string) string {
	for i, group := range groups {
		groups[i] = fmt.Sprintf(`{"group":%q}`, group)
	}
	return fmt.Sprintf(`{"v":1,"hierarchy":%q,"groups":[%s]}`, name, strings.Join(groups, ","))
}

func (f *fixture) shed(pressed bool) {
	f.t.Helper()
	if err := f.Judge.Shed(f.t.Context(), pressed); err != nil {
		f.t.Fatal(err)
	}
}

// answersFor checks whether the groups of articles, and they themselves, are given to readers.
func (f *fixture) answersFor(want bool, articles ...*article.Article) {
	f.t.Helper()
	for _, a := range articles {
		_, groupErr := f.Judge.Group(a.Group)
		_, articleErr := f.Judge.Article(a.ID)
		_, entryErr := f.Judge.Entry(a.ID)
		for _, err := range []error{groupErr, articleErr, entryErr} {
			if want && err != nil || !want && !errors.Is(err, store.ErrNotFound) {
				f.t.Fatalf("%s should be served: %v (%v)", a.Group, want, err)
			}
		}
	}
}

func TestRFC0055Section2TheLastPatternDecides(t *testing.T) {
	f := newFixture(t, carrying("alt.*,dk.*,!dk.politik.*,dk.politik.eu"))
	for name, verdict := range map[string]article.Reason{
		"alt.test": accepted, "dk.snak": accepted, "dk.politik.eu": accepted,
		"dk.politik.skat": article.Group, "se.prat": article.Group, "alt": article.Group, "unseenet.important": article.Group,
	} {
		for _, from := range []func(){f.asPeer, f.asClient} {
			from()
			f.want(verdict, f.manifest(name, ""))
			f.want(verdict, f.post("owner")) // at once: a peer is not asked to try again
		}
	}
	f.take(f.inboxOf("ada")) // key-bound groups go by the key space alone
}

func TestRFC0055Section3_3LocalGroupsAreAlwaysCarried(t *testing.T) {
	f := newFixture(t, carrying("!*"))
	f.want(article.Group, f.manifest("family", ""))
	f.answersFor(true, f.take(f.manifest("family", `"local":true`)), f.take(f.post("ada")))
	f.asPeer()
	f.want(article.Group, f.manifest("theirs", `"local":true`))
}

func TestRFC0055Section4NothingShutsOutTheNetworksGroups(t *testing.T) {
	for name, change := range map[string]func(*settings.Settings){
		"carries":       carrying("alt.*,!unseenet.*"),
		"excludes":      func(s *settings.Settings) { s.Excludes = "*" },
		"new_groups":    func(s *settings.Settings) { s.NewGroups = "manual" },
		"accept":        func(s *settings.Settings) { s.Peers = []settings.Peer{{Name: "friend", Accept: "alt.*"}} },
		"endorsed_only": func(s *settings.Settings) { s.Carries.EndorsedOnly = true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, ownerIsProject, change)
			f.asPeer()
			f.answersFor(true, f.take(f.manifest("unseenet.canary", "")), f.take(f.post("ada")))
			list := f.take(f.manifest("unseenet.checkgroups", "")).Group
			f.publish("owner", list, endorsing("unseenet"))
			help := f.want(article.Group, f.manifest("unseenet.help", ""))
			f.publish("owner", list, endorsing("unseenet", help.Group))
			f.answersFor(true, f.take(help), f.take(f.post("ada")))
			for _, name := range []string{"unseenet.help", "unseenet.canary"} {
				f.want(article.Group, articletest.Manifest(t, articletest.Key("squatter"), name, f.now(), ""))
			}
		})
	}
}

func TestRFC0055Section4NoDropAndNoBlock(t *testing.T) {
	f := newFixture(t, ownerIsProject, func(s *settings.Settings) { s.HonourBlocks = true })
	list := f.take(f.manifest("unseenet.checkgroups", "")).Group
	help := f.take(f.manifest("unseenet.help", ""))
	if _, err := f.Judge.DropGroup(help.Group); err != nil {
		t.Fatal(err)
	}
	f.want(article.Group, help)
	f.publish("owner", list, fmt.Sprintf(`{"v":1,"hierarchy":"unseenet","groups":[{"group":%q}],"blocked":[{"key":%s,"reason":"spam"}]}`, help.Group, keyOf("troll")))
	f.take(help)
	f.take(f.post("troll"))
	if _, err := f.Judge.DropGroup(help.Group); err == nil || f.Judge.Excludes() != "" {
		t.Errorf("an endorsed group was dropped, or is among %q", f.Judge.Excludes())
	}
	f.take(f.manifest("unseenet.other", ""))
	f.want(article.Permission, f.post("troll"))
}

func TestRFC0055Section4_1AtMost64AreEndorsed(t *testing.T) {
	f := newFixture(t, ownerIsProject, carrying("!*"))
	groups := []string{ownersGroup("alt.outside")}
	for i := range 65 {
		groups = append(groups, ownersGroup(fmt.Sprint("unseenet.g", i)))
	}
	f.publish("owner", f.take(f.manifest("unseenet.checkgroups", "")).Group, endorsing("unseenet", groups...))
	f.take(f.manifest("unseenet.g63", ""))
	f.want(article.Group, f.manifest("unseenet.g64", ""))
	f.want(article.Group, f.manifest("alt.outside", ""))
}

func (f *fixture) endorses(want string, among ...string) {
	f.t.Helper()
	for _, name := range among {
		group := ownersGroup("unseenet." + name)
		if is := f.Judge.Mandatory(group); is != (name == want) || is != slices.Contains(f.Judge.MandatoryGroups(), group) {
			f.t.Fatalf("%s is mandatory: %v, but only %s should be", name, is, want)
		}
	}
}

func TestRFC0018Section6_1TheNewestValidListCountsUntilThereIsAnother(t *testing.T) {
	f := newFixture(t, ownerIsProject)
	list := f.take(f.manifest("unseenet.checkgroups", `"posters":[`+keyOf("bot")+`]`)).Group
	only := func(name string) string { return endorsing("unseenet", ownersGroup("unseenet."+name)) }
	all := []string{"first", "second", "stranger", "late", "stolen"}
	late := articletest.Post(t, articletest.Key("owner"), list, f.now(), only("late"))
	f.pass(time.Hour)
	f.publish("owner", list, only("first"))
	second := f.publish("bot", list, only("second"))
	f.take(late)
	f.publish("stranger", list, only("stranger"))
	f.publish("owner", list, endorsing("dk"))
	f.publish("owner", list, `{"v":2,"hierarchy":"unseenet","groups":[]}`)
	f.endorses("second", all...)
	f.take(f.control("bot", "cancel", second))
	f.endorses("first", all...)
	f.publish("bot", list, only("stolen"))
	f.endorses("stolen", all...)
	f.take(f.manifest("unseenet.checkgroups", ""))
	f.endorses("first", all...)

	f.pass(400 * day)
	f.maintain()
	f.Reopen(t)
	f.endorses("first", all...)
	f.publish("owner", list, only("second"))
	f.endorses("second", all...)
}

func TestRFC0020Section10ListsMoveToACouncil(t *testing.T) {
	f := newFixture(t, ownerIsProject, carrying("!*"))
	f.asPeer()
	roots := articletest.NewCouncil(t, "unseenet.hierarchies", f.now(), "", "ann", "bo")
	nodes := articletest.NewCouncil(t, "unseenet.nodes", f.now(), "", "ann", "bo")
	council := articletest.NewCouncil(t, "unseenet.lists", f.now(), fmt.Sprintf(`"lists":{"root":%q,"nodes":%q,"other":%q}`,
		roots.Group, nodes.Group, ownersGroup("alt.smuggled")), "ann", "bo")
	f.want(article.Group, council.Copies(f.now(), "ann")[0])
	nodeList := func(updated string) string { return fmt.Sprintf(`{"v":1,"updated":%q,"nodes":[]}`, updated) }
	published := func(want *article.Article) {
		t.Helper()
		if got, err := f.Judge.PublishedList(ownersGroup("unseenet.nodes"), "nodes", func(string) bool { return true }); err != nil || got == nil || got.ID != want.ID {
			t.Fatalf("the list is %v (%v), want %s", got, err, want.Body)
		}
	}
	moved := fmt.Sprintf(`"moved_to":%q`, council.Group)
	f.take(f.manifest("unseenet.hierarchies", moved))
	last := f.publish("owner", f.take(f.manifest("unseenet.nodes", moved)).Group, nodeList("last"))
	for _, c := range []articletest.Council{council, roots, nodes} {
		for _, copied := range c.Copies(f.now(), "ann", "bo") {
			f.take(copied)
		}
	}
	published(last)
	newest := f.publish("ann", nodes.Group, nodeList("council 1 day 2026-11-01"))
	f.publish("bo", nodes.Group, nodeList("council 1 day 2026-10-31"))
	f.publish("bo", nodes.Group, nodeList("council 1 day 2099-01-01"))
	f.publish("owner", last.Group, nodeList("council 1 day 2026-11-02"))
	published(newest)

	endorsements := articletest.NewCouncil(t, "unseenet.checkgroups", f.now(), "", "ann", "bo")
	f.publish("bo", roots.Group, fmt.Sprintf(`{"v":1,"updated":"council 1 day 2026-11-01","hierarchies":[{"name":"unseenet","policy":"governed","list":%q}]}`, endorsements.Group))
	for _, copied := range endorsements.Copies(f.now(), "ann", "bo") {
		f.take(copied)
	}
	f.publish("ann", endorsements.Group, endorsing("unseenet", ownersGroup("unseenet.help")))
	f.take(f.manifest("unseenet.help", ""))
	f.want(article.Group, f.manifest("alt.smuggled", ""))
}

func TestRFC0018Section8_2OnlyEndorsedGroups(t *testing.T) {
	f := newFixture(t, ownerIsProject, func(s *settings.Settings) { s.Carries.EndorsedOnly = true })
	list := ownersGroup("dk.checkgroups")
	f.publish("owner", f.take(f.manifest("unseenet.hierarchies", "")).Group,
		fmt.Sprintf(`{"v":1,"hierarchies":[{"name":"dk","policy":"governed","maintainer":%s,"list":%q}]}`, keyOf("owner"), list))
	f.asPeer()
	early := f.want(article.Later, f.manifest("dk.snak", ""))
	f.take(f.manifest("dk.checkgroups", ""))
	f.publish("owner", list, fmt.Sprintf(`{"v":1,"hierarchy":"dk","groups":[{"group":%q}],"sub":[{"name":"dk.fri","policy":"free"}]}`, early.Group))
	f.take(early)
	for name, verdict := range map[string]article.Reason{
		"dk.andet": article.Group, "comp.lang": article.Group, "dk.fri.snak": accepted, "alt.test": accepted, "se.prat": accepted,
	} {
		f.want(verdict, f.manifest(name, ""))
	}
	f.take(f.manifest("inbox", `"type":"inbox"`))
	f.asClient()
	f.take(f.manifest("local.family", `"local":true`))
}

func TestRFC0021Section3ExcludedGroupsAreRefused(t *testing.T) {
	f := newFixture(t)
	held := f.take(f.manifest("alt.banned", ""))
	f.restart(func(s *settings.Settings) { s.Excludes = wildmat.Pattern(held.Group) })
	f.answersFor(false, held)
	for _, from := range []func(){f.asClient, f.asPeer} {
		from()
		f.want(article.Group, f.post("ada"))
	}
	f.take(articletest.Manifest(t, articletest.Key("another"), "alt.banned", f.now(), ""))
}
