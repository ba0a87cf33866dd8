package rules_test

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/keys"
	"unseenet-box/node/internal/settings"
)

func TestAStrangerCannotMakeANodeKeepEndlessGeneses(t *testing.T) {
	f := newFixture(t, ownerIsProject, func(s *settings.Settings) {
		s.NewGroups, s.TrustedOwners = settings.Trusted, []keys.Public{articletest.Key("cy").Public()}
	})
	f.asPeer()
	networks := articletest.NewCouncil(t, "unseenet.nodes", f.now(), "", "ann", "bo")
	f.take(f.manifest("unseenet.nodes", fmt.Sprintf(`"moved_to":%q`, networks.Group)))
	spared := append(f.signed(networks, "ann"), f.signed(f.genesis(`"title":"counts"`), "ann", "bo", "cy")...)
	f.pass(time.Minute)
	slow := f.genesis("")
	first := f.signed(slow, "ann", "bo")

	var drafts []*article.Article
	for i := range 64 {
		f.serves(true, first...)
		f.pass(time.Minute)
		drafts = append(drafts, f.signed(articletest.NewCouncil(t, fmt.Sprint("alt.draft", i), f.now(), "", "stranger", "cy"), "stranger")...)
	}
	f.serves(false, first...)
	f.maintain()
	f.Reopen(t)
	f.serves(true, append(spared, drafts...)...)

	f.take(first[0])
	f.take(first[1])
	f.signed(slow, "cy")
	f.counts(slow)
	f.serves(false, drafts[0])
	f.serves(true, append(spared, drafts[1:]...)...)
}
