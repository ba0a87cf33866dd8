package home_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/gateway/internal/home"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/canon"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/ripen"
	"unseenet-box/internal/ripening"
)

const wantsRipening = "min_pow = 6\nmin_ripe = 0"

func TestRFC0025Section5TheKeyRipensWhenItMust(t *testing.T) {
	w, s := newWorld(t, wantsRipening), nearlyRipe(t)
	w.options.Key, w.options.ChainFile = s.Key, s.ChainFile
	w.restart()
	if before := must(home.Ripeness(w.Key(), s.ChainFile)); before.Done() != ripen.Level(0).Threshold()-300 {
		t.Errorf("the reference's chain counts %d", before.Done())
	}
	check(t, w.Post(t.Context(), must(w.Sign(t.Context(), draft(w.group, "first"))).Raw))
	data := must(canon.Parse(must(os.ReadFile(s.ChainFile)))).Get("data")
	entry := data.Get("ripening").Get(w.Key().String())
	if must(ripen.ParseSegments(entry.Get("segments"))).Level() != 0 || !entry.Get("published").Equal(canon.Int(1<<26)) || !data.Get("groups").Exists() {
		t.Errorf("the state file: %s", data.Canonical())
	}
	if s := w.Standing(); s.Level != 0 || s.Awaited || s.Postage != 12 {
		t.Errorf("%+v", s)
	}

	_, err := w.Approve(t.Context(), articletest.Post(t, articletest.Key("unripe"), w.group, time.Now(), ""))
	wantRefusal(t, err, article.Ripening)
	must(w.Approve(t.Context(), must(w.Sign(t.Context(), draft(w.group, "by a ripe author")))))

	// With no file at all, the node's chain serves. It is shown again to a node that has lost it.
	w.options.ChainFile = ""
	w.restart()
	a := must(w.Sign(t.Context(), draft(w.group, "second")))
	w.node.Config = articletest.CheapNode
	w.node.Wipe()
	w.node.Post(w.manifest(`"serial":1`))
	w.configure(wantsRipening)
	check(t, w.Post(t.Context(), a.Raw))
	if !must(w.Holds(t.Context(), a.ID)) {
		t.Error("the post is not there")
	}
}

func TestTheGroupKeyRipensWhenItPublishes(t *testing.T) {
	w, owner := newWorld(t, wantsRipening), nearlyRipe(t)
	m := must(w.Publish(t.Context(), manifest.GroupID("nostr.both", owner.Key.Public()), moderated(owner.Key.Public(), w.Key()), owner))
	if m.Serial != 1 || must(home.Ripeness(owner.Key.Public(), owner.ChainFile)).Chain.Level() != 0 || w.Standing().Level != ripen.Unripe {
		t.Errorf("serial %d, %+v", m.Serial, w.Standing())
	}
}

func TestRipeningThatIsStoppedIsKeptAndShown(t *testing.T) {
	w := newWorld(t, wantsRipening)
	w.options.Key = nearlyRipe(t).Key // its discriminant is soon found
	w.restart()
	ctx, stop := context.WithCancel(t.Context())
	var shown string
	err := w.Ripen(ctx, home.Signer{Key: w.options.Key, ChainFile: w.options.ChainFile}, 0, func(s ripening.Status) {
		if shown = w.Standing().Ripening; s.Begun > 0 {
			stop()
		}
	})
	if kept := must(home.Ripeness(w.Key(), w.options.ChainFile)); !errors.Is(err, context.Canceled) || kept.Begun == 0 || !strings.Contains(shown, "of level 0") {
		t.Errorf("%d kept, shown as %q: %v", kept.Begun, shown, err)
	}
}

func TestAStateFileThatCannotBeUsedIsNamedAndLeftAlone(t *testing.T) {
	w, other := newWorld(t, ""), must(os.ReadFile(nearlyRipe(t).ChainFile))
	for cause, text := range map[string][]byte{"another key's": other, "version": []byte(`{"v":2}`), "cannot be used": other[:100]} {
		check(t, os.WriteFile(w.options.ChainFile, text, 0o600))
		if _, err := home.Ripeness(w.Key(), w.options.ChainFile); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), filepath.Base(w.options.ChainFile)) {
			t.Errorf("%s: %v", cause, err)
		}
		if err := w.Upkeep(t.Context()); err != nil || !bytes.Equal(must(os.ReadFile(w.options.ChainFile)), text) {
			t.Errorf("%s: the file was changed, or held the gateway up: %v", cause, err)
		}
	}
}

func TestTheKeyRipensOnWhileItPaysAndHoldsUpNoPost(t *testing.T) {
	w, s := newWorld(t, "min_pow = 13\nmin_ripe = '-'"), nearlyRipe(t)
	w.options.Key, w.options.ChainFile = s.Key, s.ChainFile
	w.restart()
	ctx, stop := context.WithCancel(t.Context())
	var tending sync.WaitGroup
	tending.Go(func() { w.Tend(ctx) })
	defer tending.Wait()
	defer stop()
	rig.Eventually(t, "level 1 is begun", 5*time.Minute, func() bool { // ripening gives way to all else on a busy machine
		return strings.Contains(w.Standing().Ripening, "level 1")
	})
	a := must(w.Sign(t.Context(), draft(w.group, "meanwhile")))
	if err := w.Post(t.Context(), a.Raw); err != nil || !a.Has(ripen.Header) || w.Standing().Awaited {
		t.Errorf("%+v: %v", w.Standing(), err)
	}
}
