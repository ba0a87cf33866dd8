// Package lan puts a board on the home's network: cable and Wi-Fi, its address, its name and the time.
package lan

import (
	"net/netip"
	"time"
)

// Trouble is the first thing that keeps the box off the network.
type Trouble string

// The troubles. None is empty.
const (
	NoLink Trouble = "no link"
	// NoWiFi is a network that is out of reach, and WiFiRefused one that did not take the password.
	NoWiFi      Trouble = "no Wi-Fi"
	WiFiRefused Trouble = "Wi-Fi refused"
	NoAddress   Trouble = "no address"
)

// Status is the network at one moment.
type Status struct {
	Trouble Trouble
	// Detail is a sentence for the owner, with the remedy.
	Detail string
	// Settling is true of a trouble that is under half a minute old, as at every start: too early to tell the owner.
	Settling bool
	// Addresses has the one to prefer first.
	Addresses []netip.Prefix
	// Name is the box's on the home's network, without ".local".
	Name string
	// Timed is when a time server last agreed with the clock, and zero if none has since the start.
	Timed time.Time
	// TimeDetail says why the last asking for the time came to nothing, with the remedy.
	TimeDetail string
}
