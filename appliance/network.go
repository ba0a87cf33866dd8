package appliance

import (
	"net"

	"unseenet-box/internal/onntp"
)

// torOrder tells the node's process how to use Tor. It is zero without.
type torOrder struct{}

// network is the node's way to others, and theirs to it.
type network struct {
	tor     bool
	dial    onntp.Dialer
	address string
	// visitors are where Tor brings them.
	visitors []net.Listener
}

func (b *Box) network(torOrder) (network, error) { return network{dial: b.Dial}, nil }
