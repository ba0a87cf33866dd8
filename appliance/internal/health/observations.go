package health

import (
	"time"

	"unseenet-box/appliance/internal/control"
	"unseenet-box/appliance/internal/lan"
	"unseenet-box/appliance/internal/tor"
	"unseenet-box/hw"
)

// Phase is how far a box has come.
type Phase int

// The phases.
const (
	NotRunning Phase = iota
	AwaitsPassphrase
	NodeStarting
	NodeEnded
	// NodeRunning is a node that serves. It may yet have failed to give its figures.
	NodeRunning
)

// Observations are all that a verdict rests on.
type Observations struct {
	Phase Phase
	// For is how long the node has been in its phase.
	For time.Duration
	// Ended is what last ended the node, and EndedAt when. Ends counts those of the last hour.
	Ended   string
	EndedAt time.Time
	Ends    int
	// SettingsLost is set if the node waits for settings that can be used. Ended then says why.
	SettingsLost bool
	// Node is nil if it gave no figures.
	Node *control.Answer
	// Joined is set once the owner has let the box onto the network.
	Joined bool
	// Tor is nil for a box that runs without.
	Tor  *tor.Status
	Link Link
	// Network is nil unless the box runs its firmware, which knows more than Link.
	Network *lan.Status
	// Board is nil on an ordinary machine.
	Board *hw.Reading
	// NoRoom is set if the data folder's disk is full, which a node that is down cannot say.
	NoRoom bool
	// Reminded is set while another part has something urgent to tell.
	Reminded bool
}
