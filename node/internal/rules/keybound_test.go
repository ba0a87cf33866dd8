package rules_test

import (
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func (f *fixture) inbox(life time.Duration) *article.Article {
	return f.manifest("inbox", `"type":"inbox","expires":"`+manifest.FormatExpires(f.now().Add(life))+`"`)
}

func (f *fixture) letter() *article.Article {
	f.written++
	return articletest.Sign(f.t, articletest.Key("one time"), articletest.Draft(f.group, f.now(), strings.Repeat("A", f.written), "Encrypted: sealedbox"))
}

func TestExpiredGroupIsAbsent(t *testing.T) {
	f := newFixture(t)
	group, letter := f.take(f.inbox(day)), f.take(f.letter())
	f.pass(day)
	f.serves(false, group, letter)
	expired := f.Judge.Accept(t.Context(), f.from, f.letter().Raw)[0]
	f.group = manifest.GroupID("inbox", articletest.Key("nobody").Public())
	if never := f.Judge.Accept(t.Context(), f.from, f.letter().Raw)[0]; article.ReasonOf(expired) != article.Group || expired.Error() != never.Error() {
		t.Errorf("an expired inbox gets %q, and one that never was %q", expired, never)
	}
}

func TestOnlyAHigherSerialRevives(t *testing.T) {
	f := newFixture(t)
	lower := f.inbox(700 * day)
	f.take(f.inbox(day))
	letter := f.take(f.letter())
	f.pass(2 * day)
	f.take(lower)
	for life := 10 * day; life <= 50*day; life += 10 * day { // one of these has the lower Message-ID
		f.serial = 1
		f.take(f.inbox(life))
	}
	f.serves(false, lower, letter)
	f.want(article.Group, f.letter())
	f.state(f.take(f.inbox(day)))
	f.serves(true, letter)
}

func TestExpiredGroupIsRemovedWithin30Days(t *testing.T) {
	f := newFixture(t)
	f.serial = 8
	f.take(f.inbox(day))
	letter := f.take(f.letter())
	f.pass(31 * day)
	f.maintain()
	f.serial = 0
	f.state(f.take(f.inbox(day))) // as a new group
	f.serves(false, letter)
}

func TestStateIsKeptOnceAndTakenHourly(t *testing.T) {
	f := newFixture(t)
	state := func() *article.Article { return f.manifest("state", `"type":"state","state":"sealed"`) }
	first := f.take(state())
	f.pass(50 * time.Minute)
	f.want(article.TooSoon, state())
	f.pass(10 * time.Minute)
	second := f.take(state())
	f.pass(time.Hour)
	f.serial = 0
	loser := f.take(state())
	f.state(second)
	f.serves(false, first, loser)
	f.want(article.Duplicate, first)
	f.want(article.Permission, f.post("owner"))
	f.want(article.Permission, f.control("owner", "cancel", second))
}

func TestKeyBoundSizes(t *testing.T) {
	f := newFixture(t)
	padded := func(n int) *article.Article { return f.manifest("inbox", `"x":"`+strings.Repeat("x", n)+`"`) }
	f.take(padded(15 << 10))
	f.want(article.Size, padded(16<<10))
}
