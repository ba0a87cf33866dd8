package settings

// Tor says how the box reaches the network.
type Tor struct{}

func defaultTor() Tor { return Tor{} }

func (s *Settings) readTor(tables) {}
