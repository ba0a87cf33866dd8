package rules_test

import (
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/gatewayed"
	"unseenet-box/internal/gatewayed/gatewayedtest"
	"unseenet-box/node/internal/settings"
)

// mirrored is a node that has, from a peer, a gatewayed group with one post and, if wanted, its gateway's announcement.
func mirrored(t *testing.T, withDirectory bool) (f *fixture, group, directory string) {
	f = newFixture(t, ownerIsProject, func(s *settings.Settings) { s.Retention = 30 * day })
	f.asPeer()
	group = f.take(f.manifest("nostr.plums", gatewayedtest.Fields("both", "gate"))).Group
	f.take(f.post("gate"))
	if withDirectory {
		directory = f.take(f.manifest(gatewayed.DirectoryName, "")).Group
		f.take(gatewayedtest.Announcing(t, "gate", directory, f.now(), group))
	}
	f.take(f.manifest("alt.test", ""))
	f.maintain()
	return f, group, directory
}

// online lets days pass in which a peer brings posts.
func (f *fixture) online(days int) {
	f.t.Helper()
	for range days / 2 {
		f.pass(2 * day)
		f.take(f.post("ada"))
		f.maintain()
	}
}

func (f *fixture) lists(want bool, group string) {
	f.t.Helper()
	if _, err := f.Judge.Group(group); err != nil || f.Judge.Listed(group) != want {
		f.t.Fatalf("%s should be listed: %v (%v)", group, want, err)
	}
}

func TestRFC0038Section7AStoppedGroupIsDroppedUntilItIsAnnounced(t *testing.T) {
	f, group, directory := mirrored(t, true)
	served := f.now()
	f.online(20)
	f.take(articletest.Post(t, articletest.Key("gate"), group, f.now(), "the last"))
	f.online(12)
	f.lists(true, group)
	f.online(20)
	f.Reopen(t)
	f.lists(false, group)
	if s, err := f.Judge.Standing(group); err != nil || s.Service != gatewayed.Stopped || !s.LastServed.Equal(served) {
		t.Errorf("it stands at %v (%v)", s, err)
	}
	f.take(gatewayedtest.Announcing(t, "mallory", directory, f.now(), group))
	f.take(gatewayedtest.Announcing(t, "gate", directory, f.now().Add(-time.Hour)))
	f.lists(false, group)
	f.take(gatewayedtest.Announcing(t, "gate", directory, f.now(), group))
	f.lists(true, group)
	f.Reopen(t)
	f.lists(true, group)

	f.online(32)
	f.lists(false, group)
	f.take(articletest.Post(t, articletest.Key("gate"), group, f.now(), "unannounced"))
	f.lists(true, group)
}

func TestRFC0038Section7ANodeThatWasAwayListensFirst(t *testing.T) {
	f, group, _ := mirrored(t, true)
	f.online(20)
	f.pass(60 * day)
	f.maintain()
	f.online(14)
	f.lists(true, group)
	f.online(2)
	f.lists(false, group)
}

func TestRFC0038Section7NothingIsDroppedWithoutTheDirectory(t *testing.T) {
	f, group, _ := mirrored(t, false)
	f.online(40)
	f.lists(true, group)
}

func TestRFC0038Section7AGroupMadeHereIsNotDropped(t *testing.T) {
	f, group, _ := mirrored(t, true)
	others := f.group
	f.asClient()
	f.take(f.manifest("nostr.plums", gatewayedtest.Fields("both", "gate")))
	f.asPeer()
	f.group = others
	f.online(40)
	f.lists(true, group)
}
