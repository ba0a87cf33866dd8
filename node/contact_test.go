package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"unseenet-box/internal/articletest"
	"unseenet-box/internal/interop/rig"
)

func TestNotifyIsToldOfEachMessageOnce(t *testing.T) {
	t.Setenv("UNSEENET_NODE_PASSPHRASE", "a secret")
	told := filepath.Join(t.TempDir(), "a file; with $(odd) characters")
	inbox := articletest.Manifest(t, articletest.Key("operator"), "inbox", time.Now(), `"type":"inbox"`)
	script := `echo "$UNSEENET_NODE $UNSEENET_CONTACT_MESSAGES $UNSEENET_CONTACT_NEW$UNSEENET_NODE_PASSPHRASE" >>"$0"`
	n := open(t, t.TempDir(), fmt.Sprintf("[operator]\ncontact = %q\nnotify = %q\n", inbox.Group, "sh -c '"+script+"' '"+told+"'"), time.Now)
	c, stop := serve(t, n)
	if err := c.Post(inbox.Raw); err != nil {
		t.Fatal(err)
	}
	want := ""
	for i, line := range []string{"unseenet 1 1\n", "unseenet 2 1\n"} {
		letter := articletest.Sign(t, articletest.Key(line), articletest.Draft(inbox.Group, time.Now(), "AAAA", "Encrypted: sealedbox"))
		if err := c.Post(letter.Raw); err != nil {
			t.Fatal(i, err)
		}
		want += line
		rig.Eventually(t, "the command is told "+want, time.Minute, func() bool {
			got, _ := os.ReadFile(told)
			return string(got) == want
		})
		stop()
		c, stop = serve(t, n)
	}
}
