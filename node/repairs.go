package node

// Repairs is what the store has mended by itself.
type Repairs struct {
	// Count grows whenever records were found lost or the index was rebuilt, and outlasts restarts.
	Count uint64
	// SetAside is the size of the damaged index that is kept beside the new one, or 0.
	SetAside int64
}

// Repairs writes nothing.
func (n *Node) Repairs() Repairs { return Repairs{n.store.Losses(), n.store.SetAside()} }
