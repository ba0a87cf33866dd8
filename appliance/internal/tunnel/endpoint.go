package tunnel

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tailscale/wireguard-go/device"
)

// maxClaims is far more than can be checked between one initiation and its response.
const maxClaims = 2 * handshakeBurst

// route is the way back to a packet's sender.
type route struct {
	to  netip.AddrPort
	via string // the control message that names the address to which it came
}

// The rest of conn.Endpoint, of which wireguard-go needs the destination alone.
func (route) ClearSrc()             {}
func (route) SrcToString() string   { return "" }
func (route) SrcIP() netip.Addr     { return netip.Addr{} }
func (r route) DstToString() string { return r.to.String() }
func (r route) DstToBytes() []byte  { return addressBytes(r.to) }
func (r route) DstIP() netip.Addr   { return r.to.Addr() }

// firstIndex is the sender's index in a handshake, and the receiver's in any other message.
func firstIndex(packet []byte) uint32 { return binary.LittleEndian.Uint32(packet[4:]) }

// arrival is the endpoint of one received packet. wireguard-go tells it whose the packet is.
type arrival struct {
	route
	bind  *bind
	index uint32
}

// InitiationMessagePublicKey comes before the sender has proved anything.
func (a *arrival) InitiationMessagePublicKey(key [32]byte) {
	if w := a.bind.find(key); w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.claims = append(w.claims[max(0, len(w.claims)+1-maxClaims):], a)
	}
}

// FromPeer follows a packet that was authenticated and is no replay.
func (a *arrival) FromPeer(key [32]byte) {
	if w := a.bind.find(key); w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.handshake.IsZero() || w.session != a.index {
			w.session, w.handshake = a.index, time.Now()
		}
		w.proven, w.heard = a.route, time.Now()
	}
}

// whereabouts is a device's lasting endpoint. This wireguard-go never changes a peer's endpoint,
// so the address changes inside it.
type whereabouts struct {
	route // empty: it stands for no one address

	mu               sync.Mutex
	proven           route
	claims           []*arrival // initiations in the device's name, true or not
	session          uint32
	handshake, heard time.Time
}

// routeOf sends a response to whoever first brought the initiation that it answers, and all else
// to where the device last proved itself. So a forged or replayed initiation moves nothing.
func (w *whereabouts) routeOf(packet []byte) route {
	w.mu.Lock()
	defer w.mu.Unlock()
	if packet[0] != device.MessageResponseType {
		return w.proven
	}
	answered := binary.LittleEndian.Uint32(packet[8:])
	if i := slices.IndexFunc(w.claims, func(a *arrival) bool { return a.index == answered }); i >= 0 {
		return w.claims[i].route
	}
	return route{}
}

func (w *whereabouts) times() (handshake, heard time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.handshake, w.heard
}
