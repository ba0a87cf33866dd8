package settings

// Announce says whether the node makes itself known (UN-RFC 0055 section 5).
type Announce struct{}

func defaultAnnounce() Announce { return Announce{} }

func (s *Settings) readAnnounce(tables) {}
