//go:build slow

package inn

import (
	"strings"
	"testing"

	"unseenet-box/internal/interop/rig"
)

func TestMain(m *testing.M) {
	Install()
	rig.Isolate(m)
}

func TestItKeepsArticlesOverARestartAndObeysOnlyProvenCancels(t *testing.T) {
	const group = "local.test"
	for _, o := range []Options{{TLS: true, User: "reader", Password: "secret"}, {BufferKiB: 1 << 14}} {
		o.Groups = []string{group}
		s := Start(t, o)
		ids := s.Post(t, Post{Groups: group, Body: "stays", Locked: true}, Post{Groups: group, Body: "goes", Locked: true})
		s.Stop()
		s.Start()
		s.Cancel(t, group, ids[0], "")
		s.Cancel(t, group, ids[1], s.Key(t, ids[1]))
		if held := s.Articles(t, group); len(held) != 1 || !strings.HasSuffix(held[0], "stays\n") {
			t.Errorf("with %+v it holds %q", o, held)
		}
	}
}
