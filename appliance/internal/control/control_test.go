package control

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestALongPathAndAStaleSocket(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 50))
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	crashed, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	_ = crashed.socket.Close()
	if _, err := Ask(t.Context(), dir, Request{}); !errors.Is(err, ErrNotRunning) {
		t.Fatalf("a stale socket gives %v", err)
	}

	l, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		l.Serve(ctx, func(r Request) Answer { return Answer{Articles: int64(len(r.Subject)), Failure: r.Reason} })
	})
	if answer, err := Ask(ctx, dir, Request{Subject: "a\nb"}); err != nil || answer.Articles != 3 {
		t.Errorf("%+v, %v", answer, err)
	}
	for reason, want := range map[string]string{"refused": "refused", strings.Repeat("x", 1<<20): "64 KiB at most"} {
		if _, err := Ask(ctx, dir, Request{Reason: reason}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100v lacks %q", err, want)
		}
	}
	stop()
	serving.Wait()
	if left, _ := os.ReadDir(Folder(dir)); len(left) > 0 {
		t.Errorf("%v was left", left)
	}
}
