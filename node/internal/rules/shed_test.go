package rules_test

import (
	"errors"
	"testing"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/store"
)

// household fills a node that carries everything: with groups that are its own or the network's, and with others.
func household(t *testing.T) (f *fixture, ours, others []*article.Article) {
	f = newFixture(t, ownerIsProject)
	ours = []*article.Article{
		f.take(f.manifest("family", `"local":true`)), f.take(f.post("ada")),
		f.take(f.manifest("inbox", `"type":"inbox"`)),
		f.take(f.manifest("dk.ours", "")), f.take(f.post("ada")),
	}
	f.asPeer()
	ours = append(ours, f.take(f.manifest("inbox", `"type":"inbox"`))) // renewed on another device
	ours = append(ours, f.take(f.manifest("unseenet.canary", "")), f.take(f.manifest("alt.test", "")))
	others = []*article.Article{f.take(f.manifest("dk.snak", "")), f.take(f.post("bo")), f.take(f.inboxOf("bo"))}
	return f, ours, others
}

func narrow(s *settings.Settings) { s.Carries.Groups, s.Carries.Partial = "alt.*", true }
func widen(s *settings.Settings)  { s.Carries.Groups, s.Carries.Partial = "*", false }

func TestRFC0055Section3_4AGroupThatIsNoLongerCarried(t *testing.T) {
	f, ours, others := household(t)
	f.restart(narrow)
	f.shed(false)
	f.answersFor(false, others...)
	f.answersFor(true, ours[:3]...)
	f.pass(29 * day)
	f.shed(false)
	f.serves(true, others...)
	f.pass(day)
	f.Reopen(t)
	f.shed(false)
	f.maintain()
	f.serves(false, others...)
	f.serves(true, ours...)

	f.restart(widen)
	f.answersFor(true, ours...)
	for _, a := range others {
		f.answersFor(true, f.take(a))
	}
}

func TestAMistakeThatIsPutRightLosesNothing(t *testing.T) {
	f, ours, others := household(t)
	// Each change starts the wait anew, be it a start without any settings.
	for _, change := range []func(*settings.Settings){narrow, widen, narrow, carrying("atl.*"), widen} {
		f.restart(change)
		f.shed(false)
		f.pass(17 * day)
		f.shed(false)
	}
	f.answersFor(true, append(ours, others...)...)
}

func TestWhatIsNotCarriedGoesFirstWhenRoomIsShort(t *testing.T) {
	f, ours, others := household(t)
	f.restart(func(s *settings.Settings) { narrow(s); s.Card.Archive = true })
	f.shed(true)
	f.serves(true, others...)
	f.restart(func(s *settings.Settings) { s.Card.Archive = false })
	f.shed(true)
	f.serves(false, others...)
	f.serves(true, ours...)
}

func TestAnImportedGroupIsNeverShed(t *testing.T) {
	f := newFixture(t, narrow)
	imported := f.inboxOf("ada")
	if err := f.Store.Update(func(tx *store.Tx) error {
		m, err := manifest.Parse(imported)
		return errors.Join(err, f.Judge.Restorer(tx).Article(imported, 1, f.now(), m))
	}); err != nil {
		t.Fatal(err)
	}
	f.shed(true)
	f.answersFor(false, imported)
	f.need(imported.Group)
	f.answersFor(true, imported)
}

func TestAHiddenGroupCanStillBeRemovedByItsOwner(t *testing.T) {
	f, _, others := household(t)
	f.restart(narrow)
	removal := f.take(f.control("owner", "rmgroup", nil))
	if _, err := f.Judge.Article(removal.ID); err != nil {
		t.Error(err)
	}
	f.restart(widen)
	f.answersFor(false, others[:2]...)
}
