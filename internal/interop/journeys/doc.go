// Package journeys has the tests that walk the real image as its users do, on a private Tor network: make test-journeys.
package journeys

// What the tests and the image's privatetor agree on.
const (
	// RealTor is where the image's own Tor lies.
	RealTor = "/usr/libexec/tor"
	// OptionsAt tells the options of the private network, one a line. Its host is rig.LANHost.
	OptionsAt = "198.51.100.7:7000"
)
