package store

// SetAside is the size of the damaged index that is kept beside the new one, or 0.
func (s *Store) SetAside() int64 { return s.index.Aside() }
