package api

import (
	"time"

	"unseenet-box/appliance/internal/health"
	"unseenet-box/appliance/internal/tor"
)

// Status is described in openapi.json. Fields may be added to it, but none changed or removed.
type Status struct {
	Version string `json:"version"`
	Health  Health `json:"health"`
	Tor     *Tor   `json:"tor,omitempty"`
	Board   *Board `json:"board,omitempty"`
	Node    *Node  `json:"node,omitempty"`
}

// Health is the verdict, less its detail.
type Health struct {
	Level   health.Level `json:"level"`
	Code    health.Code  `json:"code"`
	Summary string       `json:"summary"`
	Advice  string       `json:"advice,omitempty"`
}

// Tor is how far Tor has got.
type Tor struct {
	Connected bool `json:"connected"`
	Percent   int  `json:"percent"`
	Published bool `json:"published"`
}

// Board is what the sensors say.
type Board struct {
	Celsius float64 `json:"celsius"`
	// UnderVoltage is nil if the board cannot tell.
	UnderVoltage *bool `json:"under_voltage,omitempty"`
}

// Node is there while the node answers.
type Node struct {
	UptimeSeconds int64   `json:"uptime_seconds"`
	ClockBelieved bool    `json:"clock_believed"`
	Articles      int64   `json:"articles"`
	ArticlesTaken int64   `json:"articles_taken"`
	Groups        int64   `json:"groups"`
	Files         int64   `json:"files"`
	Repairs       uint64  `json:"repairs"`
	Card          Card    `json:"card"`
	Fill          *Fill   `json:"fill,omitempty"`
	Sources       Tally   `json:"sources"`
	Peers         Tally   `json:"peers"`
	Queued        int64   `json:"queued"`
	Timers        []Timer `json:"timers"`
}

// Card is the store's room, and the wear.
type Card struct {
	Full           bool  `json:"full"`
	UsedBytes      int64 `json:"used_bytes"`
	LimitBytes     int64 `json:"limit_bytes"`
	FreeBytes      int64 `json:"free_bytes"`
	RetentionDays  int64 `json:"retention_days"`
	WrittenBytes   int64 `json:"written_bytes"`
	EnduranceBytes int64 `json:"endurance_bytes"`
}

// Fill is there while the node catches up.
type Fill struct {
	First bool  `json:"first"`
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Tally counts other nodes.
type Tally struct {
	Working int `json:"working"`
	Waiting int `json:"waiting"`
	Failing int `json:"failing"`
}

// Timer is one of the node's.
type Timer struct {
	Name    string    `json:"name"`
	Due     time.Time `json:"due,omitzero"`
	Failing bool      `json:"failing"`
}

// StatusOf takes from a report only what names nothing.
func StatusOf(r health.Report, version string) Status {
	v := r.Verdict
	s := Status{Version: version, Health: Health{v.Level, v.Code, v.Sentence, v.Remedy}}
	if t := r.Tor; t != nil {
		s.Tor = &Tor{t.Up && (t.Cause == tor.None || t.Cause == tor.Unpublished), t.Percent, t.Published}
	}
	if b := r.Board; b != nil {
		if s.Board = (&Board{Celsius: b.Celsius}); !b.VoltageUnknown {
			s.Board.UnderVoltage = new(b.UnderVoltage)
		}
	}
	n := r.Node
	if n == nil {
		return s
	}
	u := n.Usage
	sources, peers := health.Count(n.Sources, n.Peers)
	s.Node = &Node{
		UptimeSeconds: int64(max(r.For, 0) / time.Second), ClockBelieved: n.Clock.Doubt == "",
		Articles: u.Articles, ArticlesTaken: n.Taken, Groups: u.Groups, Files: u.Blobs, Repairs: n.Repairs.Count,
		Card: Card{
			Full: u.Full, UsedBytes: u.DiskBytes, LimitBytes: u.Card.Size, FreeBytes: u.FreeBytes, RetentionDays: u.Card.Days,
			WrittenBytes: u.Card.Wear.Total, EnduranceBytes: u.Card.Wear.Endurance,
		},
		Sources: Tally(sources), Peers: Tally(peers), Timers: []Timer{},
	}
	if n.Fill.First || n.Fill.Total > 0 {
		s.Node.Fill = new(Fill(n.Fill))
	}
	for _, p := range n.Peers {
		s.Node.Queued += p.Queue
	}
	for _, t := range n.Timers {
		s.Node.Timers = append(s.Node.Timers, Timer{t.Name, t.Due.UTC().Truncate(time.Second), t.Failure != ""})
	}
	return s
}
