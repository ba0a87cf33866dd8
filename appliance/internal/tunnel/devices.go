package tunnel

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// maxDevices is how many may be in the tunnel.
const maxDevices = 100

// keepalive, in seconds, keeps open the way back through a NAT that forgets after 30.
const keepalive = 25

// ErrNoDevice is for a device that was revoked meanwhile.
const ErrNoDevice = Mistake("the box has no such device; it may have been revoked already")

// member is what the box keeps of a device. Its private key is not among it.
type member struct {
	Name              string
	Public, Preshared Key
	Address           netip.Addr
	Endpoint          string // as its file named the box
	Added, Handshake  time.Time
}

// Invitation is all that a device needs. Whoever sees it can be that device.
type Invitation struct {
	Device string
	// File is in wg-quick's format, which the apps read from a QR code too.
	File string
	// FileName becomes the tunnel's name in the apps, which take at most 15 of a-z, A-Z, 0-9 and _=+.- before ".conf".
	FileName string
	// Private gives the invitation again, through Recall.
	Private Key
}

func (s state) invite(d member, private Key) Invitation {
	return Invitation{Device: d.Name, Private: private, FileName: fmt.Sprintf("unseenet-%d.conf", d.Address.As4()[3]), File: fmt.Sprintf(`[Interface]
PrivateKey = %s
Address = %s/32
MTU = %d

[Peer]
PublicKey = %s
PresharedKey = %s
AllowedIPs = %s/32
Endpoint = %s
PersistentKeepalive = %d
`, private.Text(), d.Address, mtu, s.Private.public().Text(), d.Preshared.Text(), s.Box, d.Endpoint, keepalive)}
}

// endpoint is where a new device is sent, or empty if the box is on no network.
func (t *Tunnel) endpoint() string {
	if o := t.state.Outside; o.Host != "" {
		return hostPort(o.Host, cmp.Or(o.Port, t.state.Port))
	}
	if a := homeAddress(t.o.Networks()); a.IsValid() {
		return hostPort(a.String(), t.state.Port)
	}
	return ""
}

// Add lets a new device in.
func (t *Tunnel) Add(typedName string) (Invitation, error) {
	name, err := parseName(typedName)
	if err != nil {
		return Invitation{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	next := t.state
	d := member{Name: name, Address: next.Box.Next(), Endpoint: t.endpoint(), Added: t.o.Now()}
	switch {
	case !next.On:
		return Invitation{}, Mistake("the tunnel is off; turn it on first")
	case len(next.Devices) >= maxDevices:
		return Invitation{}, Mistake(fmt.Sprintf("the tunnel takes at most %d devices; revoke one that is no longer used", maxDevices))
	case slices.ContainsFunc(next.Devices, func(other member) bool { return strings.EqualFold(other.Name, name) }):
		return Invitation{}, Mistake("a device has that name already; choose another, or revoke that device to get a new code for it")
	case d.Endpoint == "":
		return Invitation{}, Mistake("the box has no address on a home network, so no device could find it; check its cable, or allow use from outside")
	}
	for slices.ContainsFunc(next.Devices, func(other member) bool { return other.Address == d.Address }) {
		d.Address = d.Address.Next()
	}
	private, err := newKey(t.o.Random)
	if err == nil {
		d.Preshared, err = newKey(t.o.Random)
	}
	if err != nil {
		return Invitation{}, err
	}
	d.Public = private.public()
	next.Devices = append(slices.Clone(next.Devices), d)
	if err = t.save(next); err == nil && t.link != nil {
		err = t.link.add(d)
	}
	if err != nil {
		return Invitation{}, err
	}
	t.o.Log.Info("a device was added to the tunnel")
	return next.invite(d, private), nil
}

// Recall gives an invitation again to one who has its private key, so that the box need not keep that.
func (t *Tunnel) Recall(private Key) (Invitation, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := t.state.find(private.public())
	if i < 0 {
		return Invitation{}, ErrNoDevice
	}
	return t.state.invite(t.state.Devices[i], private), nil
}

// Revoke shuts a device out and cuts its connections, even if that cannot be saved.
func (t *Tunnel) Revoke(public Key) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := t.state.find(public)
	if i < 0 {
		return ErrNoDevice
	}
	if t.link != nil {
		t.link.remove(t.state.Devices[i])
	}
	t.state.Devices = slices.Delete(t.state.Devices, i, i+1)
	t.o.Log.Info("a device was revoked from the tunnel")
	return t.saveNarrowed()
}

func (s state) find(public Key) int {
	return slices.IndexFunc(s.Devices, func(d member) bool { return d.Public == public })
}
