package lan

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"unseenet-box/appliance/internal/lan/dhcp"
	"unseenet-box/appliance/internal/lan/wifi"
	"unseenet-box/internal/idle"
)

const (
	// claimAgain is the pause while another machine has the fixed address.
	claimAgain = 10 * time.Second
	// A radio's firmware can hang and still say that it has joined. One that gets no address for so long is started afresh.
	deafAfter = 10 * time.Minute
)

// link is an interface.
type link struct {
	net.Interface
	carrier bool
	// radio keeps Wi-Fi joined, and addresser runs while the link is to have an address.
	radio, addresser *task
	lease            dhcp.Lease
	// last is the address to ask for when the link returns.
	last netip.Addr
	// taken is set while another machine has the fixed address.
	taken bool
	// unanswered is since when a radio has been joined without an address.
	unanswered time.Time
}

// wireless goes by the kernel's own names, which nothing on the image changes.
func (l *link) wireless() bool { return strings.HasPrefix(l.Name, "wlan") }

// metric ranks the link's routes: the lowest wins.
func (l *link) metric() int {
	if l.wireless() {
		return 1<<20 + l.Index
	}
	return l.Index
}

func hasCarrier(a *netlink.LinkAttrs) bool {
	const all = unix.IFF_UP | unix.IFF_LOWER_UP | unix.IFF_RUNNING
	return a.RawFlags&all == all
}

// watchLinks follows the kernel's news, so that even a short drop of a link ends its lease.
func (h *home) watchLinks(ctx context.Context) {
	for ctx.Err() == nil {
		news, done := make(chan netlink.LinkUpdate), make(chan struct{})
		if err := netlink.LinkSubscribeWithOptions(news, done, netlink.LinkSubscribeOptions{ListExisting: true}); err != nil {
			h.Log.Error("cannot watch the network's links", "why", err)
		} else {
			h.follow(ctx, news)
		}
		close(done)
		idle.Sleep(ctx, time.Second)
	}
}

func (h *home) follow(ctx context.Context, news <-chan netlink.LinkUpdate) {
	for {
		select {
		case <-ctx.Done():
			return
		case update, ok := <-news:
			if !ok {
				return
			}
			h.change(ctx, func() {
				if l := h.links[update.Attrs().Index]; l != nil && !hasCarrier(update.Attrs()) {
					h.leave(l)
				}
				h.survey(ctx)
			})
		}
	}
}

// survey brings h.links in line with the kernel's.
func (h *home) survey(ctx context.Context) {
	all, err := netlink.LinkList()
	if err != nil {
		h.Log.Warn("cannot list the network's links", "why", err)
		return
	}
	present := map[int]*link{}
	for _, found := range all {
		a := found.Attrs()
		ethernet := a.EncapType == "ether" && len(a.HardwareAddr) == 6 && (found.Type() == "device" || found.Type() == "veth")
		l := h.links[a.Index]
		if ethernet && l == nil {
			l = &link{Interface: net.Interface{Index: a.Index, Name: a.Name}}
			h.warn(l.prepare())
		}
		if ethernet {
			l.HardwareAddr, l.carrier, present[a.Index] = a.HardwareAddr, hasCarrier(a), l
		}
		// wpa_supplicant raises the radio, which stays off without it.
		if a.Flags&net.FlagUp == 0 && (a.Flags&net.FlagLoopback != 0 || ethernet && !l.wireless()) {
			h.warn(netlink.LinkSetUp(found))
		}
	}
	for index, l := range h.links {
		if present[index] == nil {
			l.radio.stop()
			l.addresser.stop()
		}
	}
	h.links = present
	h.arrange(ctx)
}

// arrange starts and stops the work on each link.
func (h *home) arrange(ctx context.Context) {
	needsRadio, fixedGiven := h.order.Settings.WiFi.Name != "", false
	var addressed []*link
	for _, l := range h.preferred() {
		if h.deaf(l) {
			h.Log.Warn("Wi-Fi is joined but gives no address, and is started again")
			l.radio.stop()
			l.radio = nil
		}
		if l.wireless() && needsRadio {
			if needsRadio = false; l.radio == nil {
				h.wifi = wifi.Searching
				l.radio = start(ctx, h.radioOf(l.Name))
			}
		}
		if !h.connected(l) || fixedGiven {
			h.leave(l)
			continue
		}
		addressed, fixedGiven = append(addressed, l), h.fixed.Address.IsValid() // one address is on one link at a time
	}
	// This comes last, or a link that still had the fixed address would answer the probe for it.
	for _, l := range addressed {
		if l.addresser == nil {
			l.addresser = start(ctx, h.addresserOf(l))
		}
	}
}

// deaf must be asked every so often.
func (h *home) deaf(l *link) bool {
	if !l.wireless() || !h.connected(l) || h.fixed.Address.IsValid() || dhcp.IsHost(l.lease.Address) {
		l.unanswered = time.Time{}
		return false
	}
	l.unanswered = cmp.Or(l.unanswered, time.Now())
	return time.Since(l.unanswered) >= deafAfter
}

func (h *home) connected(l *link) bool {
	return l.carrier && (!l.wireless() || l.radio != nil && h.wifi == wifi.Joined)
}

func (h *home) radioOf(name string) func(context.Context) {
	settings := h.order.Settings.WiFi
	radio := wifi.Radio{Interface: name, Dir: h.order.Dir, Command: h.order.Supplicant, Log: h.Log, Network: wifi.Network{
		SSID: settings.Name, Password: settings.Password, Key: settings.key(), Country: settings.country(), Hidden: settings.Hidden,
	}}
	return func(ctx context.Context) {
		radio.Run(ctx, func(state wifi.State) { h.change(ctx, func() { h.wifi = state }) })
	}
}

func (h *home) addresserOf(l *link) func(context.Context) {
	wire := dhcp.Interface(l.Interface)
	client := dhcp.Client{Wire: &wire, MAC: l.HardwareAddr, Last: l.last, Log: h.Log, Name: func() string { return *h.name.Load() }}
	return func(ctx context.Context) {
		client.Use = func(lease dhcp.Lease) { h.change(ctx, func() { h.use(l, lease) }) }
		if !h.fixed.Address.IsValid() {
			client.Run(ctx)
			return
		}
		for !wire.Claim(ctx, h.fixed.Address.Addr()) {
			h.change(ctx, func() { l.taken = true })
			if !idle.Sleep(ctx, claimAgain) {
				return
			}
		}
		client.Use(h.fixed)
	}
}

func (h *home) use(l *link, lease dhcp.Lease) {
	if lease.Address != l.lease.Address {
		h.Log.Info("the box's address on the home's network has changed", "link", l.Name, "address", lease.Address)
	}
	h.warn(l.configure(lease))
	if l.lease, l.taken = lease, false; dhcp.IsHost(lease.Address) {
		l.last = lease.Address.Addr()
	}
}

// leave forgets the link's network, since it may return in another.
func (h *home) leave(l *link) {
	if l.addresser != nil {
		l.addresser.stop()
		l.addresser = nil
		h.use(l, dhcp.Lease{})
	}
}

func (h *home) stopLinks() {
	for _, l := range h.links {
		l.addresser.stop()
		l.radio.stop()
	}
}

func (h *home) warn(err error) {
	if err != nil {
		h.Log.Warn("the kernel refused a change to the network", "why", err)
	}
}
