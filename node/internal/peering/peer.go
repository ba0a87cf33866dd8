package peering

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"unseenet-box/internal/onntp"
	"unseenet-box/node/internal/rules"
	"unseenet-box/node/internal/settings"
	"unseenet-box/node/internal/sources"
)

// patience is how long a peer may keep us waiting. Reaching an onion service can take a minute.
const patience = 2 * time.Minute

// peer is what the jobs for one peer share.
type peer struct {
	settings.Peer
	node     Options
	dice     *dice
	troubles *troubles
	// startSeq is the last article that came before this run.
	startSeq uint64
	// source is set for a node that is only read from, by a reader who does not say who it is.
	source *sources.Source
	// queued and readSeq are the queue's length and how far it has read, for the monitor.
	queued  atomic.Int64
	readSeq atomic.Uint64
}

func newPeer(o Options, config settings.Peer) (*peer, error) {
	dice, err := newDice(o.Random)
	if err != nil {
		return nil, err
	}
	o.Log = o.Log.With("peer", config.Name)
	p := &peer{Peer: config, node: o, dice: dice, startSeq: o.Store.LastSeq()}
	p.troubles = &troubles{peer: p}
	return p, nil
}

// origin is how the rules see what we fetched from the peer.
func (p *peer) origin() rules.Origin { return rules.Origin{Peer: true, Name: p.Name, Pulled: true} }

// link is one job's connection to a peer, made when it is needed.
type link struct {
	*peer
	client *onntp.Client
	// circuit, for a source, keeps this connection apart from those of its other jobs.
	circuit string
	// stranger is why the peer serves this connection as a reader, if it does.
	stranger error
}

// connect gives the open connection, or a new one.
func (l *link) connect(ctx context.Context) (*onntp.Client, error) {
	if l.client != nil {
		return l.client, nil
	}
	return l.dial(ctx, patience)
}

// dial makes the connection, on which the peer may then keep silent for that long.
func (l *link) dial(ctx context.Context, silence time.Duration) (*onntp.Client, error) {
	label := "peer " + l.Name
	if l.source != nil {
		label = "reading " + l.Name + " " + l.circuit
	}
	c, err := onntp.Dial(onntp.WithCircuit(ctx, label), l.node.Dial, l.Address, silence)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	l.troubles.over(unreachable)
	// A password never stands in for a key (UN-RFC 0016 section 7).
	switch {
	case l.source != nil:
		err = l.node.Sources.Check(*l.source, c)
	case l.Key != nil:
		err = c.ProveKey(l.node.Key, *l.Key)
	case l.Password != "":
		err = c.LogIn(l.node.Settings.Name, l.Password)
	}
	if err != nil && !errors.Is(err, onntp.ErrNotPeer) {
		c.Close()
		return nil, err
	}
	l.troubles.over(wrongNode)
	l.troubles.reached()
	l.client, l.stranger = c, err
	return c, nil
}

func (l *link) hangUp() {
	if l.client != nil {
		l.client.Close()
		l.client = nil
	}
}

// pipeline lets send write commands while receive reads their answers, so that
// neither end ever waits for the other to read. Send calls expect before it writes
// each step, and gets at most ahead steps in front. After an error c is of no more use.
func pipeline[Step any](c *onntp.Client, ahead int, send func(expect func(Step) error) error, receive func(Step) error) error {
	steps, stop := make(chan Step, ahead), make(chan struct{})
	expect := func(step Step) error {
		if len(steps) == ahead {
			if err := c.Flush(); err != nil {
				return err
			}
		}
		select {
		case steps <- step:
			return nil
		case <-stop:
			return context.Canceled
		}
	}
	sent := make(chan error, 1)
	go func() {
		defer close(steps)
		sent <- errors.Join(send(expect), c.Flush())
	}()
	// If sending fails, the answers that did come are still read: they show where the peer stopped.
	for step := range steps {
		if err := receive(step); err != nil {
			close(stop)
			c.Close()
			<-sent
			return err
		}
	}
	return <-sent
}
