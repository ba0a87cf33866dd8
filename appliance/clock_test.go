package appliance_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unseenet-box/appliance"
	"unseenet-box/internal/article"
	"unseenet-box/internal/articletest"
	"unseenet-box/internal/manifest"
	"unseenet-box/internal/onntp"
)

// board is a box whose clock is off by so much.
type board struct {
	appliance.Box
	off atomic.Int64
}

func newBoard(t *testing.T, settings string) *board {
	b := &board{}
	b.Box = appliance.Box{
		Data: filepath.Join(t.TempDir(), "box"), Config: filepath.Join(t.TempDir(), "node.toml"), Out: io.Discard, Err: t.Output(),
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Random: rand.Reader, Dial: onntp.Direct,
		Now: func() time.Time { return time.Now().Add(time.Duration(b.off.Load())) },
	}
	if err := os.WriteFile(b.Config, []byte(articletest.CheapNode+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return b
}

// run serves without Tor while use is at work.
func (b *board) run(t *testing.T, off time.Duration, use func(c *onntp.Client, address string)) {
	t.Helper()
	b.off.Store(int64(off))
	ctx, stop := context.WithCancel(t.Context())
	said, out := io.Pipe()
	box, ended := b.Box, make(chan error, 1)
	box.Out = out
	go func() {
		ended <- box.Run(ctx, appliance.RunOptions{Listen: "127.0.0.1:0", HTTP: appliance.Off, NoTor: true})
		_ = out.Close()
	}()
	defer func() {
		stop()
		_, _ = io.Copy(io.Discard, said)
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()
	for lines := bufio.NewScanner(said); lines.Scan(); {
		if address, ok := strings.CutPrefix(lines.Text(), "ONNTP listening on "); ok {
			c, err := onntp.Dial(ctx, onntp.Direct, address, time.Minute)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			use(c, address)
			return
		}
	}
}

func wantVerdict(t *testing.T, c *onntp.Client, a *article.Article, want article.Reason) {
	t.Helper()
	if err := c.Post(a.Raw); article.ReasonOf(err) != want || want == "" && err != nil {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestStartingOnceIn1970OrTenYearsAheadLosesNothing(t *testing.T) {
	b, owner := newBoard(t, ""), articletest.Key("owner")
	group := articletest.Manifest(t, owner, "alt.test", time.Now(), "")
	inbox := articletest.Manifest(t, owner, manifest.InboxName, time.Now(),
		`"type":"inbox","expires":"`+time.Now().AddDate(0, 2, 0).UTC().Format(time.RFC3339)+`"`)
	held := []*article.Article{group, inbox, articletest.Post(t, owner, group.Group, time.Now(), "Old")}
	offered := articletest.Post(t, owner, group.Group, time.Now(), "New")
	servesAll := func(c *onntp.Client) {
		for _, a := range held {
			if _, err := c.Article(a.ID.String()); err != nil {
				t.Errorf("with the clock at %v: %v", b.Now(), err)
			}
		}
	}
	b.run(t, 0, func(c *onntp.Client, _ string) {
		for _, a := range held {
			wantVerdict(t, c, a, "")
		}
	})
	for _, off := range []time.Duration{-time.Since(time.Unix(0, 0)), 3650 * manifest.Day} {
		b.run(t, off, func(c *onntp.Client, _ string) {
			servesAll(c)
			wantVerdict(t, c, offered, article.Later)
			if err := b.Clock(t.Context(), false); err == nil {
				t.Error("the clock is believed")
			}
		})
		if err := b.DropGroup(t.Context(), "alt.other@aaaaaaaaaaaaaaaa"); err != nil { // which opens the store
			t.Error(err)
		}
	}
	b.run(t, -time.Since(time.Unix(0, 0)), func(c *onntp.Client, _ string) {
		b.off.Store(0)
		servesAll(c)
		wantVerdict(t, c, offered, "")
	})
}

func TestTheOwnerConfirmsAJumpRunningOrNot(t *testing.T) {
	b := newBoard(t, "")
	group := func() *article.Article {
		return articletest.Manifest(t, articletest.Key("owner"), "alt.test", b.Now(), "")
	}
	b.run(t, 0, func(*onntp.Client, string) {})
	b.run(t, 60*manifest.Day, func(c *onntp.Client, _ string) {
		wantVerdict(t, c, group(), article.Later)
		if err := b.Clock(t.Context(), true); err != nil {
			t.Error(err)
		}
		wantVerdict(t, c, group(), "")
	})
	b.off.Store(int64(120 * manifest.Day))
	if doubted, confirmed := b.Clock(t.Context(), false), b.Clock(t.Context(), true); doubted == nil || confirmed != nil {
		t.Error(doubted, confirmed)
	}
	b.run(t, 120*manifest.Day, func(c *onntp.Client, _ string) { wantVerdict(t, c, group(), "") })
}

func TestASourcesDateConfirmsAJump(t *testing.T) {
	const away = 60 * manifest.Day
	source := newBoard(t, "")
	source.run(t, away, func(c *onntp.Client, address string) {
		group := articletest.Manifest(t, articletest.Key("owner"), "alt.test", source.Now(), "")
		wantVerdict(t, c, group, "")
		b := newBoard(t, "")
		b.run(t, 0, func(*onntp.Client, string) {})
		b.Config = newBoard(t, "[network]\nsources = ['"+address+"']").Config
		b.run(t, away, func(c *onntp.Client, _ string) {
			for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
				if _, err := c.Article(group.ID.String()); err == nil {
					return
				} else if time.Since(began) > 2*time.Minute {
					t.Fatal("the box did not fill: ", b.Clock(t.Context(), false))
				}
			}
		})
	})
}
