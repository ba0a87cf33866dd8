//go:build slow

package gateway_test

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"unseenet-box/internal/interop/inn"
	"unseenet-box/internal/interop/relay"
)

type cableState int

const (
	sound cableState = iota
	// hanging takes connections and says nothing.
	hanging
	down
)

// cable leads to any server.
type cable struct {
	addr string

	mu    sync.Mutex
	state cableState
	conns []net.Conn
}

func layCable(t *testing.T, server string) *cable {
	c := new(cable)
	t.Cleanup(func() { c.set(down) })
	c.addr = listen(t, func(client net.Conn) {
		c.mu.Lock()
		state := c.state
		c.conns = append(c.conns, client)
		c.mu.Unlock()
		if state == hanging {
			return
		}
		defer client.Close()
		if state == down {
			return
		}
		far, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(far, client) // either may hang up
			_ = far.Close()
		}()
		_, _ = io.Copy(client, far)
	})
	return c
}

// set hangs up on all who are connected.
func (c *cable) set(state cableState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.state, c.conns = state, nil
}

// lane is one network of a gateway that serves several, with all that should have crossed.
type lane struct {
	*scene
	*cable
	in, out []string
}

func (l *lane) exchange(word string) {
	l.in, l.out = append(l.in, "in "+word), append(l.out, "out "+word)
	l.say("in " + word)
	l.submit("out " + word)
}

// serveAll gives a gateway the scenes' groups besides its own, each behind a cable.
func serveAll(g *gateway, others ...*scene) (lanes []*lane) {
	wire := func(on *gateway) {
		key := map[string]string{"nostr": "relay", "matrix": "homeserver", "usenet": "server"}[on.network]
		url := on.section[key]
		server := strings.Trim(url[strings.LastIndex(url, "/")+1:], `"`)
		l := &lane{scene: on.s, cable: layCable(g.s.t, server)}
		on.section[key], lanes = strings.Replace(url, server, l.addr, 1), append(lanes, l)
	}
	wire(g)
	for _, s := range others {
		same := *g
		same.s = s
		s.far.enrol(&same)
		wire(same.own())
		g.more += table(same.network, same.section)
	}
	return lanes
}

func oneNetworkOfThreeFails(s *scene) {
	// Before then, the gateway has not given up on a silent homeserver or news server.
	const silence = 2 * time.Minute
	g := s.newGateway(0).own()
	lanes := serveAll(g, s.onNostr(relay.Start(s.t, relay.SDK)), s.onUsenet(inn.Start(s.t, inn.Options{})))
	g.do("create-groups")
	for i, failing := range lanes {
		others := slices.Delete(slices.Clone(lanes), i, i+1)
		othersGoOn := func(word string) {
			for _, l := range lanes {
				l.exchange(word + " " + failing.group)
			}
			for _, l := range others {
				l.comesToHold(l.in, l.out)
			}
			failing.holds(failing.in[:2*i], failing.out[:2*i])
		}
		failing.set(hanging)
		began, p := time.Now(), g.run()
		if othersGoOn("while it hangs in"); time.Since(began) > silence {
			s.t.Errorf("the others waited for %s", failing.group)
		}
		failing.set(down)
		othersGoOn("while it is down in")
		failing.set(sound)
		failing.comesToHold(failing.in, failing.out)
		p.stop()
	}

	// A single pass fails for the network that is down, unless another is named.
	matrix, usenet := lanes[0], lanes[2]
	matrix.set(down)
	usenet.exchange("in one pass")
	g.fails(matrix.group, "import-once")
	usenet.holds(usenet.in, usenet.out)
	usenet.exchange("by name")
	g.do("-n", "usenet", "import-once")
	usenet.holds(usenet.in, usenet.out)
}
