package tunnel

import (
	"net/netip"
	"time"
)

// connectedFor lets two keepalives be lost.
const connectedFor = (3*keepalive + 5) * time.Second

// Status is the tunnel as its owner sees it.
type Status struct {
	On bool
	// Problem is why it does not run although it is on, or why its devices are gone; with the remedy.
	Problem error
	// Unsaved is true while the tunnel is narrower than its record, which a restart would bring back.
	Unsaved bool
	Port    uint16
	// Box is the box's address inside the tunnel, and Home its address on the home network. Either may be missing.
	Box, Home netip.Addr
	// Outside is the home's name or address as the owner gave it, or empty. OutsidePort is the router's.
	Outside     string
	OutsidePort uint16
	// Endpoint is where devices find the box now, or empty.
	Endpoint string
	Devices  []Device
}

// Page is the page's address inside the tunnel.
func (s Status) Page() string { return "http://" + s.Box.String() + "/" }

// Node is the node's address inside the tunnel.
func (s Status) Node() string { return netip.AddrPortFrom(s.Box, nodePort).String() }

// Device is one that may use the tunnel.
type Device struct {
	Name    string
	Public  Key
	Address netip.Addr
	// Endpoint is where its file said that the box is.
	Endpoint string
	// Handshake is zero if it never came.
	Added, Handshake time.Time
	Connected        bool
}

// Status tells how things stand.
func (t *Tunnel) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteHandshakes()
	s := Status{
		On: t.state.On, Problem: t.problem, Unsaved: t.unsaved, Port: t.state.Port, Box: t.state.Box, Home: homeAddress(t.o.Networks()),
		Outside: t.state.Outside.String(), OutsidePort: t.state.Outside.Port, Endpoint: t.endpoint(),
	}
	if s.OutsidePort == 0 {
		s.OutsidePort = s.Port
	}
	for _, d := range t.state.Devices {
		_, heard := t.times(d)
		s.Devices = append(s.Devices, Device{
			Name: d.Name, Public: d.Public, Address: d.Address, Endpoint: d.Endpoint, Added: d.Added, Handshake: d.Handshake,
			Connected: !heard.IsZero() && time.Since(heard) < connectedFor,
		})
	}
	return s
}

func (t *Tunnel) times(d member) (handshake, heard time.Time) {
	if t.link != nil {
		if w := t.link.wireguard.bind.find(d.Public); w != nil {
			return w.times()
		}
	}
	return handshake, heard
}

// noteHandshakes counts back from now, so that a date is right even if the clock was set after it.
func (t *Tunnel) noteHandshakes() {
	for i, d := range t.state.Devices {
		if handshake, _ := t.times(d); !handshake.IsZero() {
			t.state.Devices[i].Handshake = t.o.Now().Add(-time.Since(handshake)).Round(time.Second)
		}
	}
}
