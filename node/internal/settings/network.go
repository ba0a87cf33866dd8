package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unseenet-box/internal/nodelist"
)

// SourcePrefix begins the name of every source, and of no peer.
const SourcePrefix = "source:"

// maxSources is far above need: each source costs connections and a daily reconciliation.
const maxSources = 32

// Network says which nodes a box reads from and posts to as a client would.
type Network struct {
	// Chosen is set if the owner named the sources, be it none. Sources are then their addresses, as host:port.
	Chosen  bool
	Sources []string
	// Announced is how many announced nodes are among the sources otherwise (UN-RFC 0055 section 5.5).
	Announced int
	// Watch has the sources tell of new articles as they come (UN-RFC 0008 section 2).
	Watch bool
}

func defaultNetwork() Network { return Network{Announced: 3, Watch: true} }

func (s *Settings) readNetwork(all tables) {
	t, n := all.network, &s.Network
	if n.Chosen = t.has("sources"); n.Chosen {
		n.Sources = t.addresses("sources")
	}
	n.Announced = int(t.whole("announced_nodes", int64(n.Announced), 0, maxSources))
	if n.Chosen && n.Announced > 0 && t.has("announced_nodes") {
		t.warn("announced_nodes", "has no effect while sources is set; remove one of the two")
	}
	n.Watch = t.boolean("watch", n.Watch)
}

// addresses reads a list of nodes' addresses, or one text of them, each once.
func (t *table) addresses(key string) (list []string) {
	var texts []string
	for _, item := range t.items(key) {
		text, ok := item.(string)
		if !ok {
			t.fail(key, `must be a list of addresses in quotes, or [] for none`)
			return nil
		}
		texts = append(texts, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	}
	if len(texts) > maxSources {
		t.fail(key, fmt.Sprintf("has %d addresses, and %d is the most", len(texts), maxSources))
		return nil
	}
	for i, text := range texts {
		switch address, err := nodelist.ParseAddress(text); {
		case errors.Is(err, nodelist.ErrScheme):
			t.warn(key, fmt.Sprintf("has an address in place %d that is left out: %v; use the node's onion address", i+1, err))
		case err != nil:
			t.fail(key, fmt.Sprintf("has no address in place %d: %v", i+1, err))
		case !address.IsOnion() && !strings.ContainsAny(text, ":."):
			// Such as "none", "auto", or an onion address without its ending.
			t.fail(key, fmt.Sprintf("has no address in place %d: it lacks .onion or a port; write [] for no sources, or remove the line for the network's own", i+1))
		case !slices.Contains(list, address.HostPort()):
			if list = append(list, address.HostPort()); address.IsOnion() {
				t.needsTor(key, fmt.Sprintf("has an onion address in place %d", i+1), "source")
			}
		}
	}
	return list
}
