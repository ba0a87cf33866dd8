package appliance

import (
	"unseenet-box/appliance/internal/desk"
	keeperscreens "unseenet-box/appliance/internal/web/keeper"
	"unseenet-box/appliance/internal/web/sticks"
)

// deskParts are what an unlocked stick has, in the order of their tabs and hooks.
func deskParts() []desk.Part {
	return []desk.Part{
		sticks.Overview,
		sticks.Pairing,
		keeperscreens.Part, // last, so that it tells the keeper what the others have done
	}
}
