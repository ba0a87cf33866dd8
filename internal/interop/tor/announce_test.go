//go:build slow

package tor_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/nodelist"
)

// The box's own node takes unripe keys, so only the source's refusals tell the node key what it must pay and show.
func TestAnAnnouncementReachesASource(t *testing.T) {
	t.Parallel()
	n, project := network(t), articletest.Key("project")
	group := articletest.Manifest(t, project, "unseenet.nodes.announce", time.Now(), `"min_pow":0`)
	source := rig.StartReference(t, rig.Node{Config: articletest.CheapNode})
	must(t, local(t, source).Post(group.Raw))
	source.Stop()
	strict := through(n.Wrap(t, ""), "[node]\nmin_pow = 8\n")
	strict.Dir = source.Dir
	source = rig.StartReference(t, strict)
	sourceOnion := tornet.OnionOf(t, source)
	awaitOnion(t, n.Socks, sourceOnion, group)

	step(t, "a box takes over a node whose key was ripened beforehand")
	var sample struct {
		Seed     string `json:"seed_hex"`
		Ripening json.RawMessage
	}
	must(t, json.Unmarshal([]byte(contentOf("../testdata/ripe_key.json")), &sample))
	old, chain := rig.StartReference(t, rig.Node{Config: articletest.CheapNode}), filepath.Join(t.TempDir(), "chain.json")
	must(t, local(t, old).Post(group.Raw))
	old.Stop()
	rig.Run(t, rig.Reference(t, "python", "-c", `import sys
from unseenet.cli import seal, _kdf
open(sys.argv[1], "wb").write(seal(bytes.fromhex(sys.argv[2]), sys.argv[3], **_kdf()))`, filepath.Join(old.Dir, "node_key.vault"), sample.Seed, rig.Passphrase))
	home := through(n.Wrap(t, ""), fmt.Sprintf("%sannounce = true\nroot_list = %q\n[network]\nsources = [%q]\n",
		articletest.CheapNode, manifest.GroupID("unseenet.hierarchies", project.Public()), sourceOnion))
	home.Dir = filepath.Join(t.TempDir(), "box")
	rig.Run(t, rig.Box(t, "import", "--from", old.Dir, "--data", home.Dir))
	must(t, os.WriteFile(chain, sample.Ripening, 0o600))
	rig.Run(t, rig.Box(t, "ripen", "--data", home.Dir, "--from", chain))

	box := rig.StartBox(t, home)
	awaitWords(t, box, "the node is announced")
	reader := local(t, source)
	held, err := reader.Group(group.Group)
	must(t, err)
	raw, err := reader.Article(fmt.Sprint(held.High))
	must(t, err)
	a, err := article.Read(raw)
	must(t, err)
	announced, err := nodelist.ParseAnnouncement(a)
	if must(t, err); !strings.Contains(box.Output(), "Node key: "+announced.Key.String()) || !strings.Contains(a.Body, `"onion:`+tornet.OnionOf(t, box)) {
		t.Errorf("the source holds %s", raw)
	}
}
