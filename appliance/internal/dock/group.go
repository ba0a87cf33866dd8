package dock

import (
	"time"

	"unseenet-box/internal/canon"
	"unseenet-box/internal/manifest"
)

// group is one key-bound group of the identity being visited.
type group struct {
	name, id string
	// held is the body of its manifest in the vault, if it is there.
	held canon.Value
	// boxed is the body of the one that a box holds, verified. The network may have lost it.
	boxed canon.Value
	// served is the node's current manifest, or through a box the network's, verified, or nil.
	served *manifest.Manifest
	// edit is a body with new content, to be published.
	edit canon.Value
	// renewal is a body with new content that can wait for a renewal.
	renewal canon.Value

	// outcome is set once the group has been dealt with.
	outcome Outcome
	err     error
	// fetched is set if the node had a manifest that the vault lacked.
	fetched bool
}

func (g *group) exists() bool { return g.ours().Exists() || g.served != nil }

// ours is the newest body that is known here, whatever the network has.
func (g *group) ours() canon.Value {
	if !g.held.Exists() || serialOf(g.boxed) > serialOf(g.held) {
		return g.boxed
	}
	return g.held
}

// open tells whether the group is there and has not been dealt with.
func (g *group) open() bool { return g.outcome == "" && (g.exists() || g.edit.Exists()) }

func (g *group) fail(err error) { g.outcome, g.err = Failed, err }

// behind tells whether a newer manifest is known than is served (UN-RFC
// 0041 section 3.1). Of two with one serial, the node's is the one that won.
func (g *group) behind() bool {
	return g.ours().Exists() && (g.served == nil || serialOf(g.ours()) > g.served.Serial)
}

// newest is the body to go on from, whoever wrote it.
func (g *group) newest() canon.Value {
	if g.behind() || g.served == nil {
		return g.ours()
	}
	return g.served.Fields
}

// serial is the highest that either side knows (UN-RFC 0029 section 8).
func (g *group) serial() int64 { return serialOf(g.newest()) }

// serialOf also reads a text or a fraction, which the network relays.
func serialOf(body canon.Value) int64 {
	serial, _ := body.Get("serial").LooseInt()
	return max(serial, 0)
}

// expires is the zero time for a manifest from before groups had a lifetime.
func (g *group) expires() time.Time {
	text, _ := g.newest().Get("expires").Str()
	if at, ok := manifest.ParseExpires(text); ok {
		return at
	}
	return time.Time{}
}

func (g *group) report() Group {
	out := Group{Name: g.name, ID: g.id, Outcome: g.outcome, Fetched: g.fetched, Serial: g.serial(), Error: ProblemOf(g.err)}
	if out.Outcome == "" {
		out.Outcome = Current
	}
	if out.Outcome != Removed {
		out.Expires = optionalTime(g.expires())
	}
	return out
}

func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}
