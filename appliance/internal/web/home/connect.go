package home

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"unseenet-box/appliance/internal/web"
)

// ErrNotYet is from SetLAN: the choice is saved, and waits for the node to stop.
var ErrNotYet = errors.New("the node has not yet started again")

// Ways are the node's addresses. One that there is not is "".
type Ways struct {
	// Here is for programs on the box's own machine, and is "" while the node is down.
	Here string
	// Onion has no port, since it is the usual one.
	Onion, Tunnel string
	// Shared is set if the home's network may connect. Fixed is set if that is not the page's to change.
	Shared, Fixed bool
	// Machine are this machine's addresses.
	Machine []netip.Addr
}

// connecting is what connect.html shows.
type connecting struct {
	Facts
	Here, Onion, Tunnel way
	LAN                 []way
}

// way is an address, in the pieces that programs ask for.
type way struct{ Address, Host, Port string }

func wayTo(address string) way {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return way{address, address, "119"}
	}
	return way{address, host, port}
}

// lanWays gives only the address by which the browser came, if it is one of them, for that is known to work.
func lanWays(w Ways, r *http.Request) (ways []way) {
	const most = 3
	here, err := netip.ParseAddrPort(w.Here)
	switch {
	case !w.Shared || err != nil:
		return nil
	case !here.Addr().IsLoopback():
		return []way{wayTo(w.Here)}
	}
	addresses := slices.DeleteFunc(slices.Clone(w.Machine), func(a netip.Addr) bool { return !a.IsPrivate() })
	slices.SortFunc(addresses, netip.Addr.Compare) // IPv4 first
	if came, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		if at := came.AddrPort().Addr().Unmap(); slices.Contains(addresses, at) {
			addresses = []netip.Addr{at}
		}
	}
	for _, a := range addresses[:min(len(addresses), most)] {
		ways = append(ways, wayTo(netip.AddrPortFrom(a, here.Port()).String()))
	}
	return ways
}

func (s *screens) showConnect(w http.ResponseWriter, r *http.Request) { s.drawConnect(w, r, "") }

func (s *screens) drawConnect(w http.ResponseWriter, r *http.Request, problem string) {
	f := s.Facts()
	frame := web.Frame{Title: "Connect an app", Section: web.Home, Back: web.Link{To: "/", Text: "Home"}, Style: style, Problem: problem}
	s.connect.Show(w, r, frame, connecting{f, wayTo(f.Ways.Here), wayTo(f.Ways.Onion), wayTo(f.Ways.Tunnel), lanWays(f.Ways, r)})
}

func (s *screens) switchLAN(w http.ResponseWriter, r *http.Request) {
	on := r.PostFormValue("lan") == "on"
	err := s.SetLAN(r.Context(), on)
	switch shared := s.Facts().Ways.Shared; {
	case errors.Is(err, ErrNotYet):
		web.Done(w, r, "/connect", "Saved. It holds once the node has started again; look again in a minute.")
	case err != nil:
		s.drawConnect(w, r, err.Error())
	case on && shared:
		web.Done(w, r, "/connect", "Devices on your home network can now connect.")
	case on:
		s.drawConnect(w, r, "the box has not opened its port to the home network, which another program may be using; the log says more")
	case shared:
		s.drawConnect(w, r, "the node is still open to the home network; look again in a moment")
	default:
		web.Done(w, r, "/connect", "Devices on your home network can no longer connect.")
	}
}
