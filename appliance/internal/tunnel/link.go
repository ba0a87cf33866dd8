package tunnel

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/tailscale/wireguard-go/device"
	"github.com/tailscale/wireguard-go/tun"
)

// wireguard is the protocol between a socket and a stack.
type wireguard struct {
	bind   *bind
	device *device.Device
}

// startWireGuard takes over the bind and the stack, even if it fails.
func startWireGuard(b *bind, inner tun.Device, private Key) (*wireguard, error) {
	// Its log names devices and their addresses.
	w := &wireguard{b, device.NewDevice(inner, b, device.NewLogger(device.LogLevelSilent, ""))}
	if err := errors.Join(w.device.SetPrivateKey(device.NoisePrivateKey(private)), w.device.Up()); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *wireguard) add(d member) error {
	return w.device.IpcSet(fmt.Sprintf("public_key=%x\npreshared_key=%x\nallowed_ip=%s/32\nendpoint=%s\n",
		d.Public, d.Preshared, d.Address, d.Public.Text()))
}

func (w *wireguard) remove(d member) {
	w.device.RemovePeer(device.NoisePublicKey(d.Public))
	w.bind.forget(d.Public)
}

func (w *wireguard) close() {
	w.device.Close()
	w.bind.doorman.close()
}

// link is all that exists only while the tunnel is up.
type link struct {
	wireguard *wireguard
	stack     *netstack
	porter    *porter
}

func (t *Tunnel) openLink(s state) (*link, error) {
	udp, err := listenUDP(netip.AddrPortFrom(t.o.Host, s.Port))
	if err != nil {
		return nil, explainPort(s.Port, err)
	}
	b := newBind(udp, s.Private.public(), t.allowed)
	l := &link{porter: newPorter(t.o, t.page)}
	if l.stack, err = newNetstack(s.Box, b.in, b.out, l.porter.accept); err == nil {
		if l.wireguard, err = startWireGuard(b, l.stack, s.Private); err != nil {
			l.stack.destroy()
		}
	}
	if err != nil {
		_ = udp.Close()
		return nil, err
	}
	for _, d := range s.Devices {
		if err := l.add(d); err != nil {
			l.close()
			return nil, err
		}
	}
	return l, nil
}

func (l *link) add(d member) error {
	l.porter.welcome(d.Address)
	return l.wireguard.add(d)
}

// remove resets the device's connections while it can still be told so.
func (l *link) remove(d member) {
	l.porter.dismiss(d.Address)
	l.stack.cut(netip.PrefixFrom(d.Address, 32))
	l.wireguard.remove(d)
}

func (l *link) close() {
	l.porter.close()
	l.stack.cut(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
	l.wireguard.close()
	l.stack.destroy()
}
