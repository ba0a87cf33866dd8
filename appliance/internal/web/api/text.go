package api

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/appliance/internal/web"
)

// String is for a terminal: the verdict, and a line for each part.
func (s Status) String() string {
	lines := []string{strings.TrimSpace(s.Health.Summary + "\n" + s.Health.Advice), ""}
	row := func(name, text string) { lines = append(lines, fmt.Sprintf("%-8s %s", name, text)) }
	if t := s.Tor; t != nil {
		row("Tor", t.String())
	}
	if b := s.Board; b != nil {
		row("Board", fmt.Sprintf("%.0f °C", b.Celsius))
	}
	if n := s.Node; n != nil {
		row("Node", fmt.Sprintf("version %s, up for %s", s.Version, time.Duration(n.UptimeSeconds)*time.Second))
		row("Store", web.Count(n.Articles, "article")+", "+web.Count(n.Groups, "group")+", "+web.Count(n.Files, "file"))
		row("Space", fmt.Sprintf("%s of %s; posts are kept for %s", web.Size(n.Card.UsedBytes), web.Size(n.Card.LimitBytes), web.Count(n.Card.RetentionDays, "day")))
		if f := n.Fill; f != nil && f.Total > 0 {
			row("Fetched", humanize.Comma(f.Done)+" of "+web.Count(f.Total, "article"))
		}
		row("Sources", n.Sources.String())
		if n.Peers != (Tally{}) {
			row("Peers", n.Peers.String()+"; "+web.Count(n.Queued, "article")+" queued")
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (t Tor) String() string {
	switch {
	case t.Connected && t.Published:
		return "connected, and the onion address is published"
	case t.Connected:
		return "connected"
	}
	return fmt.Sprintf("not connected (%d%%)", t.Percent)
}

func (t Tally) String() string {
	if t == (Tally{}) {
		return "none"
	}
	return fmt.Sprintf("%d working, %d waiting, %d failing", t.Working, t.Waiting, t.Failing)
}
