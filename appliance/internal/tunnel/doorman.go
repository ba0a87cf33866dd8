package tunnel

import (
	"encoding/binary"
	"net/netip"

	"github.com/tailscale/wireguard-go/device"
	"github.com/tailscale/wireguard-go/ratelimiter"
	"golang.org/x/time/rate"
)

// A device shakes hands every two minutes, and a slow board manages some hundreds in a second.
const (
	handshakesPerSecond = 20
	handshakeBurst      = 32
)

// doorman keeps handshakes from piling up. It is WireGuard's own defence by cookies (section 5.3 of its
// paper), but in front of the queue, where wireguard-go lets 1,024 buffers of 64 KiB wait to be checked.
type doorman struct {
	cookies         device.CookieChecker
	plain, returned *rate.Limiter // handshakes without and with a cookie
	perAddress      ratelimiter.Ratelimiter
}

func newDoorman(box Key) *doorman {
	d := &doorman{plain: rate.NewLimiter(handshakesPerSecond, handshakeBurst), returned: rate.NewLimiter(2*handshakesPerSecond, handshakeBurst)}
	d.cookies.Init(device.NoisePublicKey(box))
	d.perAddress.Init()
	return d
}

// admit judges an initiation or a response. One that is turned away may get a cookie to come back with.
// Who does not know the box's public key gets nothing.
func (d *doorman) admit(packet []byte, from netip.AddrPort) (ok bool, cookieReply []byte) {
	if !d.cookies.CheckMAC1(packet) {
		return false, nil
	}
	source := addressBytes(from)
	if d.cookies.CheckMAC2(packet, source) {
		return d.perAddress.Allow(from.Addr()) && d.returned.Allow(), nil
	}
	if d.plain.Allow() {
		return true, nil
	}
	if reply, err := d.cookies.CreateReply(packet, firstIndex(packet), source); err == nil {
		cookieReply, _ = binary.Append(nil, binary.LittleEndian, reply)
	}
	return false, cookieReply
}

func (d *doorman) close() { d.perAddress.Close() }

func addressBytes(a netip.AddrPort) []byte {
	b, _ := a.MarshalBinary()
	return b
}
