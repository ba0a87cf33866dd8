package naming

import (
	"time"

	"unseenet-box/internal/names"
)

// Stage is how a name stands.
type Stage string

// The stages. A renewal is sent in Due and in Unknown.
const (
	// Good is before the window, and Due in it or in the grace.
	Good Stage = "good"
	Due  Stage = "due"
	// Sent and Refused last as long as the registrar is given for an answer.
	Sent    Stage = "sent"
	Refused Stage = "refused"
	// Presumed is a renewal whose answer has come and gone unseen, as far as the box can tell.
	Presumed Stage = "presumed"
	// Unknown is an old certificate and no word since. Another device may have renewed it.
	Unknown Stage = "unknown"
	// Lapsed is past the grace, by the registrar's own word or group. Ended was given up, revoked or passed on.
	Lapsed Stage = "lapsed"
	Ended  Stage = "ended"
)

// Standing is a name at one moment. Its Expires is the latest that is known, or else presumed, and may be later than the stick's.
type Standing struct {
	names.Holding
	Stage Stage
	// WasRefused is set while the registrar's last word is a refusal.
	WasRefused bool
}

// From is when the window opens.
func (s Standing) From() time.Time { return s.Expires.Add(-names.Window) }

// Until is when the grace ends.
func (s Standing) Until() time.Time { return s.Expires.Add(names.Grace) }

// sighting is what a docking has found of a name, and the vault does not hold.
type sighting struct {
	// kept is the expiry that the keeper has seen.
	kept time.Time
	// listed is that of the holder's newest certificate in the registrar's group.
	listed time.Time
}

func judge(h names.Holding, seen sighting, now time.Time) Standing {
	s := Standing{Holding: h}
	if seen.kept.After(s.Expires) {
		s.Expires = seen.kept
	}
	outstanding := names.Outstanding(s.Asked, s.Expires)
	recent := outstanding && now.Sub(s.Asked) < names.AnswerWithin
	s.WasRefused = outstanding && s.Refused.After(s.Asked)
	switch over := !now.Before(s.Until()); {
	case s.Ended:
		s.Stage = Ended
	case now.Before(s.From()):
		s.Stage = Good
	case s.WasRefused && over:
		s.Stage = Lapsed
	case s.WasRefused && recent:
		s.Stage = Refused
	case recent:
		s.Stage = Sent
	case !over:
		s.Stage = Due
	case seen.listed.Equal(s.Expires): // a group that still has the old certificate would have a newer one
		s.Stage = Lapsed
	case outstanding && now.Before(s.Asked.Add(names.Lifetime-names.Window)):
		s.Stage, s.Expires = Presumed, s.Asked.Add(names.Lifetime)
	case outstanding && now.Before(s.Asked.Add(names.Lifetime+names.Grace)):
		s.Stage, s.Expires = Due, s.Asked.Add(names.Lifetime)
	default:
		s.Stage = Unknown
	}
	return s
}
