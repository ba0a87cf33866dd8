//go:build slow

package browser_test

import (
	"fmt"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
)

func TestNames(t *testing.T) {
	registrar, ann, now := articletest.Key("registrar"), articletest.Key("ann").Public(), time.Now()
	b := joinedBox(t, boxOptions{Config: articletest.CheapNode + fmt.Sprintf("root_list = \"unseenet.hierarchies@%s\"\n", registrar.Public().Fingerprint())})
	for name, fields := range map[string]string{
		"claims": `"type":"inbox"`, "unseenet.names": fmt.Sprintf(`"type":"channel","claims":%q`, manifest.GroupID("claims", registrar.Public())),
	} {
		if err := b.backupClient().Post(articletest.Manifest(t, registrar, name, now, fields).Raw); err != nil {
			t.Fatal(err)
		}
	}
	aged := func(name string, days int) string {
		return articletest.Certificate(t, registrar, name, ann, 1, now.AddDate(0, 0, -days), "")
	}
	naming := articletest.Naming(registrar.Public(), aged("gardener", 350), aged("grower", 20), aged("app", 370))
	refusal := fmt.Sprintf(`,"pending":[["app","renew",%q]],"refused":{"app":[%q,"the name is an Internet top-level domain"]}}`,
		now.Add(-3*time.Hour).Format(time.RFC3339), now.Add(-time.Hour).Format(time.RFC3339))
	s, p := newStick(t, stickIdentity("ann"), naming[:len(naming)-1]+refusal), b.newTab()
	b.unlockStick(p, s)
	p.See("The renewal of @gardener was sent")
	p.withoutScripts()
	p.Visit("/me/you")
	p.Click("Names")
	p.See("@grower", "To renew it, dock between", "A renewal was sent on", "top-level domain")
	p.check("names")
	p.withScripts()
	p.Click("Ask again for @app")
	p.See("The renewal of @app was sent")
	p.ejectStick(s)
	if pending := s.look("naming", "pending"); pending.Len() != 2 {
		t.Errorf("the vault notes %s", pending.Canonical())
	}
}
