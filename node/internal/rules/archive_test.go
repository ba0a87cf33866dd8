package rules_test

import (
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
)

func archiveNode(t *testing.T, archive bool) *fixture {
	f := newFixture(t, func(s *settings.Settings) {
		s.Card.Archive, s.Peers = archive, []settings.Peer{{Name: "archive", Archive: true, Accept: "*"}, {Name: "ordinary", Accept: "*"}}
	})
	f.take(f.manifest("alt.history", `"retention_days":10`))
	return f
}

func (f *fixture) age(d time.Duration) {
	f.t.Helper()
	f.pass(d)
	f.maintain()
}

func TestRFC0012Section3_WhatIsOlderThanTheWindowIsRefused(t *testing.T) {
	for _, archive := range []bool{false, true} {
		f := archiveNode(t, archive)
		first, second := f.post("author"), f.post("author")
		f.pass(10 * day)
		f.take(first)
		f.pass(time.Second)
		f.want(article.Date, second)
	}
}

func TestRFC0012Section4_HistoryLastsTwoDaysLonger(t *testing.T) {
	f := archiveNode(t, false)
	a := f.take(f.post("author"))
	f.age(10*day + time.Second)
	f.serves(false, a)
	f.age(2 * day)
	f.want(article.Duplicate, a)
}

func TestRFC0012Section5_1_ArchivedPostsAreForReaders(t *testing.T) {
	f := archiveNode(t, true)
	a, pinned := f.take(f.post("author")), f.take(f.post("author"))
	f.take(f.control("owner", "pin", pinned))
	for _, step := range []struct {
		after    time.Duration
		archived bool
	}{{10 * day, false}, {time.Second, true}, {3650 * day, true}} {
		f.age(step.after)
		f.Reopen(t)
		f.serves(true, a)
		listed, err := f.Store.Entries(f.group, 2, 3, 2)
		if err != nil || len(listed) != 2 || listed[0].Archived != step.archived || listed[1].Archived {
			t.Fatalf("%+v (%v)", listed, err)
		}
	}
}

func TestRFC0012Section5_2_OptingOutIsHonoured(t *testing.T) {
	f := archiveNode(t, true)
	stays, asked := f.take(f.post("author", "No-Archive: no")), []*article.Article{f.take(f.post("author", "No-Archive: yes")), f.take(f.post("author", "no-archive: Yes"))}
	f.age(10 * day)
	f.serves(true, asked...)
	f.age(time.Second)
	f.serves(false, asked...)
	f.serves(true, stays)

	recent := f.take(f.post("author"))
	f.take(f.manifest("alt.history", `"retention_days":10,"archive":false`))
	f.serves(false, stays)
	f.serves(true, recent)
	f.maintain()
	f.take(f.manifest("alt.history", `"retention_days":10,"archive":true`))
	f.age(20 * day)
	f.serves(false, stays)
	f.serves(true, recent)
}

func TestRFC0012Section5_3_OnlyAnArchivePeeringWaivesTheWindow(t *testing.T) {
	for _, archive := range []bool{true, false} {
		f := archiveNode(t, archive)
		old, optedOut, cancelled := f.post("author"), f.post("author", "No-Archive: yes"), f.post("author")
		f.take(f.control("author", "cancel", cancelled))
		f.age(400 * day)
		for _, f.from = range []rules.Origin{{}, {Peer: true, Name: "ordinary", Pulled: true}, {Peer: true, Name: "archive"}} {
			f.want(article.Date, old)
		}
		if f.from = (rules.Origin{Peer: true, Name: "archive", Pulled: true}); !archive {
			f.want(article.Date, old)
			continue
		}
		f.want(article.Date, optedOut)
		f.want(article.Permission, cancelled)
		if e, err := f.Store.Entry(f.take(old).ID); err != nil || !e.Archived {
			t.Errorf("%+v (%v)", e, err)
		}
	}
}

func TestArchivedPostsCanBeWithdrawn(t *testing.T) {
	f := archiveNode(t, true)
	cancelled, edited, other := f.take(f.post("author")), f.take(f.post("author")), f.take(f.post("author"))
	f.age(400 * day)
	f.take(f.control("author", "cancel", cancelled))
	edit := f.take(f.post("author", naming("Supersedes", edited)))
	f.serves(false, cancelled, edited)
	f.serves(true, edit, other)
	f.take(f.control("owner", "rmgroup", nil))
	f.serves(false, edit, other)
}

func TestArchiveDoesNotReviveAnUndonePin(t *testing.T) {
	f := archiveNode(t, true)
	current, post := f.take(f.manifest("alt.history", "")), f.take(f.post("author"))
	pin := f.take(f.control("owner", "pin", post))
	f.take(f.control("owner", "unpin", post, naming("Supersedes", pin), "No-Archive: yes"))
	f.age(400 * day)
	f.take(f.post("author", naming("Supersedes", post)))
	f.state(current)
}

func TestRFC0029Section5_AnArchiveDoesNotServeAnExpiredGroup(t *testing.T) {
	f := archiveNode(t, true)
	m := f.take(articletest.Manifest(t, articletest.Key("owner"), "feed", f.now(), `"type":"channel","view":"feed"`))
	f.group = m.Group
	a := f.take(f.post("owner"))
	f.age(729 * day)
	f.serves(true, m, a)
	f.pass(day + time.Second)
	f.serves(false, m, a)
	if _, err := f.Judge.Manifest(m.Group); err == nil {
		t.Error("the expired manifest is current")
	}
	f.want(article.Group, f.post("owner"))
}
