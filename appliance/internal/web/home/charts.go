package home

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"unseenet-box/appliance/internal/history"
	"unseenet-box/appliance/internal/web"
)

// A chart is stretched to its place, so these are only its proportions. Its words are HTML, and keep their size.
const slot, barWidth, height = 10, 8, 100

// charts are three over the same spans, with a table of the same figures.
type charts struct {
	Month bool
	// From and To label the ends.
	From, To string
	Charts   []chart
	// Rows are the spans that were seen, the newest first.
	Rows []row
}

type chart struct {
	Title, Figure string
	// Top is what the highest bar stands for, and Summary is for those who cannot see them.
	Top, Summary string
	Width        int
	Bars         string
}

type row struct {
	history.Span
	At time.Time
}

func dayCharts(spans []history.Span) charts {
	return draw(charts{From: "24 hours ago", To: "now"}, spans, "in 24 hours", "an hour")
}

func monthCharts(spans []history.Span) charts {
	return draw(charts{Month: true, From: time.Unix(spans[0].Start, 0).UTC().Format("2 January"), To: "today"}, spans, "in 30 days", "a day")
}

func draw(c charts, spans []history.Span, during, each string) charts {
	var all history.Span
	for _, s := range spans {
		if s.Seen {
			all.Taken, all.Written, all.Used = all.Taken+s.Taken, all.Written+s.Written, s.Used
			c.Rows = append([]row{{s, time.Unix(s.Start, 0)}}, c.Rows...)
		}
	}
	one := func(title, figure string, value func(history.Span) int64, top func(int64) string) {
		path, most := bars(spans, value)
		c.Charts = append(c.Charts, chart{
			Title: title, Figure: figure, Top: top(most), Width: slot*len(spans) - (slot - barWidth), Bars: path,
			Summary: fmt.Sprintf("%s: %s, and at most %s. The table below has all the figures.", title, figure, top(most)),
		})
	}
	one("New posts", humanize.Comma(all.Taken)+" "+during, func(s history.Span) int64 { return s.Taken },
		func(most int64) string { return humanize.Comma(most) + " " + each })
	one("Space used", web.Size(all.Used)+" now", func(s history.Span) int64 { return s.Used }, web.Size)
	one("Wear (data written)", web.Size(all.Written)+" "+during, func(s history.Span) int64 { return s.Written },
		func(most int64) string { return web.Size(most) + " " + each })
	return c
}

// bars leaves a gap where the box was off, and a stub where it was on and had nothing to count.
func bars(spans []history.Span, value func(history.Span) int64) (path string, most int64) {
	const stub = 2
	for _, s := range spans {
		most = max(most, value(s))
	}
	var b strings.Builder
	for i, s := range spans {
		if s.Seen {
			tall := max(stub, int(height*float64(value(s))/float64(max(most, 1))))
			fmt.Fprintf(&b, "M%d %dv-%dh%dv%[3]dz", i*slot, height, tall, barWidth)
		}
	}
	return b.String(), most
}
