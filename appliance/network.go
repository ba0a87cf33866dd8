package appliance

import (
	"cmp"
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
	for _, peer := range s.Peers() {
		if s.Tor().DirectPeers && !onntp.IsOnion(peer.Address) {
			addresses = append(addresses, peer.Address)
		}
	}
	return addresses
}

func (b *Box) checkRoutes(s node.Settings, file []byte, o RunOptions) error {
	if err := unreachable(file, o.NoTor); err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(b.Config, "the box's settings"), err)
	}
	for _, warning := range routeWarnings(s, o.NoTor) {
		b.warn(warning)
	}
	return nil
}

// unreachable refuses the first node in a node.toml that the box has no way to.
func unreachable(file []byte, noTor bool) error {
	if !noTor {
		return nil
	}
	doc, err := node.OpenSettings(file)
	if onions := doc.NeedsTor(); len(onions) > 0 {
		return onions[0]
	}
	return err
}

// routeWarnings are of ways that hide less.
func routeWarnings(s node.Settings, noTor bool) (warnings []string) {
	for _, peer := range s.Peers() {
		switch {
		case onntp.IsOnion(peer.Address) || noTor:
		case s.Tor().DirectPeers:
			warnings = append(warnings, fmt.Sprintf("the peer %q is dialled without Tor and without encryption, and learns where this box is", peer.Name))
		default:
			warnings = append(warnings, fmt.Sprintf("the peer %q has no onion address, so it is dialled through a Tor exit, which can read along and reaches no private address; "+
				"to dial it directly, set direct_peers = true in [tor]", peer.Name))
		}
	}
	if noTor && len(s.Tor().Bridges) > 0 {
		warnings = append(warnings, "the bridges are not used, because of --no-tor")
	}
	return warnings
}
