// Package health turns what is seen of a box into one verdict: a sentence, and for a
// warning its root cause alone, with what to do.
package health

// Level is how a box is, in a word.
type Level string

// The levels.
const (
	Well Level = "well"
	// Busy is a box that is on its way to being well, and needs nothing.
	Busy Level = "busy"
	// Attention is one that works in part, or soon will not.
	Attention Level = "attention"
	// Down is one on which nobody can read or post.
	Down Level = "down"
)

// Code names a verdict for programs. The API gives it, so none is ever renamed.
type Code string

// The codes.
const (
	OK         Code = "ok"
	Starting   Code = "starting"
	Connecting Code = "connecting"
	Filling    Code = "filling"
	Stopped    Code = "stopped"
	Locked     Code = "locked"
	Settings   Code = "settings"
	NodeDown   Code = "node-down"
	NodeSilent Code = "node-silent"
	Unsteady   Code = "node-unsteady"
	Power      Code = "power"
	Heat       Code = "heat"
	CardFull   Code = "card-full"
	CardWorn   Code = "card-worn"
	NotJoined  Code = "not-joined"
	Cable      Code = "cable"
	Clock      Code = "clock"
	Tor        Code = "tor"
	Sources    Code = "sources"
	Peers      Code = "peers"
	Reminder   Code = "reminder"
)

// Step is where a remedy is carried out. The page makes a button of it.
type Step string

// The steps.
const (
	ConfirmClock Step = "confirm-clock"
	SetUp        Step = "set-up"
	MendSettings Step = "settings"
	TorSettings  Step = "tor"
	CardSettings Step = "card"
	SeeSources   Step = "sources"
	SeePeers     Step = "peers"
	SeeLog       Step = "log"
	BackUp       Step = "backup"
	Update       Step = "update"
)

// Report is one look at a box, with what was made of it.
type Report struct {
	Observations
	Verdict Verdict
}

// Verdict is what the owner is told.
type Verdict struct {
	Level Level
	Code  Code
	// Sentence and Remedy name no group, address, key or path. A box that is not warned about may have a Remedy too, as an explanation.
	Sentence, Remedy string
	// Detail is in the words of Tor, the system or another node, and is for the owner's eyes only.
	Detail string
	// Step is "" if the remedy is not on the page.
	Step Step
}
