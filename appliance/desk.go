package appliance

import (
	"unseenet-box/appliance/internal/desk"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	mailscreens "unseenet-box/appliance/internal/web/mail"
	namescreens "unseenet-box/appliance/internal/web/names"
	personscreens "unseenet-box/appliance/internal/web/person"
	"unseenet-box/appliance/internal/web/sticks"
)

// deskParts are what an unlocked stick has, in the order of their tabs and hooks.
func deskParts() []desk.Part {
	return []desk.Part{
		sticks.Overview,
		personscreens.Part,
		mailscreens.Part,
		namescreens.Part, // after the private posts, among which are its answers
		sticks.Pairing,
		keeperscreens.Part, // last, so that it tells the keeper what the others have done
	}
}
