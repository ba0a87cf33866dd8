package api

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"unseenet-box/appliance/internal/health"
)

// exposition is Prometheus's text format. Every name and label in it is a constant, so nothing needs
// escaping; and each client library does work at the start of every process, also of a bare node.
type exposition []byte

type series struct {
	labels string
	value  float64
}

// family takes a name that ends in _total for a counter's.
func (e *exposition) family(name, help string, all ...series) {
	kind := "gauge"
	if name = "unseenet_" + name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	*e = fmt.Appendf(*e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	for _, s := range all {
		*e = fmt.Appendf(*e, "%s%s %s\n", name, s.labels, strconv.FormatFloat(s.value, 'f', -1, 64))
	}
}

func (s series) with(label, value string) series {
	return series{fmt.Sprintf("{%s=%q}", label, value), s.value}
}

func number[N int | int64 | uint64 | float64](n N) series { return series{value: float64(n)} }

func flag(set bool) series {
	if set {
		return number(1)
	}
	return number(0)
}

func (t Tally) series() []series {
	return []series{number(t.Working).with("state", "working"), number(t.Waiting).with("state", "waiting"), number(t.Failing).with("state", "failing")}
}

func metricsOf(s Status) []byte {
	var e exposition
	var levels []series
	for _, level := range []health.Level{health.Well, health.Busy, health.Attention, health.Down} {
		levels = append(levels, flag(level == s.Health.Level).with("level", string(level)))
	}
	e.family("build_info", "The version of the box.", number(1).with("version", s.Version))
	e.family("health", "1 for the level of the verdict.", levels...)
	e.family("health_info", "The code of the verdict.", number(1).with("code", string(s.Health.Code)))
	e.family("node_up", "Whether the node answers.", flag(s.Node != nil))
	if t := s.Tor; t != nil {
		e.family("tor_connected", "Whether Tor is connected.", flag(t.Connected))
		e.family("tor_published", "Whether the onion address is published.", flag(t.Published))
	}
	if b := s.Board; b != nil {
		e.family("board_temperature_celsius", "The temperature of the board.", number(b.Celsius))
		if b.UnderVoltage != nil {
			e.family("board_under_voltage", "Whether the supply has sagged in the last ten minutes.", flag(*b.UnderVoltage))
		}
	}
	if s.Node != nil {
		e.node(s.Node)
	}
	return e
}

func (e *exposition) node(n *Node) {
	const day = 24 * 60 * 60
	fill := cmp.Or(n.Fill, new(Fill))
	e.family("node_uptime_seconds", "How long the node has been running.", number(n.UptimeSeconds))
	e.family("clock_believed", "Whether the clock is believed.", flag(n.ClockBelieved))
	e.family("articles", "Articles held.", number(n.Articles))
	e.family("articles_taken_total", "Articles ever taken.", number(n.ArticlesTaken))
	e.family("groups", "Groups held, less the personal ones.", number(n.Groups))
	e.family("files", "Attached files held.", number(n.Files))
	e.family("store_repairs_total", "Times that the store has found damage and mended itself.", number(n.Repairs))
	e.family("card_full", "Whether new articles are put off for want of room.", flag(n.Card.Full))
	e.family("card_used_bytes", "The size of the store.", number(n.Card.UsedBytes))
	e.family("card_limit_bytes", "What the store may take.", number(n.Card.LimitBytes))
	e.family("card_free_bytes", "What is free on the disk.", number(n.Card.FreeBytes))
	e.family("card_written_bytes_total", "What has been written to the card while the node ran.", number(n.Card.WrittenBytes))
	e.family("card_endurance_bytes", "What the card is taken to bear in all.", number(n.Card.EnduranceBytes))
	e.family("retention_seconds", "How long posts are kept now.", number(n.Card.RetentionDays*day))
	e.family("fill_remaining_articles", "Articles that others have listed and that are still to be fetched.", number(fill.Total-fill.Done))
	e.family("sources", "Sources, by state.", n.Sources.series()...)
	e.family("peers", "Peers, by state.", n.Peers.series()...)
	e.family("queued_articles", "Articles that wait for peers, at most.", number(n.Queued))
}
