//go:build slow

package journeys_test

import (
	"testing"

	"unseenet-box/internal/interop/emulated"
	"unseenet-box/internal/interop/journeys"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/tornet"
)

const (
	firstVersion, nextVersion = "1.0.0", "1.1.0"
	referenceGatewayVar       = "RIG_REFERENCE_GATEWAY"
)

func TestMain(m *testing.M) {
	tornet.Install()
	relay.Install()
	rig.Install("install-reference-gateway", referenceGatewayVar)
	emulated.Build("test-journeys", build)
	rig.Main(m)
}

func build(p *emulated.Publisher) {
	p.Slot(firstVersion) // which fetches the packages
	p.Copy(emulated.Debian+"/tor/usr/bin/tor", "overlay"+journeys.RealTor)
	p.Compile("./internal/interop/journeys/privatetor", "overlay/usr/bin/tor")
	p.Image(firstVersion, "--quick", "--overlay", p.Path("overlay"))
	p.Update(nextVersion, "--overlay", p.Path("overlay"))
}

// They take turns: an emulated board with Tor uses a third of a core just to keep up with the clock.
func TestJourneys(t *testing.T) {
	// Chromium drops its requests whenever an address comes or goes, so each is made before a browser starts.
	w := newWorld(t)
	household := newHousehold(t, w)
	t.Run("household", household.journey)
	t.Run("person", (&person{place: w.newPlace(t, "person", 41, emulated.Pins)}).journey)
	t.Run("community", (&community{place: w.newPlace(t, "community", 42, noButton)}).journey)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
