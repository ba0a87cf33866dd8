package lan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"unseenet-box/appliance/internal/lan/wifi"
)

const settingsFile = "unseenet-box.toml on the card"

func (h *home) status() Status {
	s := Status{Name: *h.name.Load(), Timed: h.time.Timed, TimeDetail: h.time.Detail}
	var linkLocal []netip.Prefix
	links, wayOut := h.preferred(), false
	for _, l := range links {
		if at := l.lease.Address; at.Addr().IsLinkLocalUnicast() {
			linkLocal = append(linkLocal, at)
		} else if at.IsValid() {
			s.Addresses = append(s.Addresses, at)
		}
		wayOut = wayOut || l.lease.Gateway.IsValid()
	}
	wifiTrouble, wifiDetail := h.wifiTrouble()
	socketless := !slices.ContainsFunc(links, func(l *link) bool { return !l.wireless() })
	switch i := slices.IndexFunc(links, h.connected); {
	case wayOut:
		s.Detail = wifiDetail // the cable is enough
	case len(s.Addresses) > 0:
		s.Detail = "The router gave the box an address, but no way to the internet. Check the router's DHCP settings."
	case i >= 0:
		s.Trouble, s.Detail = NoAddress, h.noAddress(links[i])
	case wifiTrouble != "":
		s.Trouble, s.Detail = wifiTrouble, wifiDetail
	case socketless && strings.Contains(h.order.Model, "Model B"):
		s.Trouble, s.Detail = NoLink, "The board's network socket does not work. Check the power supply, or fill in [wifi] in "+settingsFile+"."
	case socketless:
		s.Trouble, s.Detail = NoLink, "The box has no network socket, and no Wi-Fi is set. Fill in [wifi] in "+settingsFile+", or plug in a USB network adapter."
	default:
		s.Trouble, s.Detail = NoLink, "No network cable is connected. Plug one into the box and the router, or fill in [wifi] in "+settingsFile+"."
	}
	s.Addresses = append(s.Addresses, linkLocal...)
	return s
}

func (h *home) noAddress(l *link) string {
	switch {
	case l.taken:
		return fmt.Sprintf("Another machine has the box's fixed address, %s. Choose another under [network] in %s.", h.fixed.Address.Addr(), settingsFile)
	case h.fixed.Address.IsValid():
		return "The box is checking that its fixed address is free. That takes a second."
	}
	state := "The cable is connected"
	if l.wireless() {
		state = "The box has joined the Wi-Fi"
	}
	return state + ", but no router has given it an address. It keeps asking. Check that the router is on and has DHCP on, " +
		"or set an address under [network] in " + settingsFile + "."
}

func (h *home) wifiTrouble() (Trouble, string) {
	settings := h.order.Settings.WiFi
	switch radio := slices.ContainsFunc(h.preferred(), (*link).wireless); {
	case settings.Name == "":
		return "", ""
	case !radio && strings.Contains(h.order.Model, "Zero 2"):
		return NoWiFi, "Wi-Fi is set, but the radio does not start. Some Zero 2 W boards have a chip (43436) whose firmware is not in every image. " +
			"Use an image that was built with --wifi-firmware, or plug in a USB network adapter."
	case !radio:
		return NoWiFi, "Wi-Fi is set, but the box finds no Wi-Fi hardware that it can use. Use a network cable."
	case h.wifi == wifi.Joined:
		return "", ""
	case h.wifi == wifi.Broken:
		return NoWiFi, "The box's Wi-Fi does not start. It keeps trying. Check the power supply, or use a network cable."
	case h.wifi == wifi.Refused:
		return WiFiRefused, "The Wi-Fi network is in reach, but does not let the box in. Write its name and password into " +
			settingsFile + " again, and check that the router admits new devices."
	}
	var hint string
	if settings.Password == "" {
		hint = " If it has a password, add that."
	} else if settings.Country == "" {
		hint = " Some channels need the country to be set."
	}
	return NoWiFi, "The Wi-Fi network is out of reach. The box keeps looking. Move it nearer to the router, check that 2.4 GHz is on there, " +
		"and check the name in " + settingsFile + "." + hint
}
