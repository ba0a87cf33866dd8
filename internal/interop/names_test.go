package interop_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/keys"
)

func TestTheReferenceRegistrarRenewsANameForTheBox(t *testing.T) {
	t.Parallel()
	for stage, age := range map[string]int{"window": 350, "grace": 380} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			project := keys.FromSeed([32]byte([]byte(strings.Repeat("\x01", 32)))).Public()
			config := articletest.CheapNode + anyPeer + fmt.Sprintf("retention_days = 500\nroot_list = \"unseenet.hierarchies@%s\"\n", project.Fingerprint())
			folder, media, page := t.TempDir(), t.TempDir(), rig.FreeAddr(t)
			box := rig.StartBox(t, rig.Node{Config: config, Args: []string{"--http", page, "--sticks", media}})
			box.Claim(t)
			base, person := "http://"+page, rig.Visitor(t)
			says := ownersPage{t, base, person}.says
			reference := func(step ...string) string {
				return strings.TrimSpace(rig.Run(t, rig.Reference(t, "python", append([]string{"testdata/names/scene.py", folder, box.Addr}, step...)...)))
			}
			dock := func(news string) {
				t.Helper()
				pull := sticksMount(t, filepath.Join(folder, "stick"), media+"/STICK")
				rig.Send(t, person, base+"/sticks", rig.StickForm(t, person, base, rig.Passphrase))
				textHolds(t, says("/me/", "Safe to remove"), news)
				pull()
				says("/sticks", "Plug in your stick")
				rig.Eventually(t, "the desk has ended", time.Minute, func() bool { return childRunning(box, "desk") == 0 })
			}

			if got := reference("grant", fmt.Sprint(age)); !strings.HasPrefix(got, "annabel 1 ") {
				t.Fatalf("the client was granted %q", got)
			}
			began := time.Now().UTC().Add(-10 * time.Minute) // a request's Date is rounded down
			dock("The renewal of @annabel was sent")
			if got := reference("look"); !strings.HasSuffix(got, "renew annabel") || strings.HasPrefix(got, "annabel 1 ") != (stage == "window") {
				t.Errorf("while the renewal is on its way the client has %q", got)
			}
			reference("answer")
			dock("The name @annabel is yours until")
			renewed := func(at time.Time) string {
				return "annabel 2 " + at.AddDate(0, 0, 365).Format(time.DateOnly) + ", renew annabel"
			}
			for _, step := range []string{"look", "refresh"} {
				if got := reference(step); got != renewed(began) && got != renewed(time.Now().UTC()) {
					t.Errorf("%s: the client has %q", step, got)
				}
			}
		})
	}
}
