package rules_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/nodelist"
	"unseenet-box/internal/nodelist/nodelisttest"
	"unseenet-box/node/internal/settings"
)

func (f *fixture) announcement(who string) *article.Article {
	f.t.Helper()
	draft := nodelisttest.Draft(f.t, nodelist.Self{Name: who, Address: nodelist.Published()[0].Address.String(), Carries: f.Judge.CarriesField()}, f.group, f.now())
	return articletest.Sign(f.t, articletest.Key(who), draft)
}

func TestRFC0055Section5_4OnlyAKeysNewestIsKept(t *testing.T) {
	f := newFixture(t, ownerIsProject)
	f.take(f.manifest("unseenet.nodes.announce", ""))
	f.asPeer()
	overtaken := f.announcement("oak")
	f.pass(day)
	first, other := f.take(f.announcement("oak")), f.take(f.announcement("elm"))
	f.want(article.Date, overtaken)
	f.pass(day)
	unknown := f.take(articletest.Post(t, articletest.Key("oak"), f.group, f.now(), strings.Replace(first.Body, `"v":1`, `"v":2`, 1), "Subject: node oak"))
	f.serves(true, first)
	second := f.take(f.announcement("oak"))
	f.serves(true, second, other, unknown)
	f.serves(false, first, overtaken)
	f.want(article.Duplicate, first)

	// The rate is for posters alone.
	f.pass(22 * time.Hour)
	f.asClient()
	soon := f.want("rate", f.announcement("oak"))
	f.asPeer()
	f.take(soon)
	f.pass(23 * time.Hour)
	f.asClient()
	f.take(f.announcement("oak"))
}

func TestRFC0055Section5_4ItIsKeptUntilItIsStale(t *testing.T) {
	f := newFixture(t, ownerIsProject, func(s *settings.Settings) { s.Retention = 7 * day })
	f.take(f.manifest("unseenet.nodes.announce", ""))
	a := f.take(f.announcement("oak"))
	for _, stale := range []bool{false, true} {
		f.pass(map[bool]time.Duration{false: 45 * day, true: time.Hour}[stale])
		f.shed(false)
		f.maintain()
		f.serves(!stale, a)
	}
}

func TestAnotherGroupOfTheNameIsOrdinaryUntilTheAnnouncementsMoveThere(t *testing.T) {
	f := newFixture(t, ownerIsProject)
	successor := f.take(articletest.Manifest(t, articletest.Key("heir"), "unseenet.nodes.announce", f.now(), "")).Group
	announce := func() *article.Article {
		f.pass(day)
		f.group = successor
		return f.take(f.announcement("oak"))
	}
	before := []*article.Article{announce(), announce()}
	f.serves(true, before...)
	old := f.take(f.manifest("unseenet.nodes.announce", fmt.Sprintf(`"moved_to":%q`, successor))).Group
	if groups := f.Judge.AnnounceGroups(); !slices.Equal(groups, []string{successor, old}) {
		t.Errorf("nodes announce themselves in %v", groups)
	}
	f.serves(true, announce())
	f.serves(false, before...)
}
