package settings

import (
	"fmt"
	"strings"
	"time"

	"unseenet-box/internal/torconf"
)

// Tor says how the box reaches the network.
type Tor struct {
	// Program is the Tor that the box starts, and TransportProgram speaks to its bridges. Each is found if it is "".
	Program, TransportProgram string
	Bridges                   []torconf.Bridge
	// Control and Socks are those of a running Tor. If either is set, the box starts none.
	Control, Socks torconf.Endpoint
	Password       string
	// Patience is how long a first try to connect may go without progress.
	Patience time.Duration
	// DirectPeers has the peers without an onion address dialled outside Tor (UN-RFC 0064 section 2.2).
	DirectPeers bool
}

func defaultTor() Tor { return Tor{Patience: 5 * time.Minute} }

func (s *Settings) readTor(all tables) {
	t, tor := all.tor, &s.Tor
	tor.Program = t.line("program", "", maxText)
	tor.Bridges = t.bridges("bridges")
	if tor.TransportProgram = t.line("transport_program", "", maxText); strings.ContainsAny(tor.TransportProgram, " ") {
		t.fail("transport_program", "must be a path without spaces or flags, for Tor takes no other")
	}
	tor.Control, tor.Socks = t.endpoint("control"), t.endpoint("socks")
	tor.Password = t.line("password", "", maxArgument)
	tor.Patience = time.Duration(t.whole("patience", int64(tor.Patience/time.Second), 5, 3600)) * time.Second
	tor.DirectPeers = t.boolean("direct_peers", false)

	if tor.Control.IsSet() && !tor.Control.OnThisMachine() {
		t.fail("control", "must be on this machine, for the onion key is sent there unencrypted; for a Tor elsewhere, set socks alone")
	}
	if tor.Password != "" && !t.has("control") {
		t.fail("password", `is for a running Tor; add a line like control = "127.0.0.1:9051", or remove it`)
	}
	for _, key := range []string{"program", "bridges", "transport_program"} {
		given := t.has(key) && t.values[key] != "" && (key != "bridges" || len(tor.Bridges) > 0)
		if given && (tor.Control.IsSet() || tor.Socks.IsSet()) {
			t.fail(key, "is for a Tor that the box starts, and a running one would not heed it; remove it, or remove control and socks")
		}
	}
	// A box that missed its bridges, misspelt or misplaced, would be seen to use Tor.
	for _, other := range []*table{all.root, all.node, all.limits, all.blobs, all.operator, all.network, all.card} {
		if _, given := other.values["bridges"]; given {
			other.fail("bridges", "has no effect there; move it under [tor]")
			delete(other.values, "bridges")
		}
	}
	for _, key := range t.unknown() {
		t.fail(key, "is not a setting of Tor; "+t.suggest(key, nil))
		delete(t.values, key)
	}
}

func (t *table) endpoint(key string) torconf.Endpoint {
	text := t.numeral(key, "")
	if text == "" {
		return torconf.Endpoint{}
	}
	endpoint, err := torconf.ParseEndpoint(text)
	if err != nil {
		t.fail(key, err.Error())
	}
	return endpoint
}

// bridges reads a list of lines, or one text of them.
func (t *table) bridges(key string) []torconf.Bridge {
	if !t.has(key) {
		return nil
	}
	var lines []string
	for _, item := range t.items(key) {
		lines = append(lines, fmt.Sprint(item))
	}
	bridges, err := torconf.ParseBridges(strings.Join(lines, "\n"))
	if err != nil {
		t.fail(key, err.Error())
	}
	return bridges
}
