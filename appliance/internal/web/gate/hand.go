package gate

import (
	"sync"
	"time"

	"unseenet-box/hw"
)

const (
	// linkLife is that of a link for a box that has an owner. A new box's lasts until it is used.
	linkLife = 15 * time.Minute
	// A browser waits this long for a touch of the box, and stands in others' way for lateness more:
	// a touch that comes too late for its own browser must not go to one that has just turned up.
	waitLife = 2 * time.Minute
	lateness = time.Minute
	// One press ejects a stick, so a new password takes resetPresses, with no pause longer than pressPause.
	resetPresses = 5
	pressPause   = 3 * time.Second
)

// hand is what the box knows of who holds it.
type hand struct {
	mu sync.Mutex

	link     digest
	linkMade time.Time

	// waiter is the secret of the last browser to ask for a touch. Until crowded, an earlier one may wait too.
	waiter         string
	until, crowded time.Time
	presses        int
	pressed        time.Time
}

func (h *hand) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.link, h.waiter = digest{}, ""
}

// links gives a new one-time link, at each of the page's addresses. The last one ends.
func (g *Gate) links() ([]string, error) {
	key, err := g.draw()
	if err != nil {
		return nil, err
	}
	g.hand.mu.Lock()
	g.hand.link, g.hand.linkMade = digestOf(key), g.o.Now()
	g.hand.mu.Unlock()
	var links []string
	for _, origin := range g.o.Origins() {
		links = append(links, origin+"/claim?key="+key)
	}
	return links, nil
}

// linkFits needs no throttle, since a key has 128 bits. So no stranger can delay the owner here.
func (g *Gate) linkFits(key string, spend bool) bool {
	claimed, h := g.Claimed(), &g.hand
	h.mu.Lock()
	defer h.mu.Unlock()
	fits := h.link == digestOf(key) && (!claimed || g.o.Now().Sub(h.linkMade) < linkLife)
	if fits && spend {
		h.link = digest{}
	}
	return fits
}

// grant lets one browser choose the password, and no longer any that could before.
func (g *Gate) grant(secret string) {
	g.o.Server.sessions.end(func(_ digest, s session) bool { return s.holds })
	g.o.Server.sessions.put(secret, session{holds: true, salt: string(g.password.Load().Salt), used: g.o.Now()})
}

// await has a browser wait for a touch. One that is waiting keeps its secret; any other gets the fresh one.
func (h *hand) await(has, fresh string, now time.Time) (tookFresh bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if tookFresh = !h.isWaiter(has); tookFresh {
		if h.waiter != "" {
			h.crowded = h.until.Add(lateness)
		}
		h.waiter = fresh
	}
	h.until, h.presses = now.Add(waitLife), 0
	return tookFresh
}

func (h *hand) isWaiter(secret string) bool {
	return h.waiter != "" && digestOf(secret) == digestOf(h.waiter)
}

// waiting is how things stand for one browser.
type waiting string

const (
	ready     waiting = "ready"
	crowded   waiting = "crowded"
	displaced waiting = "displaced"
	lapsed    waiting = "lapsed"
)

func (h *hand) standing(secret string, now time.Time) waiting {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch own := h.isWaiter(secret); {
	case h.waiter == "" || now.After(h.until) && (!own || now.After(h.crowded)):
		return lapsed
	case !own:
		return displaced
	case now.Before(h.crowded):
		return crowded
	}
	return ready
}

// touch counts for a browser only while it alone waits, for the box cannot see whose hand it is.
func (g *Gate) touch(needed int) {
	h, now := &g.hand, g.o.Now()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiter == "" || now.After(h.until) || now.Before(h.crowded) {
		return
	}
	if now.Sub(h.pressed) > pressPause {
		h.presses = 0
	}
	h.pressed = now
	if h.presses++; h.presses >= needed {
		g.grant(h.waiter)
		h.waiter = ""
	}
}

func (g *Gate) onImage() bool { return g.o.Board.Boot != "" }

// takesStick is false once there is an owner: the whole household plugs in sticks.
func (g *Gate) takesStick() bool { return g.onImage() && g.o.Board.Sticks != nil && !g.Claimed() }

func (g *Gate) takesButton() bool { return g.onImage() && g.o.Board.Button != nil }

// Pressed is told of the board's button.
func (g *Gate) Pressed(p hw.Press) {
	switch {
	case p != hw.ShortPress:
	case g.Claimed():
		g.touch(resetPresses)
	default:
		g.touch(1)
	}
}

// Plugged is told of each stick. One that was in at the start shows nobody's hand.
func (g *Gate) Plugged(stick hw.Stick) {
	if g.takesStick() && !stick.WasIn() {
		g.touch(1)
	}
}
