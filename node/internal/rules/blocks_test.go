package rules_test

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/node/internal/settings"
)

func TestBlocksHoldBelowTheirHierarchy(t *testing.T) {
	f := newFixture(t, func(s *settings.Settings) { s.HonourBlocks = true })
	lists := map[string]string{}
	for _, who := range []string{"project", "dk", "dk.snak"} {
		lists[who] = f.take(articletest.Manifest(t, articletest.Key(who), "lists", f.now(), "")).Group
	}
	publish := func(who, group, body string) {
		f.pass(time.Hour)
		f.take(articletest.Post(t, articletest.Key(who), group, f.now(), body))
	}
	governed := func(name string) string {
		return fmt.Sprintf(`{"name":%q,"policy":"governed","maintainer":%s,"list":%q}`, name, keyOf(name), lists[name])
	}
	list := func(name, sub, blocked string) string {
		return fmt.Sprintf(`{"v":1,"hierarchy":%q,"groups":[],"sub":[%s],"blocked":[{"key":%s,"reason":"threats"}]}`, name, sub, keyOf(blocked))
	}
	f.Settings.Carries.RootList = lists["project"]
	f.Reopen(t)
	publish("project", lists["project"], `{"v":1,"hierarchies":[`+governed("dk")+`]}`)
	publish("dk", lists["dk"], list("dk", "", "forgiven"))
	publish("dk", lists["dk"], list("dk", governed("dk.snak"), "everywhere"))
	publish("dk", lists["dk"], `{"hierarchy": broken`)
	publish("stranger", lists["dk"], list("dk", "", "forgiven"))
	publish("dk.snak", lists["dk.snak"], list("dk.snak", "", "below"))
	for name, verdicts := range map[string][2]article.Reason{
		"alt.test": {accepted, accepted}, "dk.andet": {article.Permission, accepted}, "dk.snak.marsvin": {article.Permission, article.Permission},
	} {
		f.take(f.manifest(name, ""))
		f.want(verdicts[0], f.post("everywhere"))
		f.want(verdicts[1], f.post("below"))
		f.take(f.post("forgiven"))
	}
	f.Settings.HonourBlocks = false
	f.take(f.manifest("dk.snak", ""))
	f.take(f.post("everywhere"))
}
