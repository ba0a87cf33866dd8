package settings

// Carries says which groups the node carries (UN-RFC 0055 section 3).
type Carries struct{}

func defaultCarries() Carries { return Carries{} }

func (s *Settings) readCarries(tables) {}
