package node

import "unseenet-box/node/internal/sources"

// SourceStatus is what the owner is shown of a node that the box reads from and posts to.
type SourceStatus = sources.Status

// Sources describes those that are in use.
func (n *Node) Sources() []SourceStatus { return n.sources.Status() }
