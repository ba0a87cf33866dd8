package rules

import "unseenet-box/internal/inbox"

// checkSealed applies UN-RFC 0009 section 2.4 and UN-RFC 0047 section 5.
func (ad *admission) checkSealed() error {
	switch teamBox := inbox.Form(ad.Get("Encrypted")) == inbox.TeamBox; {
	case !inbox.Sealed(ad.Message):
		return forbid("articles in an inbox must be sealed to its owner")
	case ad.group.Team && !teamBox:
		return forbid("this is a team inbox, which takes team boxes alone; update your client")
	case teamBox && !ad.group.Team:
		return forbid("a team box is for a team inbox, and this inbox has no readers")
	case teamBox && !inbox.WholeTeamBox(ad.Message):
		return forbid("the body is too short for a team box, or is not base64")
	}
	return nil
}
