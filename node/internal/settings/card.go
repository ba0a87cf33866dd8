package settings

// Card says how much the node keeps.
type Card struct {
	// Archive keeps articles past their window (UN-RFC 0012 section 5).
	Archive bool
}

func defaultCard() Card { return Card{} }

func (s *Settings) readCard(tables) {}
