package web

import (
	"context"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/appliance/internal/supervise"
	"unseenet-box/internal/clock"
	"unseenet-box/node"
)

// home is what home.html shows.
type home struct {
	Facts
	Node supervise.Status
	// Usage and Groups are nil if the node did not give them; Silence says why.
	Usage   *node.Usage
	Groups  *groupPage
	Silence string
	Sources []node.SourceStatus
	Clock   clock.Status
}

func (p *Page) home(ctx context.Context, page int) home {
	h := home{Facts: p.options.Facts, Node: p.options.Node()}
	if h.Node.Address == "" {
		return h
	}
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	select {
	case p.asking <- struct{}{}:
		defer func() { <-p.asking }()
	case <-ctx.Done():
	}
	if answer, err := p.options.Measure(ctx); err == nil {
		h.Usage, h.Sources, h.Clock = &answer.Usage, answer.Sources, answer.Clock
	}
	var err error
	if h.Groups, err = listGroups(ctx, p.options.Dial, h.Node.Address, page); err != nil {
		h.Silence = err.Error()
		if ctx.Err() != nil {
			h.Silence = "it gave no answer in " + askLimit.String()
		}
	}
	return h
}

func formats(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"size":   func(octets int64) string { return humanize.Bytes(uint64(max(octets, 0))) },
		"number": humanize.Comma,
		"sum":    func(a, b int64) int64 { return a + b },
		"since": func(t time.Time) string {
			if now().Sub(t) < time.Minute {
				return "less than a minute"
			}
			return strings.TrimSpace(humanize.RelTime(t, now(), "", ""))
		},
	}
}
