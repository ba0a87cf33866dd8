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

func TestARequestIsAnsweredOrEndsWithItsCaller(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	path := filepath.Join(folder, "socket")
	if _, err := Ask[string, string](t.Context(), path, ""); !errors.Is(err, ErrNotRunning) {
		t.Errorf("before the start: %v", err)
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	crashed, err := Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	_ = crashed.socket.Close()
	if _, err := Ask[string, string](t.Context(), path, ""); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after a crash: %v", err)
	}
	l, err := Listen(path)
	if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(err, info)
	}
	caller, hangUp := context.WithCancel(t.Context())
	givenUp := make(chan struct{})
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		Serve(t.Context(), l, func(ctx context.Context, word string) (string, error) {
			if word == "slow" {
				hangUp()
				<-ctx.Done()
				close(givenUp)
			}
			return word + " in part", errors.New("the rest failed")
		})
	})
	if got, err := Ask[string, string](t.Context(), path, "done"); got != "done in part" || err == nil || err.Error() != "the rest failed" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Ask[int, string](t.Context(), path, 1); err == nil || !strings.Contains(err.Error(), "cannot read the request") {
		t.Errorf("a request of another shape: %v", err)
	}
	_, _ = Ask[string, string](caller, path, "slow")
	<-givenUp
}
