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

func shell(script string, changed func(Status), log io.Writer) *Supervisor {
	return New(Options{
		Name: "child", Command: []string{"sh", "-c", script}, Order: []byte("here"),
		Changed: changed, Now: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
}

func TestWhyAChildFailedIsTold(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"Failure": "no port"}'; exit 1`: "no port",
		`exit 2`:                                "the child crashed with exit status 2",
		`kill -KILL $$`:                         "the child was killed",
		`kill -USR1 $$`:                         "ended by a signal",
	} {
		ctx, stop := context.WithCancel(t.Context())
		s := shell(script, func(Status) { stop() }, io.Discard)
		if err := s.Run(ctx); err != nil || !strings.Contains(s.Status().Why, want) {
			t.Errorf("%s: %v, %+v", script, err, s.Status())
		}
	}
}

func TestAChildGetsItsOrderAndStopsWhenItsInputEnds(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var address string
	s := shell(`read order; echo "{\"Ready\": \"$order\"}"; cat`, func(s Status) { address = s.Address; stop() }, io.Discard)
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
	defer stop()
	log, done, changes := make(lines, 100), make(chan error), 0
	s := shell(`echo '{"Ready": "here"}'; echo '{"Failure": "the disk is gone"}'; exit 1`, func(Status) {
		if changes++; changes == 4 { // before the second pause begins
			stop()
		}
	}, log)
	go func() { done <- s.Run(ctx) }()
	for _, want := range []string{"in=1s", "running again", "in=2s"} {
		if line := <-log; !strings.Contains(line, want) {
			t.Errorf("%s lacks %s", line, want)
		}
	}
	<-done
	if status := s.Status(); changes != 4 || status.Address != "" || status.Why != "the disk is gone" {
		t.Errorf("%d changes, %+v", changes, status)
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
