package supervise

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"
)

func shell(script string, started func(string), log io.Writer) *Supervisor {
	return New(Options{
		Name: "child", Command: []string{"sh", "-c", script}, Order: []byte("here"),
		Started: started, Now: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
}

func TestAFirstChildThatFailsEndsTheRun(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"Failure": "no port"}'; exit 1`: "no port",
		`exit 2`:                                "the child crashed with exit status 2",
		`kill -KILL $$`:                         "the child was killed",
		`kill -USR1 $$`:                         "ended by a signal",
	} {
		if err := shell(script, nil, io.Discard).Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestAChildGetsItsOrderAndStopsWhenItsInputEnds(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var address string
	s := shell(`read order; echo "{\"Ready\": \"$order\"}"; cat`, func(a string) { address = a; stop() }, io.Discard)
	if err := s.Run(ctx); err != nil || address != "here" || s.Status().Address != "here" {
		t.Errorf("%v, %q, %+v", err, address, s.Status())
	}
}

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestPausesGrowWhileAChildKeepsFailing(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	log, done, starts := make(lines, 100), make(chan error), 0
	s := shell(`echo '{"Ready": "here"}'; echo '{"Failure": "the disk is gone"}'; exit 1`, func(string) { starts++ }, log)
	go func() { done <- s.Run(ctx) }()
	for _, want := range []string{"in=1s", "running again", "in=2s"} {
		if line := <-log; !strings.Contains(line, want) {
			t.Errorf("%s lacks %s", line, want)
		}
	}
	stop()
	<-done
	if status := s.Status(); starts != 1 || status.Address != "" || status.Why != "the disk is gone" {
		t.Errorf("%d starts, %+v", starts, status)
	}
}

func TestAChildReportsAndFollowsItsInput(t *testing.T) {
	var reports bytes.Buffer
	err := Child(t.Context(), strings.NewReader("here\n"), &reports, func(ctx context.Context, order []byte, ready func(string)) error {
		ready(strings.TrimSpace(string(order)))
		<-ctx.Done()
		return errors.New("closing failed")
	})
	if want := `{"Ready":"here","Failure":""}` + "\n" + `{"Ready":"","Failure":"closing failed"}` + "\n"; err == nil || reports.String() != want {
		t.Errorf("%v, %s", err, &reports)
	}
}
