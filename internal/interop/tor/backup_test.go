//go:build slow

package tor_test

import (
	"path/filepath"
	"testing"

	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

func TestARestoredBoxIsReachedAtItsOldAddress(t *testing.T) {
	t.Parallel()
	n := network(t)
	w := n.Wrap(t, "")
	old := rig.StartBox(t, through(w, alone))
	post, onion := plant(t, old, "alt.home", "Posted before the card failed"), tornet.OnionOf(t, old)
	file, node := filepath.Join(t.TempDir(), "box.tar.age"), old.Node
	run := func(command, dir string) {
		cmd := rig.Box(t, command, "--data", dir, file)
		cmd.Env = append(cmd.Env, "UNSEENET_BACKUP_PASSPHRASE=five words make it good")
		rig.Run(t, cmd)
	}
	run("backup", old.Dir)
	old.Stop()
	w.AwaitEnd(t)

	node.Dir, node.Config = t.TempDir(), "" // its settings are the backup's
	run("restore", node.Dir)
	if served := tornet.OnionOf(t, rig.StartBox(t, node)); served != onion {
		t.Errorf("%s became %s", onion, served)
	}
	visit(t, n, onion, post)
}
