package appliance

import (
	"unseenet-box/appliance/internal/desk"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	mailscreens "unseenet-box/appliance/internal/web/mail"
	namescreens "unseenet-box/appliance/internal/web/names"
	personscreens "unseenet-box/appliance/internal/web/person"
	sparescreens "unseenet-box/appliance/internal/web/spare"
	"unseenet-box/appliance/internal/web/sticks"
	"unseenet-box/appliance/internal/web/welcome"
)

// deskParts are what an unlocked stick has, in the order of their tabs, menu entries and hooks.
func deskParts() []desk.Part {
	return []desk.Part{
		sticks.Overview,
		welcome.Part,
		personscreens.Part,
		mailscreens.Part,
		namescreens.Part, // after the private posts, among which are its answers
		sticks.Pairing,
		sparescreens.Part,  // after those whose changes it copies
		keeperscreens.Part, // last, so that it tells the keeper what the others have done
	}
}
