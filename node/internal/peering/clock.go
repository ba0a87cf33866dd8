package peering

import (
	"context"
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/article"
	"unseenet-box/internal/idle"
)

// witness asks the peer the time, and tells the guard of this node's clock.
func (l *link) witness(ctx context.Context) (time.Time, error) {
	c, err := l.connect(ctx)
	if err != nil {
		return time.Time{}, err
	}
	answer, err := c.Ask("DATE", 111)
	if err != nil {
		return time.Time{}, err
	}
	theirs, err := parseDate(answer.Text)
	if err == nil {
		l.node.Clock.Witness(l.Name, theirs)
	}
	return theirs, err
}

// parseDate reads the answer to DATE (RFC 3977 section 7.1).
func parseDate(text string) (time.Time, error) {
	digits, _, _ := strings.Cut(text, " ")
	t, err := time.Parse("20060102150405", digits)
	if err != nil || t.Unix() < 0 {
		return time.Time{}, fmt.Errorf("the peer's answer to DATE is no time: %s", article.Quote(text))
	}
	return t, nil
}

// awaitClock asks for nothing but the time until this node's clock is believed, and tells whether ctx is still alive.
func (l *link) awaitClock(ctx context.Context) bool {
	var pace backoff
	for {
		changed := l.node.Clock.Changed()
		if l.node.Clock.Believed() {
			return ctx.Err() == nil
		}
		_, err := l.witness(ctx)
		if l.hangUp(); err != nil {
			l.troubles.report(ctx, pulling, err)
		}
		// A box that was off for years must get past the sources that have gone since.
		if l.source != nil && ctx.Err() == nil {
			l.node.Sources.Report(*l.source, err)
		}
		if !idle.SleepOr(ctx, l.eagerly(pace.after(err, l.dice), err), changed) {
			return false
		}
	}
}

// witnessOnly is the job for a peer that is not pulled from.
func (l *link) witnessOnly(ctx context.Context) {
	for {
		changed := l.node.Clock.Changed()
		if !l.awaitClock(ctx) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}
