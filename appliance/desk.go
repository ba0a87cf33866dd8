package appliance

import (
	"unseenet-box/appliance/internal/desk"
	"unseenet-box/appliance/internal/web/sticks"
)

// deskParts are what an unlocked stick has, in the order of their tabs and hooks.
func deskParts() []desk.Part {
	return []desk.Part{
		sticks.Overview,
		sticks.Pairing,
	}
}
