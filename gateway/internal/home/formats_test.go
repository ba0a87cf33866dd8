package home

import (
	"slices"
	"testing"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/keys"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/vectors"
)

func TestTheReferencesJoinRequestOpens(t *testing.T) {
	sample := vectors.Load[struct {
		Seed   vectors.Hex `json:"recipient_seed_hex"`
		Sender keys.Public `json:"sender_key"`
		Outer  string
	}](t, "join-request.json")
	a, err := article.Read([]byte(sample.Outer))
	if err != nil {
		t.Fatal(err)
	}
	letter, ok := open(a, keys.FromSeed([32]byte(sample.Seed)))
	if !ok || *letter.Sender != sample.Sender || letter.ReplyInbox != "inbox@xp2pppzhu44kkdo4" || letter.Submission != nil {
		t.Errorf("%+v", letter)
	}
}

func TestAKeyRipensOnlyAsFarAsItPays(t *testing.T) {
	for _, c := range []struct {
		node, group, floor int
		want               ripen.Level
	}{{18, 0, 18, 3}, {18, 20, 18, 3}, {30, 0, 0, 3}, {18, 0, 22, 1}, {18, 0, 24, 0}, {6, 6, 0, 0}, {14, 0, 0, 1}} {
		if got := (terms{nodePow: c.node, groupPow: c.group}).levelThatPays(c.floor); got != c.want {
			t.Errorf("%+v: level %s", c, got)
		}
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(cursorAt("node", []anchor{{1, article.ID{1}}, {5, article.ID{2}}}))
	f.Fuzz(func(t *testing.T, saved []byte) {
		if anchors := anchorsOf(saved, "node"); !slices.Equal(anchors, anchorsOf(cursorAt("node", anchors), "node")) {
			t.Errorf("%v does not come back", anchors)
		}
	})
}

func FuzzChainFile(f *testing.F) {
	f.Add([]byte(`{"v":1,"data":{"ripening":{"` + keys.Public{}.String() + `":{"segments":[]}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		state, chain, err := parseChainFile(text, keys.Public{})
		if err != nil {
			return
		}
		if _, again, err := parseChainFile(state.Ordered(), keys.Public{}); err != nil || !slices.Equal(chain, again) {
			t.Errorf("it does not come back: %v", err)
		}
	})
}

// Anybody can write a later manifest of a council under any Group ID.
func TestACouncilsManifestDisplacesNoOwners(t *testing.T) {
	owners := &manifest.Manifest{Serial: 1}
	if k := (known{served: &manifest.Manifest{Serial: 9, Council: new(manifest.Council)}, newest: owners}); k.current(time.Now()) != owners {
		t.Error("the node has given a group to a council")
	}
}
