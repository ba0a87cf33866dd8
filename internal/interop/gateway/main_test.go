//go:build slow

// Package gateway_test drives the built gateway as an operator would, between a real node and real relays.
package gateway_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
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
	if os.Getenv(referenceVar) == "" {
		cmd := exec.Command("sh", "-c", `"$(dirname "$(go env GOMOD)")/scripts/install-reference-gateway"`)
		cmd.Stderr = os.Stderr
		programs, err := cmd.Output()
		if err == nil {
			err = os.Setenv(referenceVar, strings.TrimSpace(string(programs)))
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "scripts/install-reference-gateway:", err)
			os.Exit(1)
		}
	}
	rig.Main(m)
}

type story struct {
	name string
	play func(*scene)
}

// playAll gives each story a node of its own, and a group and a front of its own on one relay.
func playAll(t *testing.T, kind relay.Kind, stories ...story) {
	t.Parallel()
	shared := relay.Start(t, kind)
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			story.play(newScene(t, shared.Apart(t), story.name))
		})
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range relay.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			playAll(t, kind,
				story{"takeover", rankOneTakesOverAndGivesWay},
				story{"together", twoGatewaysStartTogether},
				story{"killed-exporting", killedWhileExporting},
				story{"killed-importing", killedWhileImporting},
				story{"journal-lost", journalIsLost},
				story{"cancel-known", func(s *scene) { ownerCancelsBeforeAnotherJoins(s, true) }},
				story{"cancel-unseen", func(s *scene) { ownerCancelsBeforeAnotherJoins(s, false) }},
				story{"rate-limit", rateLimitIsWaitedOut},
				story{"relay-down", relayIsDownWhenDue},
				story{"one-key", oneKeySubmitsTooMuch},
				story{"node-down", nodeIsDownOrPutsOff},
				story{"backlog", backlogIsPagedToItsEnd},
				story{"short-pages", shortPagesCancelNothing},
				story{"clocks", wrongClocksLoseNothing},
				story{"malformed", malformedHoldsUpNothing},
				story{"deletions", onlyAuthorsRetract},
				story{"stopped", writtenWhileStopped},
				story{"one-of-two", oneRelayOfTwoIsDown},
				story{"echo", echoesDieAway},
				story{"silent", relayFallsSilent},
			)
		})
	}
}

func TestWithTheReference(t *testing.T) {
	playAll(t, relay.SDK,
		story{"it-admits-us", referenceAdmitsTheBoxWhichTakesOver},
		story{"we-admit-it", boxAdmitsTheReference},
		story{"switch", operatorSwitches},
	)
}

func TestOperator(t *testing.T) {
	playAll(t, relay.SDK,
		story{"refusal", refusalReachesTheRequester},
		story{"removed", removedGatewayWritesNothing},
		story{"told-why", refusedAuthorsAreToldWhy},
		story{"taking-back", retractingAndOptingOut},
		story{"hand-over", groupIsHandedOver},
		story{"named-hosts", onlyNamedHostsAreContacted},
		story{"defaults", defaultsWorkAgainstADefaultNode},
	)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
