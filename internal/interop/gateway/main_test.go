//go:build slow

// Package gateway_test drives the built gateway as an operator would, between a real node and real relays.
package gateway_test

import (
	"flag"
	"testing"
	"time"

	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
)

const referenceVar = "RIG_REFERENCE_GATEWAY"

// patience covers the longest wait that is tested, which is a minute, on a busy machine.
const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	// Some tests wait out a stagger or a rate limit, so all run at once however few the cores.
	_ = flag.Set("test.parallel", "64")
	relay.Install()
	rig.Install("install-reference-gateway", referenceVar)
	rig.Main(m)
}

type story struct {
	name string
	play func(*scene)
	// waits is true of one that sits out a minute, and so needs no turn at the cores.
	waits bool
}

func quick(name string, play func(*scene)) story { return story{name, play, false} }
func long(name string, play func(*scene)) story  { return story{name, play, true} }

// playAll gives each story a node of its own, and a group and a front of its own on one relay.
func playAll(t *testing.T, kind relay.Kind, stories ...story) {
	t.Parallel()
	shared, turns := relay.Start(t, kind), make(chan struct{}, 5)
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			if !story.waits {
				turns <- struct{}{}
				defer func() { <-turns }()
			}
			story.play(newScene(t, shared.Apart(t), story.name))
		})
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range relay.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			playAll(t, kind,
				long("takeover", rankOneTakesOverAndGivesWay),
				quick("together", twoGatewaysStartTogether),
				long("both-due", bothGatewaysAreDue),
				quick("killed-exporting", killedWhileExporting),
				quick("killed-importing", killedWhileImporting),
				quick("journal-lost", journalIsLost),
				quick("cancel-known", func(s *scene) { ownerCancelsBeforeAnotherJoins(s, true) }),
				quick("cancel-unseen", func(s *scene) { ownerCancelsBeforeAnotherJoins(s, false) }),
				long("rate-limit", rateLimitIsWaitedOut),
				quick("relay-down", relayIsDownWhenDue),
				quick("one-key", oneKeySubmitsTooMuch),
				quick("node-down", nodeIsDownOrPutsOff),
				quick("backlog", backlogIsPagedToItsEnd),
				quick("short-pages", shortPagesCancelNothing),
				quick("clocks", wrongClocksLoseNothing),
				quick("malformed", malformedHoldsUpNothing),
				quick("deletions", onlyAuthorsRetract),
				quick("stopped", writtenWhileStopped),
				quick("one-of-two", oneRelayOfTwoIsDown),
				quick("echo", echoesDieAway),
				long("silent", relayFallsSilent),
			)
		})
	}
}

func TestWithTheReference(t *testing.T) {
	playAll(t, relay.SDK,
		long("it-admits-us", referenceAdmitsTheBoxWhichTakesOver),
		quick("we-admit-it", boxAdmitsTheReference),
		quick("switch", operatorSwitches),
	)
}

func TestOperator(t *testing.T) {
	playAll(t, relay.SDK,
		quick("refusal", refusalReachesTheRequester),
		quick("removed", removedGatewayWritesNothing),
		quick("told-why", refusedAuthorsAreToldWhy),
		quick("taking-back", retractingAndOptingOut),
		quick("hand-over", groupIsHandedOver),
		quick("named-hosts", onlyNamedHostsAreContacted),
		quick("defaults", defaultsWorkAgainstADefaultNode),
	)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
