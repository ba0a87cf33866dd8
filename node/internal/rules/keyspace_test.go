package rules_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/ripen"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

func keySpace(prefixes ...string) func(*settings.Settings) {
	return func(s *settings.Settings) { s.Carries.Partial, s.Carries.Prefixes = true, prefixes }
}

func (f *fixture) inboxOf(who string) *article.Article {
	f.serial++
	return articletest.Manifest(f.t, articletest.Key(who), "inbox", f.now(), fmt.Sprintf(`"type":"inbox","serial":%d`, f.serial))
}

func (f *fixture) need(group string) {
	f.t.Helper()
	if err := f.Judge.Need(group); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) needs(want ...string) {
	f.t.Helper()
	if got := f.Judge.Needed(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.t.Fatalf("%v are needed, want %v", got, want)
	}
}

// TestRFC0040Section8PartOfTheKeySpace compares a full node that was narrowed with a node that never had more.
func TestRFC0040Section8PartOfTheKeySpace(t *testing.T) {
	prefixes := []string{"0", "1", "7f", "8", "a", "c3", "f"}
	part, narrowed := newFixture(t, keySpace(prefixes...)), newFixture(t)
	part.asPeer()
	narrowed.asPeer()
	var inside, outside []*article.Article
	for i := range 160 {
		m := narrowed.take(narrowed.inboxOf(fmt.Sprint("person ", i)))
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(m.Group)))
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			inside = append(inside, part.take(m))
		} else {
			outside = append(outside, part.want(article.Group, m))
		}
	}
	narrowed.restart(keySpace(prefixes...))
	carried, random := narrowed.Judge.CarriedKeys(), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		low := random.IntN(256)
		r := store.KeyRange{Lower: [32]byte{byte(low)}, Upper: [32]byte{byte(low + random.IntN(256-low))}, ToEnd: random.IntN(4) == 0}
		limit := 1 + random.IntN(40)
		gotItems, _ := carried.KeyBound(r, limit)
		wantItems, _ := part.Store.KeyBound(r, limit)
		got, err := carried.Digest(r)
		if want, _ := part.Store.Digest(r); err != nil || got != want || !reflect.DeepEqual(gotItems, wantItems) {
			t.Fatalf("%x: %d items and %v, want %d and %v (%v)", r.Lower[0], len(gotItems), got, len(wantItems), want, err)
		}
	}
	if ranges := narrowed.Judge.KeyRanges(); len(ranges) != 5 || ranges[1] != (store.KeyRange{Lower: [32]byte{0x7f}, Upper: [32]byte{0x90}}) || !ranges[4].ToEnd {
		t.Errorf("the ranges are %v", ranges)
	}
	narrowed.restart(keySpace("f")) // leaves more than a page of others in one range
	narrowed.shed(true)
	narrowed.serves(false, outside...)
	for _, m := range inside {
		narrowed.serves(sha256.Sum256([]byte(m.Group))[0] >= 0xf0, m)
	}
}

func TestRFC0040Section8WhatItsUsersNeed(t *testing.T) {
	f := newFixture(t, keySpace())
	own, contact := f.take(f.inboxOf("ada")), f.inboxOf("bo")
	f.asPeer()
	f.want(article.Group, contact)
	f.need(contact.Group)
	f.need(f.inboxOf("nobody").Group)
	f.take(contact)
	f.Reopen(t)
	f.needs(own.Group, contact.Group)
	f.take(f.inboxOf("ada")) // renewed on another device
	f.want(article.Group, f.inboxOf("nobody"))

	for range 4 {
		f.pass(89 * day)
		f.shed(false)
		f.answersFor(true, contact)
		f.need(contact.Group)
	}
	f.pass(120 * day)
	f.answersFor(false, contact)
	f.shed(false)
	f.serves(false, contact)
	f.needs(own.Group)

	f.pass(2 * 365 * day)
	f.maintain()
	f.shed(false)
	f.needs()
}

func TestChainsGetInWhereverTheirKeysLie(t *testing.T) {
	f := newFixture(t, keySpace())
	f.take(f.manifest("alt.test", ""))
	key, chain := ripeKey(t)
	post := func(body string) *article.Article {
		return articletest.Post(t, key, f.group, f.now(), body, ripen.Header+": "+chain.End().String())
	}
	f.asPeer()
	old := f.take(f.chain(key, chain[:2]))
	f.take(post("it pays an unripe key's price, so nothing is waited for"))
	f.Settings.MinRipe = 0
	early := f.want(article.Later, post("ahead of its chain"))
	if want := <-f.Judge.ManifestsWanted(); want.Group != old.Group {
		t.Errorf("%v is wanted", want)
	}
	current := f.take(f.chain(key, chain))
	f.take(early)

	f.pass(29 * day)
	f.shed(true)
	f.serves(true, current)
	f.pass(2 * day)
	f.shed(true)
	later := f.want(article.Later, post("after the chain has gone"))
	f.take(current)
	f.take(later)
}

func TestRFC0045Section6AFollowedIssuersGroupIsNeeded(t *testing.T) {
	f := newFixture(t, keySpace(), func(s *settings.Settings) { s.Forms.Issuers = []settings.Issuer{{Group: ownersGroup("reports")}} })
	f.needs(ownersGroup("reports"))
	if !f.Judge.Carries(ownersGroup("reports")) || f.Judge.Carries(ownersGroup("labels")) {
		t.Error("the issuer's reports, and nothing else of its key, should be carried")
	}
}

func TestAskingSeldomWritesAndRecordsNoTime(t *testing.T) {
	f := newFixture(t, keySpace())
	f.asPeer()
	contact := f.inboxOf("bo")
	f.need(contact.Group)
	f.take(contact)
	records := map[time.Time]bool{}
	for i := range 24 * 30 {
		f.pass(time.Hour)
		f.need(contact.Group)
		f.need(fmt.Sprintf("inbox@aaaaaaaaaaaaaa%c%c", 'a'+i%26, 'a'+i/26%26))
		facts, err := f.Store.Facts("needed")
		if err != nil || len(facts) != 1 || len(facts[0].Value) > 0 {
			t.Fatalf("the store has %v (%v)", facts, err)
		}
		records[facts[0].Until] = true
	}
	if len(records) > 2 {
		t.Errorf("a month's requests left %d records", len(records))
	}
}

func TestNeedsAreBounded(t *testing.T) {
	const most = 4096
	f := newFixture(t, keySpace())
	own := f.take(f.inboxOf("ada"))
	groups := make([]string, most+50)
	if err := f.Store.Update(func(tx *store.Tx) (err error) {
		for i := 0; i < len(groups) && err == nil; i++ {
			groups[i] = fmt.Sprintf("inbox@aaaaaaaaaaaaa%c%c%c", 'a'+i%26, 'a'+i/26%26, 'a'+i/676)
			_, err = tx.Add(store.New{ID: article.ID{1, byte(i), byte(i >> 8)}, Group: groups[i], Date: f.now(), Raw: []byte("m"), Current: &store.Settings{KeyBound: true}})
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		f.need(group)
	}
	f.Reopen(t)
	if needed := f.Judge.Needed(); len(needed) != most+1 || !slices.Contains(needed, own.Group) || !slices.Contains(needed, groups[len(groups)-1]) {
		t.Errorf("%d are needed", len(needed))
	}
}
