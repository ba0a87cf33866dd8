package node

import (
	"unseenet-box/node/internal/peering"
	"unseenet-box/node/internal/sources"
)

// SourceStatus is what the owner is shown of a node that the box reads from and posts to.
type SourceStatus = sources.Status

// PeerStatus is what the owner is shown of a configured peer.
type PeerStatus = peering.Status

// Fill is how far the node is with fetching what others have listed.
type Fill = peering.Fill

// The states of a source.
const (
	SourceWaiting = sources.Waiting
	SourceFilling = sources.Filling
	SourceWorking = sources.Working
	SourceFailing = sources.Failing
)

// The states of a peer.
const (
	PeerWaiting = peering.Waiting
	PeerWorking = peering.Working
	PeerFailing = peering.Failing
)

// Sources describes those that are in use.
func (n *Node) Sources() []SourceStatus { return n.sources.Status() }

// Peers describes those in the settings, once the node serves.
func (n *Node) Peers() []PeerStatus { return n.monitor.Peers() }

// Fill is zero while the node has nothing to catch up on.
func (n *Node) Fill() Fill { return n.monitor.Fill() }

// Taken counts the articles that the store has ever taken.
func (n *Node) Taken() int64 { return int64(n.store.LastSeq()) }
