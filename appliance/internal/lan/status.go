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
	Detail    string
	Addresses []netip.Prefix
	// Name is the box's on the home's network, without ".local".
	Name string
	// Timed is when a time server last agreed with the clock, and zero if none has since the start.
	Timed time.Time
}
