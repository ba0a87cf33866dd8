package appliance

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"

	"unseenet-box/appliance/internal/tor"
	"unseenet-box/internal/onntp"
	"unseenet-box/node"
)

// torOrder tells the node's process how to use Tor. It is zero without.
type torOrder struct {
	Door tor.Door
	// Held is true while Tor is wanted and may not start. Nothing is dialled then.
	Held bool
	// Address is the onion service's, or "". With one there is a socket for its visitors.
	Address  string
	visitors *os.File
	// status does not reach a child.
	status func() tor.Status
	// Direct are the addresses that the owner wants dialled outside Tor.
	Direct []string
}

// network is the node's way to others, and theirs to it.
type network struct {
	tor     bool
	dial    onntp.Dialer
	address string
	// visitors are where Tor brings them.
	visitors []net.Listener
}

func (b *Box) network(order torOrder) (network, error) {
	if order.Held {
		return network{tor: true, dial: func(context.Context, string) (net.Conn, error) { return nil, onntp.ErrTorDown }}, nil
	}
	if order.Door == "" {
		return network{dial: b.Dial}, nil
	}
	throughTor, err := order.Door.Dialer(b.Random)
	if err != nil {
		return network{}, err
	}
	n := network{tor: true, address: order.Address, dial: func(ctx context.Context, address string) (net.Conn, error) {
		if slices.Contains(order.Direct, address) {
			return b.Dial(ctx, address)
		}
		return throughTor(ctx, address)
	}}
	if order.visitors != nil {
		l, err := tor.Accept(order.visitors)
		if err != nil {
			return network{}, err
		}
		n.visitors = append(n.visitors, l)
	}
	return n, nil
}

// directPeers are those that the owner has let out of Tor (UN-RFC 0064 section 2.2).
func directPeers(s node.Settings) (addresses []string) {
	for _, peer := range s.Peers {
		if s.Tor.DirectPeers && !onntp.IsOnion(peer.Address) {
			addresses = append(addresses, peer.Address)
		}
	}
	return addresses
}

func (b *Box) checkRoutes(s node.Settings, o RunOptions) error {
	warnings, err := routeProblems(s, o.NoTor)
	for _, warning := range warnings {
		b.warn(warning)
	}
	return err
}

// routeProblems refuses a node that the box has no way to, and warns of ways that hide less.
func routeProblems(s node.Settings, noTor bool) (warnings []string, err error) {
	for _, peer := range s.Peers {
		switch onion := onntp.IsOnion(peer.Address); {
		case onion && noTor:
			return nil, fmt.Errorf("the peer %q has an onion address, which only Tor can reach; leave --no-tor out, or remove that [[peer]] from the settings", peer.Name)
		case onion || noTor:
		case s.Tor.DirectPeers:
			warnings = append(warnings, fmt.Sprintf("the peer %q is dialled without Tor and without encryption, and learns where this box is", peer.Name))
		default:
			warnings = append(warnings, fmt.Sprintf("the peer %q has no onion address, so it is dialled through a Tor exit, which can read along and reaches no private address; "+
				"to dial it directly, set direct_peers = true in [tor]", peer.Name))
		}
	}
	if i := slices.IndexFunc(s.Network.Sources, onntp.IsOnion); i >= 0 && noTor {
		return nil, fmt.Errorf("source %d in [network] has an onion address, which only Tor can reach; leave --no-tor out, or remove that source", i+1)
	}
	if noTor && len(s.Tor.Bridges) > 0 {
		warnings = append(warnings, "the bridges are not used, because of --no-tor")
	}
	return warnings, nil
}
