package appliance

import (
	"unseenet-box/appliance/internal/desk"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	personscreens "unseenet-box/appliance/internal/web/person"
	"unseenet-box/appliance/internal/web/sticks"
)

// deskParts are what an unlocked stick has, in the order of their tabs and hooks.
func deskParts() []desk.Part {
	return []desk.Part{
		sticks.Overview,
		personscreens.Part,
		sticks.Pairing,
		keeperscreens.Part, // last, so that it tells the keeper what the others have done
	}
}
