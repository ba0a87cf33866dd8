package peering

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"unseenet-box/internal/onntp"
)

var (
	errUnreachable = errors.New("no connection")
	errFull        = errors.New("the disk is full")
	errDoubt       = errors.New("this node's clock is in doubt")
	errClock       = errors.New("the clocks differ")
)

// trouble is a kind of thing that goes wrong with a peer, in the words of the log.
type trouble string

const (
	unreachable  trouble = "cannot reach the peer"
	wrongNode    trouble = "the peer's address leads to a node with another key"
	notListed    trouble = "the peer does not take articles from this node"
	diskFull     trouble = "pulling waits for room on the disk"
	clocksDiffer trouble = "the peer's clock and this node's differ"
	pushing      trouble = "pushing to the peer fails"
	pulling      trouble = "pulling from the peer fails"
	reconciling  trouble = "reconciling with the peer fails"
	lookingUp    trouble = "fetching manifests from the peer fails"
	fetchingBlob trouble = "fetching blobs from the peer fails"
)

// quietSpell keeps a link that comes and goes from filling the log.
const quietSpell = time.Hour

// troubles logs when each kind of trouble begins and ends, and nothing in between.
type troubles struct {
	peer *peer
	mu   sync.Mutex
	told map[trouble]telling
}

type telling struct {
	at    time.Time
	lasts bool
}

// report logs err under its cause, or else under job.
func (t *troubles) report(ctx context.Context, job trouble, err error) {
	// Tor and the clock have their own words in the log.
	if ctx.Err() != nil || errors.Is(err, onntp.ErrTorDown) || errors.Is(err, errDoubt) {
		return
	}
	kind, remedy := t.explain(job, err)
	now := t.peer.node.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if last, ok := t.told[kind]; ok && (last.lasts || now.Sub(last.at) < quietSpell) {
		return
	}
	if t.told == nil {
		t.told = map[trouble]telling{}
	}
	t.told[kind] = telling{now, true}
	t.peer.node.Log.Warn(t.words(kind), "cause", err.Error(), "remedy", remedy)
}

// over notes that a kind of trouble is gone, if it was there.
func (t *troubles) over(kind trouble) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := t.told[kind]; last.lasts {
		t.told[kind] = telling{at: last.at}
		t.peer.node.Log.Info("the trouble is over", "was", t.words(kind))
	}
}

func (t *troubles) words(kind trouble) string {
	if t.peer.source != nil {
		return strings.Replace(string(kind), "the peer", "the source", 1)
	}
	return string(kind)
}

func (t *troubles) explain(job trouble, err error) (kind trouble, remedy string) {
	kind, remedy = t.explainOfPeer(job, err)
	switch {
	case t.peer.source == nil || kind == diskFull:
		return kind, remedy
	case kind == clocksDiffer:
		return kind, "check this node's clock; if that is right, nothing is lost"
	case t.peer.node.Settings.Network.Chosen:
		return kind, "none for now, since it is tried again; if it lasts, check sources in node.toml"
	}
	return kind, "none, since another is chosen if it lasts; if all fail though Tor is connected, update the box or name a living node in [network] sources"
}

func (t *troubles) explainOfPeer(job trouble, err error) (kind trouble, remedy string) {
	p := t.peer
	switch {
	case errors.Is(err, errUnreachable):
		return unreachable, "none if it is only down, since its articles wait; else check its address in node.toml"
	case errors.Is(err, onntp.ErrWrongNode):
		return wrongNode, "ask its operator for the node's address and key, and correct them in node.toml"
	case errors.Is(err, onntp.ErrNotPeer) && p.Key != nil:
		return notListed, fmt.Sprintf("ask its operator to list a [[peer]] with key = %q; its articles wait until then", p.node.Key.Public())
	case errors.Is(err, onntp.ErrNotPeer) && p.Password != "":
		return notListed, fmt.Sprintf("ask its operator to list a [[peer]] with name = %q and the same password; its articles wait until then", p.node.Settings.Name)
	case errors.Is(err, onntp.ErrNotPeer):
		return notListed, fmt.Sprintf("put its key in node.toml, and ask its operator to list a [[peer]] with key = %q; its articles wait until then", p.node.Key.Public())
	case errors.Is(err, errFull):
		return diskFull, "free some space or lower retention_days; pulling then goes on by itself"
	case errors.Is(err, errClock):
		return clocksDiffer, "check this node's clock, and if it is right tell the peer's operator"
	}
	return job, "none for now, since it is tried again; if it lasts, tell the peer's operator"
}
