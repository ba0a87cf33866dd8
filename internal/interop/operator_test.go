package interop_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

func TestOperatorFlagsWorkRunningOrNot(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"bare", "with the page", "killed"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			// The path is too long for a socket's name, and is not UTF-8.
			node := rig.Node{Dir: filepath.Join(t.TempDir(), strings.Repeat("deep \xe6", 30)), Config: articletest.CheapNode + "[blobs]\nenabled = true\n"}
			if mode == "with the page" {
				node.Args = []string{"--http", rig.FreeAddr(t)}
			}
			box := rig.StartBox(t, node)
			operate := func(args ...string) string {
				cmd := rig.Box(t, append([]string{"run", "--data", box.Dir}, args...)...)
				if mode == "killed" {
					box.Kill() // which leaves its socket behind
					defer func() { box = rig.StartBox(t, box.Node) }()
				} else {
					cmd.Env = append(cmd.Env, noNodePassphrase) // the running node has the keys
				}
				return rig.Run(t, cmd)
			}
			spam, kept := plantGroup(t, box.Addr, "alt.spam", ""), plantGroup(t, box.Addr, "alt.kept", "")

			textHolds(t, operate("--drop-group", spam), "Dropped "+spam, "(2 posts deleted)")
			reader := readerOf(t, box.Addr)
			if _, err := reader.Group(spam); !errors.Is(err, onntp.ErrNoGroup) {
				t.Errorf("the dropped group: %v", err)
			}
			if group, err := reader.Group(kept); err != nil || group.Count != 2 {
				t.Errorf("the other group: %+v, %v", group, err)
			}
			textHolds(t, operate("--undrop-group", kept), "Not dropped")
			textHolds(t, operate("--undrop-group", spam), "may be carried again")
			plantGroup(t, box.Addr, "alt.spam", "")

			id := blob.ID([]byte("a file"))
			textHolds(t, operate("--refuse-blob", id, "--reason", "not ours"), "Refused "+id)
			if answer, err := readerOf(t, box.Addr).Ask("BLOBPOST "+id+" 6", 445); err != nil || answer.Text != "refused" {
				t.Errorf("a refused blob gets %v", answer)
			}
			boxRefuses(t, rig.Box(t, "run", "--data", box.Dir, "--drop-group", "alt.spam"), "is not a Group ID")
			boxRefuses(t, rig.Box(t, "run", "--data", box.Dir, "--refuse-blob", ""), "is not a blob ID")
		})
	}
}

func TestOperatorFlagsWithoutTheSettingsExpireNothing(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Config: articletest.CheapNode + "retention_days = 365\nrequire_peer_auth = false\n"})
	group := plantGroup(t, box.Addr, "alt.archive", `"retention_days":365`)
	old := articletest.Post(t, articletest.Key("owner"), group, time.Now().Add(-200*manifest.Day), "An old post")
	if err := readerOf(t, box.Addr).Offer(old); err != nil {
		t.Fatal(err)
	}
	box.Stop()
	rig.Run(t, rig.Box(t, "run", "--data", box.Dir, "--drop-group", "alt.other@aaaaaaaaaaaaaaaa"))
	if _, err := readerOf(t, rig.StartBox(t, box.Node).Addr).Article(old.ID.String()); err != nil {
		t.Error(err)
	}
}
