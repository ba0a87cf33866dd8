package wifi

import (
	"context"
	"errors"
	"strings"
	"time"

	"unseenet-box/internal/lazy"
)

// State is how far the box has come.
type State int

// The states.
const (
	Searching State = iota
	// Refused is a network that is in reach, and does not let the box in.
	Refused
	Joined
	// Broken is a wpa_supplicant that does not run.
	Broken
)

const (
	pollGap = 5 * time.Second
	// Left alone, wpa_supplicant shuns an access point that has failed, for up to half an hour.
	nudgeGap = 15 * time.Second
	// A refusal that has not been repeated for so long was a network on its way out of reach.
	refusalLasts = time.Minute
	// A fresh start also resets the radio, whose firmware may have stopped scanning.
	startAfresh = 10 * time.Minute
	silentLimit = 30 * time.Second
)

var (
	errSilent    = errors.New("wpa_supplicant does not answer")
	errFruitless = errors.New("the network has long been out of reach")

	stateLine = lazy.Regexp(`(?m)^wpa_state=([0-9A-Z_]+)$`)
	// WPA2 fails in the handshake. WPA3, a radio that shakes hands itself and a router's list of devices reject earlier.
	refusal = lazy.Regexp(`^<\d>CTRL-EVENT-(SSID-TEMP-DISABLED .* reason=(WRONG_KEY|AUTH_FAILED)$|(AUTH|ASSOC)-REJECT )`)
)

// watch drives one wpa_supplicant, whose answers and events arrive in heard. It returns when that should be started again.
func watch(ctx context.Context, say func(command string), heard <-chan string, state State, report func(State)) error {
	now := time.Now()
	answered, joined, nudged := now, now, now
	var refused time.Time
	if state == Refused {
		refused = now
	}
	poll := time.NewTicker(pollGap)
	defer poll.Stop()
	say("ATTACH")
	say("STATUS")
	for phase := ""; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			switch {
			case time.Since(answered) >= silentLimit:
				return errSilent
			case phase != "COMPLETED" && time.Since(joined) >= startAfresh:
				return errFruitless
			}
			say("STATUS")
		case message := <-heard:
			if refusal().MatchString(message) {
				refused = time.Now()
			}
			if strings.HasPrefix(message, "<") {
				if strings.Contains(message, "CONNECTED") || refusal().MatchString(message) {
					say("STATUS")
				}
				continue
			}
			found := stateLine().FindStringSubmatch(message)
			if found == nil {
				continue
			}
			answered = time.Now()
			// A key that is renewed passes through a handshake, with the link still up.
			if phase == "COMPLETED" && strings.HasSuffix(found[1], "HANDSHAKE") {
				continue
			}
			if found[1] == "COMPLETED" && phase != "COMPLETED" {
				say("SET ps 0") // a radio that saves power misses those who call it
			}
			was := state
			switch phase = found[1]; {
			case phase == "COMPLETED":
				state, joined, nudged, refused = Joined, answered, answered, time.Time{}
			case !refused.IsZero() && time.Since(refused) < refusalLasts:
				state = Refused
			default:
				state = Searching
			}
			if state != was {
				report(state)
			}
			if time.Since(nudged) >= nudgeGap && !underWay(phase) {
				nudged = answered
				say("BSSID_IGNORE clear")
				say("DISABLE_NETWORK all") // it forgets a network's failures only as that is enabled again
				say("ENABLE_NETWORK all")
				say("REASSOCIATE")
			}
		}
	}
}

// underWay is true while a nudge would break off an attempt.
func underWay(phase string) bool {
	return phase == "AUTHENTICATING" || strings.HasPrefix(phase, "ASSOCIAT") || strings.HasSuffix(phase, "HANDSHAKE")
}
