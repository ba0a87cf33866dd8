package manifest

import (
	"strings"
	"time"
)

// Day is the unit of every period in a manifest.
const Day = 24 * time.Hour

// MaxLifetime is how long after its Date a key-bound manifest may expire (UN-RFC 0029 section 3).
const MaxLifetime = 730 * Day

// StateInterval is the least time between the Dates of two states (UN-RFC 0044 section 7.1).
const StateInterval = time.Hour

// The key-bound names that have rules of their own.
const (
	InboxName   = "inbox"
	ProfileName = "profile"
	AvatarName  = "avatar"
	RipeName    = "ripe"
	FeedName    = "feed"
	SiteName    = "site"
	StateName   = "state"
	ReportsName = "reports"
	LabelsName  = "labels"
)

// KeyBoundNames lists every name of UN-RFC 0029 section 2 and UN-RFC 0053
// section 3. The first is ripe, on which a node judges all the others.
func KeyBoundNames() []string {
	return []string{RipeName, InboxName, "names", ProfileName, AvatarName, FeedName, SiteName, StateName, ReportsName, LabelsName}
}

// MaxSize is the largest manifest article, in octets, of the key-bound group of
// that name (UN-RFC 0040 section 9), and 0 for any other name.
func MaxSize(name string) int {
	switch name {
	case ReportsName, LabelsName:
		return 4 << 10
	case FeedName:
		return 8 << 10
	case ProfileName:
		return 10 << 10
	case AvatarName:
		return 12 << 10
	case InboxName:
		return 16 << 10
	case RipeName, StateName:
		return 24 << 10
	case "names", SiteName:
		return 64 << 10
	}
	return 0
}

// KeyBoundName gives the name of a key-bound group, and "" for any other.
func KeyBoundName(group string) string {
	if name, _, _ := strings.Cut(group, "@"); MaxSize(name) == 0 {
		return ""
	}
	name, _, _ := SplitID(group)
	return name
}

// IsKeyBound tells whether a Group ID follows from its owner's key alone.
func IsKeyBound(group string) bool { return KeyBoundName(group) != "" }

// checkKeyBound applies UN-RFC 0029 sections 2.1 and 3, and UN-RFC 0044 section 3.
func (m *Manifest) checkKeyBound() error {
	const maxState = 22 << 10 // 16 KiB, encrypted, in base64
	state, _ := m.Fields.Get("state").Str()
	switch {
	case m.Name == FeedName && (m.Type != Channel || m.View != "feed"):
		return malformed(`feed@ is a channel with view "feed"`)
	case m.Name == SiteName && (m.Type != Channel || m.View != PagesView):
		return malformed(`site@ is a channel with view "pages"`)
	case (m.Name == StateName) != (m.Type == State):
		return malformed("state@, and no other group, has type state")
	case m.Type == State && (state == "" || characters(state) > maxState):
		return malformed("the manifest of state@ carries a state of at most 16 KiB")
	case !IsKeyBound(m.Group):
		m.Expires = time.Time{} // an ordinary group has no lifetime (UN-RFC 0029 section 1)
	case m.LacksLifetime():
		m.Expires = m.Date.Add(MaxLifetime)
	case m.Expires.After(m.Date.Add(MaxLifetime)):
		if m.Name != ReportsName && m.Name != LabelsName {
			return errOutlives()
		}
		// To older nodes these are ordinary names, so one may be stored. CheckForms refuses a new one.
		m.Expires, m.outlives = m.Date.Add(MaxLifetime), true
	}
	return nil
}

func errOutlives() error { return malformed("expires is more than 730 days after Date") }

// LacksLifetime tells a key-bound manifest from before there were lifetimes, which only Reparse gives.
// Clients ignore it (UN-RFC 0029 section 3).
func (m *Manifest) LacksLifetime() bool {
	return IsKeyBound(m.Group) && !m.Fields.Get("expires").Exists()
}

// Expired tells whether a key-bound group has run out (UN-RFC 0029 section 5).
func (m *Manifest) Expired(now time.Time) bool { return IsKeyBound(m.Group) && !now.Before(m.Expires) }
