//go:build slow

// Package gateway_test drives the built gateway as an operator would, between a real node and the real
// servers of each network.
package gateway_test

import (
	"flag"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/relay"
	"unseenet-box/internal/interop/rig"
	"unseenet-box/internal/interop/synapse"
)

const referenceVar = "RIG_REFERENCE_GATEWAY"

// patience covers the longest wait that is tested, which is a minute, on a busy machine.
const patience = 4 * time.Minute

func TestMain(m *testing.M) {
	// Some tests wait out a stagger or a rate limit, so all run at once however few the cores.
	_ = flag.Set("test.parallel", "64")
	relay.Install()
	synapse.Install()
	inn.Install()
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

func playOnNostr(t *testing.T, kind relay.Kind, stories ...story) {
	t.Parallel()
	shared := relay.Start(t, kind)
	playAll(t, func(s *scene) *scene { return s.onNostr(shared) }, stories...)
}

// playAll gives each story a node of its own, and by place a group and a tap of its own on one server.
func playAll(t *testing.T, place func(*scene) *scene, stories ...story) {
	turns := make(chan struct{}, 5)
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			t.Parallel()
			if !story.waits {
				turns <- struct{}{}
				defer func() { <-turns }()
			}
			story.play(place(newScene(t, story.name)))
		})
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range relay.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			playOnNostr(t, kind,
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
				quick("backlog", func(s *scene) { backlogIsPagedToItsEnd(s, 600) }),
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
	playOnNostr(t, relay.SDK,
		long("it-admits-us", referenceAdmitsTheBoxWhichTakesOver),
		quick("we-admit-it", boxAdmitsTheReference),
		quick("switch", operatorSwitches),
		quick("portal-switch", portalIsTakenOverFromTheReference),
	)
}

func TestOperator(t *testing.T) {
	playOnNostr(t, relay.SDK,
		quick("refusal", refusalReachesTheRequester),
		quick("removed", removedGatewayWritesNothing),
		quick("told-why", refusedAuthorsAreToldWhy),
		quick("taking-back", retractingAndOptingOut),
		quick("hand-over", groupIsHandedOver),
		quick("named-hosts", onlyNamedHostsAreContacted),
		quick("threads", threadsCrossBothWays),
		quick("portal", portalFollowsTheManifest),
		quick("defaults", defaultsWorkAgainstADefaultNode),
	)
}

func TestMatrix(t *testing.T) {
	t.Parallel()
	server := synapse.Start(t)
	// Until this story has met the limit, the others would slow Synapse down so that it never does.
	var alone sync.Mutex
	t.Run("at-once", func(t *testing.T) {
		alone.Lock()
		met := sync.OnceFunc(alone.Unlock)
		defer met()
		t.Parallel()
		defaultLimitsAreWaitedOut(newScene(t, "at-once").onMatrix(server), met)
	})
	place := func(s *scene) *scene {
		alone.Lock()
		defer alone.Unlock()
		return s.onMatrix(server)
	}
	playAll(t, place,
		long("it-admits-us", referenceAdmitsTheBoxWhichTakesOver),
		long("it-takes-over", referenceTakesOver),
		long("five-rooms", limitOnJoiningIsWaitedOut),
		long("one-of-three", oneNetworkOfThreeFails),
		long("backlog", historyStaysAndBacklogCrosses),
		quick("threads", threadsCrossBothWays),
		quick("killed-exporting", killedWhileExporting),
		quick("killed-importing", killedWhileImporting),
		quick("switch", operatorSwitches),
		quick("repeated", repeatedEventCrossesOnce),
		quick("told-to-wait", thirdOfTenIsToldToWait),
		quick("gap", gapOfALimitedSyncIsFilled),
		quick("edits", redactionAfterARestartTakesTheEdits),
		quick("reactions", reactionsCrossBothWays),
		quick("login", operatorSignsIn),
		quick("invitations", invitationsGoOnTheDesk),
		quick("encrypted", encryptionStopsBothWays),
		quick("portal", portalFollowsTheManifest),
		quick("portal-switch", portalIsTakenOverFromTheReference),
	)
}

func TestUsenet(t *testing.T) {
	t.Parallel()
	server := inn.Start(t, inn.Options{})
	playAll(t, func(s *scene) *scene { return s.onUsenet(server) },
		quick("backlog", func(s *scene) { backlogIsPagedToItsEnd(s, 1100) }),
		quick("at-once", manyAreSubmittedAtOnce),
		quick("threads", threadsCrossBothWays),
		quick("killed-exporting", killedWhileExporting),
		quick("killed-importing", killedWhileImporting),
		quick("switch", operatorSwitches),
		quick("crosspost", crosspostCrossesOnce),
		quick("no-archive", unarchivedArticlesExpire),
		quick("cancels", onlyProvenCancelsCount),
		quick("own-cancel", exportIsCancelled),
		quick("line-breaks", subjectsStayOneHeader),
	)
}

func TestUsenetWithALogin(t *testing.T) {
	t.Parallel()
	server := inn.Start(t, inn.Options{TLS: true, User: newsUser, Password: newsPassword})
	playAll(t, func(s *scene) *scene { return s.onUsenet(server) },
		quick("implicit", func(s *scene) { signsInOverTLS(s, "implicit", server.TLSAddr) }),
		quick("starttls", func(s *scene) { signsInOverTLS(s, "starttls", server.Addr) }),
		quick("no-capabilities", providerCannotListItsCapabilities),
	)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
