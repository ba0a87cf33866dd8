package settings

import (
	"fmt"

	"unseenet-box/internal/ripen"
)

// Announce says whether the node makes itself known (UN-RFC 0055 section 5).
type Announce struct {
	Enabled bool
	// RipenTo is how far the node key ripens even if no node asks for that.
	RipenTo ripen.Level
}

func defaultAnnounce() Announce { return Announce{RipenTo: ripen.Unripe} }

func (s *Settings) readAnnounce(t tables) {
	if s.Announce.Enabled = t.node.boolean("announce", false); s.Announce.Enabled {
		t.node.warn("announce", "tells everybody this box's onion address, its name and operator, and what it carries; "+
			"anybody can then connect, read what it holds and see when it is on, and that cannot be taken back; "+
			"leave it out if the address is to stay the household's secret")
	}
	switch level, err := ripen.ParseLevel(t.node.numeral("ripen_to", s.Announce.RipenTo.String())); {
	case err != nil:
		t.node.fail("ripen_to", fmt.Sprintf(`must be 0 to %d, or "-" to ripen only as far as nodes ask`, ripen.Top))
	case level != ripen.Unripe && !s.Announce.Enabled:
		t.node.warn("ripen_to", "has no effect without announce = true, for the node key then signs no articles")
	default:
		s.Announce.RipenTo = level
	}
}
