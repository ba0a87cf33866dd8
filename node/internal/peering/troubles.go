package peering

import (
	"cmp"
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

// maxCause is how many characters of an error the owner is shown.
const maxCause = 200

// troubles logs when each kind of trouble begins and ends, and nothing in between. It also keeps them for the monitor.
type troubles struct {
	peer *peer
	mu   sync.Mutex
	told map[trouble]telling
	// lasting are those that are not over, and ended is the last that is.
	lasting   map[trouble]Failure
	ended     Failure
	reachedAt time.Time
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
	if t.told == nil {
		t.told, t.lasting = map[trouble]telling{}, map[trouble]Failure{}
	}
	t.lasting[kind] = Failure{
		What: t.words(kind), Cause: fmt.Sprintf("%.*s", maxCause, onntp.Printable(err.Error())), Remedy: remedy,
		Since: cmp.Or(t.lasting[kind].Since, now),
	}
	if last, ok := t.told[kind]; ok && (last.lasts || now.Sub(last.at) < quietSpell) {
		return
	}
	t.told[kind] = telling{now, true}
	t.peer.node.Log.Warn(t.words(kind), "cause", err.Error(), "remedy", remedy)
}

// over notes that a kind of trouble is gone, if it was there.
func (t *troubles) over(kind trouble) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if failure, ok := t.lasting[kind]; ok {
		t.ended = failure
		delete(t.lasting, kind)
	}
	if last := t.told[kind]; last.lasts {
		t.told[kind] = telling{at: last.at}
		t.peer.node.Log.Info("the trouble is over", "was", t.words(kind))
	}
}

// reached notes that the peer has answered as itself.
func (t *troubles) reached() {
	now := t.peer.node.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reachedAt = now
}

// status names the trouble from which the others follow. One with a look-up or a blob is left
// out, since only another of its kind would end it, and there may never be one.
func (t *troubles) status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, kind := range []trouble{unreachable, wrongNode, notListed, diskFull, clocksDiffer, pushing, pulling, reconciling} {
		if failure, ok := t.lasting[kind]; ok {
			return Status{State: Failing, LastContact: t.reachedAt, Failure: failure}
		}
	}
	if t.reachedAt.IsZero() {
		return Status{State: Waiting}
	}
	return Status{State: Working, LastContact: t.reachedAt, Failure: t.ended}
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
		return kind, "the box keeps trying; if this lasts, check the sources in the settings"
	}
	return kind, "the box chooses another if this lasts; if all fail though Tor is connected, update the box or name a running node as its source"
}

func (t *troubles) explainOfPeer(job trouble, err error) (kind trouble, remedy string) {
	p := t.peer
	switch {
	case errors.Is(err, errUnreachable):
		return unreachable, "the box keeps trying, and posts wait for it; if the peer is running, check its address in the settings"
	case errors.Is(err, onntp.ErrWrongNode):
		return wrongNode, "ask its operator for the node's address and key, and correct them in the settings"
	case errors.Is(err, onntp.ErrNotPeer) && p.Key != nil:
		return notListed, fmt.Sprintf("ask its operator to add this node as a peer, with the key %q; posts wait for it until then", p.node.Key.Public())
	case errors.Is(err, onntp.ErrNotPeer) && p.Password != "":
		return notListed, fmt.Sprintf("ask its operator to add this node as a peer, with the name %q and the same password; posts wait for it until then", p.node.Settings.Name)
	case errors.Is(err, onntp.ErrNotPeer):
		return notListed, fmt.Sprintf("put its key in the settings, and ask its operator to add this node as a peer, with the key %q; posts wait for it until then", p.node.Key.Public())
	case errors.Is(err, errFull):
		return diskFull, "free some space, or keep posts for fewer days; pulling then goes on by itself"
	case errors.Is(err, errClock):
		return clocksDiffer, "check this node's clock, and if it is right tell the peer's operator"
	}
	return job, "the box keeps trying; if this lasts, tell the peer's operator"
}
