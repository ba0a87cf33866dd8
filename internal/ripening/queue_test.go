package ripening

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"unseenet-box/internal/ripen"
)

// The stand-in is as deaf as a prover that gets no time on a busy machine.
func TestAStopDoesNotWaitForAStarvedProver(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pid")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	queue := NewQueue(nearlyRipe(t, left), process("sh", "-c", `echo $$ >"$0"; exec sleep 100`, pipe))
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := queue.Ripen(ctx, quick(), 0)
		ended <- err
	}()
	var pid int
	must(fmt.Sscan(string(must(os.ReadFile(pipe))), &pid))
	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the stop waited for the prover to be killed: %v", err)
	}
}

func TestAProversWordIsNotTakenForASegment(t *testing.T) {
	c := nearlyRipe(t, left, quick())
	held := must(c.Chain(quick()))
	unproven := ripen.Segment{T: left, Y: held.End().Y, Pi: held.End().Y}
	for cause, result := range map[string]ripen.Chain{"its proof is wrong": {held[0], unproven}, "it is another chain": {unproven, unproven}} {
		q := NewQueue(c, func(context.Context, []byte, *os.File) (string, error) {
			return string(result.Value().Canonical()), nil
		})
		if err := q.Turn(t.Context(), c, quick(), 0); err == nil || !strings.Contains(err.Error(), cause) || !slices.Equal(must(c.Chain(quick())), held) {
			t.Errorf("want %q and the chain as it was, got %v", cause, err)
		}
	}
}
